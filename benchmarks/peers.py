"""MediaPipe and dlib, each in a virtual environment of its own, made on first use."""

import struct
import subprocess
import sys
import venv
from pathlib import Path
from typing import NamedTuple

import numpy as np

HERE = Path(__file__).parent
REQUIREMENTS = {"mediapipe": ["mediapipe==0.10.21"], "dlib": ["dlib-bin", "numpy"]}
# Without its dependencies, since one of them reports home.
BARE_REQUIREMENTS = {"mediapipe": ["openvino"]}


def peer_python(package):
    folder = HERE / ".peers" / package
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True)
        install = [python, "-m", "pip", "install", "-q"]
        subprocess.run([*install, *REQUIREMENTS[package]], check=True)
        if package in BARE_REQUIREMENTS:
            subprocess.run([*install, "--no-deps", *BARE_REQUIREMENTS[package]], check=True)
        (folder / "ready").touch()
    return python


class Extras(NamedTuple):
    """What Face Landmarker gives beside points. Directions are measured from the line to the camera."""

    irises: np.ndarray  # (2, 2): right, left
    rotation: np.ndarray  # (3, 3)
    blendshapes: np.ndarray  # (51,) in alphabetical order, without tongueOut
    gaze: np.ndarray  # (3,) by Intel's network; only from the labeller


class Peer:
    """`name` is mediapipe (Face Mesh), refined (with its eye and lip refinement), landmarker (Face
    Landmarker with everything on), labeller (that, and Intel's gaze network) or dlib.
    """

    def __init__(self, name, data):
        self.name = name
        python = peer_python("dlib" if name == "dlib" else "mediapipe")
        command = [python, HERE / "peer_server.py", name, data]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )

    def start(self, faces=1, still=False):
        self._process.stdin.write(struct.pack("ii", 0, -faces if still else faces))

    def step(self, frame, timestamp=None):
        """(seconds, shapes) for one BGR frame."""
        self._process.stdin.write(struct.pack("ii", *frame.shape[:2]) + frame.tobytes())
        self._process.stdin.flush()
        seconds, count, width = np.frombuffer(self._process.stdout.read(24))
        rows = np.frombuffer(self._process.stdout.read(int(count * width) * 8)).reshape(
            int(count), int(width)
        )
        self.extras = [
            Extras(row[136:140].reshape(2, 2), row[140:149].reshape(3, 3), row[149:-3], row[-3:])
            for row in rows
            if width > 136
        ]
        return seconds, [row[:136].reshape(68, 2) for row in rows]
