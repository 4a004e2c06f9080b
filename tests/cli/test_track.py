import io
import signal
import subprocess
import sys
import time

import av
import pandas
import pytest

from tests.helpers import FACETRACK, add_tone, encode, facetrack
from tracker import DEMO_CLIP
from tracker.cli import main

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refused(capsys, *arguments):
    assert main(list(map(str, arguments))) == 1
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "compiling" not in line]
    return line


def test_demo(tmp_path):
    assert facetrack("demo").returncode == 0
    assert set(pandas.read_csv(tmp_path / "facetrack-demo/sample.csv").face_id) == {0, 1}
    assert len(list(av.open(tmp_path / "facetrack-demo/sample.overlay.mp4").decode())) == 240


def test_bad_inputs_get_one_line_and_leave_nothing(tmp_path, capsys):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.txt").write_text("not a video\n" * 500)
    (tmp_path / "junk.mp4").write_bytes(bytes(range(256)) * 50)
    (tmp_path / "junk.png").write_bytes(b"junk")
    with av.open(tmp_path / "sound.m4a", "w") as output:
        add_tone(output, 0.2)
    before = set(tmp_path.iterdir())
    causes = {
        "missing.mp4": "No such file",
        "empty.mp4": "empty",
        "notes.txt": "video",
        "junk.mp4": "not a video",
        "sound.m4a": "no video stream",
        "junk.png": "not a picture",
        "missing.png": "No such file",
    }
    for name, cause in causes.items():
        line = refused(capsys, "track", name, "-o", "out.csv")
        assert name in line and cause in line
    assert set(tmp_path.iterdir()) == before


def test_nothing_of_the_users_is_overwritten(clip, tmp_path, capsys):
    video = clip.read_bytes()
    assert "must be a folder" in refused(capsys, "track", clip, "-o", clip)
    assert "cannot" in refused(capsys, "track", clip, "-o", clip / "out.csv")
    assert "overwrite" in refused(capsys, "track", clip.rename("a.overlay.mp4"), "-o", "a.csv", "--overlay")
    assert (tmp_path / "a.overlay.mp4").rename(clip).read_bytes() == video
    for name in ("talk.csv", "talk.json"):
        (tmp_path / name).write_text("{}")
    assert "another program's" in refused(capsys, "track", clip, "-o", "talk.csv")
    assert main(["track", "talk.mp4"]) == 0 and (tmp_path / "talk.mp4.csv").exists()
    assert (tmp_path / "talk.csv").read_text() == (tmp_path / "talk.json").read_text() == "{}"


def test_a_cut_off_file_is_written_and_fails(tmp_path, short_frames, capsys):
    path = encode(tmp_path / "a.mkv", short_frames * 4)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "cut off" in refused(capsys, "track", path, "-o", "a.csv", "--overlay", "--report")
    assert len(pandas.read_csv("a.csv")) > 20


def test_no_locator(clip):
    assert main(["track", str(clip), "--no-locator"]) == 0
    assert pandas.read_csv("talk.csv").success.all()


def test_stdout_streams_and_ends_quietly_on_a_closed_pipe(clip):
    assert len(pandas.read_csv(io.StringIO(facetrack("track", clip, "-o", "-").stdout))) == 20
    with subprocess.Popen(
        [*FACETRACK, "track", DEMO_CLIP, "-o", "-"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline().startswith(b"frame,face_id,")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@posix
def test_ctrl_c_leaves_whole_rows_marked_as_partial(tmp_path, short_frames):
    video, partial = tmp_path / "long.h264", tmp_path / "long.partial.csv"
    video.write_bytes(encode(video, short_frames).read_bytes() * 1000)
    with subprocess.Popen([*FACETRACK, "track", video], stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (partial.exists() and partial.stat().st_size > 50_000):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read() and process.wait() == 130
    assert pandas.read_csv(partial).mouth_open.notna().all() and not (tmp_path / "long.csv").exists()


@posix
def test_a_full_disk_leaves_whole_rows_marked_as_partial(clip, tmp_path):
    import resource

    facetrack("track", clip, "-o", "warm.csv")  # so that the kernel cache needs no writing
    done = facetrack(
        "track", clip, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
    )
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1 and "talk.partial.csv" in done.stderr
    rows = pandas.read_csv("talk.partial.csv")
    assert len(rows) > 3 and rows.mouth_open.notna().all() and not (tmp_path / "talk.csv").exists()


def test_ctrl_c_inside_a_kernel_is_an_interrupt_too(monkeypatch):
    def run(_):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt as error:
            raise SystemError from error

    monkeypatch.setattr("tracker.cli.track.run", run)
    assert main(["track", "a.mp4"]) == 130
