"""MediaPipe and dlib, each in a virtual environment of its own, made on first use."""

import struct
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
REQUIREMENTS = {"mediapipe": ["mediapipe==0.10.21"], "dlib": ["dlib-bin", "numpy"]}


def peer_python(package):
    folder = HERE / ".peers" / package
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *REQUIREMENTS[package]], check=True)
        (folder / "ready").touch()
    return python


class Peer:
    """`name` is mediapipe, refined (MediaPipe with its eye and lip refinement) or dlib."""

    def __init__(self, name, data):
        self.name = name
        python = peer_python("dlib" if name == "dlib" else "mediapipe")
        command = [python, HERE / "peer_server.py", name, data / "mediapipe_to_68.json"]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )

    def start(self, faces=1, still=False):
        self._process.stdin.write(struct.pack("ii", 0, -faces if still else faces))

    def step(self, frame, timestamp=None):
        """(seconds, shapes) for one BGR frame."""
        self._process.stdin.write(struct.pack("ii", *frame.shape[:2]) + frame.tobytes())
        self._process.stdin.flush()
        seconds, count = np.frombuffer(self._process.stdout.read(16))
        shapes = np.frombuffer(self._process.stdout.read(int(count) * 136 * 8))
        return seconds, list(shapes.reshape(-1, 68, 2))
