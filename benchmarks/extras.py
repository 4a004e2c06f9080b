"""What a lab's and an animator's options add to a run: on a study of short clips, and on one long video."""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from benchmarks.commands import FACETRACK, encoded, looped, measured

FILES, CLIP, LONG = 200, 3, 3600  # and the seconds of each, and of the long one


def extras(data, files=FILES, long=LONG):
    source, table = data.resolve() / "video/openface_2015-10-15-15-14.avi", {}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        clip = encoded(source, "vga.mp4", 300, (640, 480))
        measured(*FACETRACK, "calibrate", encoded(source, "rest.mp4", 60, (640, 480)), "-o", "ann.json")
        for name, count, seconds in ((f"{files} clips", files, CLIP), (f"{long // 60} min", 1, long)):
            Path(name).mkdir()
            one = looped(clip, "one.mp4", seconds)
            rows = ["video,start,end"]
            for number in range(count):
                shutil.copy(one, f"{name}/{number}.mp4")
                rows += [f"{number},{start},{start + 1}" for start in range(0, seconds, 2)]
            Path("trials.csv").write_text("\n".join(rows))
            plain = None
            for options in (
                "",
                "--trials trials.csv --bins 0.5 --elan",
                "--animation --neutral 0:1 --person Ann=ann.json",
            ):
                shutil.rmtree("out", ignore_errors=True)
                run = measured(*FACETRACK, "track", name, "-o", "out", *options.split())
                assert Path("out/study.csv").exists()
                plain = plain or run
                table[f"{name} {options}"] = run | {"over the plain run": run["seconds"] / plain["seconds"]}
    return table
