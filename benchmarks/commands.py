"""Whole commands, timed from outside, on all cores."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import av
import cv2

from benchmarks import clips
from benchmarks.peers import HERE, peer_python
from tracker.training.labelling.client import OFFLINE

FACETRACK = [sys.executable, "-m", "tracker"]
DECODE = """import av, sys
container = av.open(sys.argv[1])
container.streams.video[0].codec_context.thread_type = "AUTO"
for frame in container.decode(video=0): pass"""
# The peak of a child counts its parent's memory too, so a small parent goes between.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def measured(*command):
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-S", "-c", PEAK, *map(str, command)])
    return {"seconds": time.perf_counter() - start, "peak MB": int(peak) / 1024}


def beside(ours, peer):
    return ours | {"peer seconds": peer["seconds"], "ours / peer": ours["seconds"] / peer["seconds"]}


def looped(source, name, seconds):
    """An H.264 clip's packets over and over, at 30 frames a second."""
    with av.open(source) as container, av.open(name, "w") as output:
        stream = output.add_stream_from_template(container.streams.video[0])
        packets = [
            (bytes(p), p.pts, p.dts, p.is_keyframe, p.time_base) for p in container.demux(video=0) if p.size
        ]
        period = len(packets) * (packets[2][2] - packets[1][2])
        for number in range(30 * seconds):
            (data, pts, dts, key, base), shift = (
                packets[number % len(packets)],
                number // len(packets) * period,
            )
            packet = av.Packet(data)
            packet.pts, packet.dts, packet.is_keyframe, packet.time_base, packet.stream = (
                pts + shift,
                dts + shift,
                key,
                base,
                stream,
            )
            output.mux(packet)
    return name


def encoded(source, name, count, size):
    with av.open(name, "w") as output:
        stream = output.add_stream(
            "libx264", 30, {"crf": "20", "preset": "fast"}, width=size[0], height=size[1]
        )
        for frame in clips.frames_of(source, count):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.resize(frame, size), "bgr24")))
        output.mux(stream.encode())
    return name


def first_row(video, **environment):
    start = time.perf_counter()
    with subprocess.Popen(
        [*FACETRACK, "track", video, "-o", "-"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | environment,
    ) as process:
        process.stdout.readline()
        seconds = time.perf_counter() - start
        process.kill()
    return {"seconds": seconds}


def commands(data, hour):
    data, python, table = data.resolve(), peer_python("mediapipe"), {}

    def track(video, *options):
        return measured(*FACETRACK, "track", video, "-o", "out.csv", *options)

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        vga = encoded(data / "video/openface_2015-10-15-15-14.avi", "vga.mp4", 840, (640, 480))
        full_hd = encoded(data / "video/metrical_justin.mp4", "1080p.mp4", 300, (1920, 1080))
        table["first row, first run"] = first_row(vga, NUMBA_CACHE_DIR=str(Path(folder, "cache")))
        track(vga)
        table["first row"] = first_row(vga)
        script = measured(
            *OFFLINE,
            python,
            HERE / "mediapipe_script.py",
            looped(vga, "vga5.mp4", 300),
            "peer.csv",
            data / "mediapipe_to_68.json",
        )
        table["5 min VGA, beside a MediaPipe script"] = beside(track("vga5.mp4"), script)
        for minutes in (6, 60) if hour else (6,):
            video = looped(full_hd, "long.mp4", 60 * minutes)
            table[f"{minutes} min 1080p, beside decoding alone"] = beside(
                track(video), measured(sys.executable, "-c", DECODE, video)
            )
        extras = "--landmarks-only --overlay --report --mouth-crops --openface".split()
        for options in ((), *zip(extras)):
            table[" ".join(["28 s VGA", *options])] = track(vga, *options)
        table["40 s with no face"] = track(data / "video/intel_bottle-detection.mp4")
        table["4 s of a crowd, 1080p"] = track(data / "video/facenet_video.mp4")
        Path("many").mkdir()
        for number in range(200):
            shutil.copy(data / "video/grid_swiz3n.mpg", f"many/{number}.mpg")
        table["200 clips of 3 s"] = measured(*FACETRACK, "track", "many", "-o", "results")
        photos = sorted(data.glob("lfw/*/*.jpg"))
        for count in (10, 1000):
            table[f"align {count} photos"] = measured(
                *FACETRACK, "align", *photos[-count:], "-o", f"aligned{count}"
            )
            table[f"photos, {count}"] = measured(*FACETRACK, "photos", *photos[-count:], "-o", "faces.csv")
        table["evaluate 554 pictures"] = measured(*FACETRACK, "evaluate", data / "300w/common")
    return table
