"""Other people's models, each in a virtual environment of its own and cut off from the network."""

import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.errors import TrackerError
from tracker.geometry.shapes import POINTS

SERVER = Path(__file__).with_name("server.py")
# MediaPipe holds a logging address, so it runs in a namespace that has no network.
OFFLINE = ("unshare", "--map-current-user", "--net")
# Arguments of each install. One of OpenVINO's dependencies reports home.
LANDMARKER = (("mediapipe>=1.5,<1.6", "scipy"), ("--no-deps", "openvino"))


def environment(folder: Path, installs: Sequence[Sequence[str]], python: str = sys.executable) -> Path:
    """The interpreter of a virtual environment, which is made on first use. `python` may be a version."""
    interpreter, ready = folder / "bin/python", folder / "ready"
    if not ready.exists():
        uv = [sys.executable, "-m", "uv", "--quiet", "--no-config"]
        steps = [["pip", "install", "--python", str(interpreter), *some] for some in installs]
        for step in (["venv", "--clear", "--python", python, str(folder)], *steps):
            if subprocess.run([*uv, *step]).returncode:
                raise TrackerError(f"{folder}: {installs[0][0]} could not be installed there")
        ready.touch()
    return interpreter


class Extras(NamedTuple):
    """What Face Landmarker gives beside points. Directions are measured from the line to the camera."""

    irises: np.ndarray  # (2, 2): right, left
    rotation: np.ndarray  # (3, 3)
    blendshapes: np.ndarray  # (51,) in alphabetical order, without tongueOut
    gaze: np.ndarray  # (3,) by Intel's network; only from the labeller


class Client:
    """Of a script that speaks as `server` does."""

    def __init__(self, python: Path, name: str, data: Path, script: Path = SERVER) -> None:
        if not shutil.which(OFFLINE[0]):
            raise TrackerError("labelling needs Linux's unshare, to keep MediaPipe off the network")
        self.name, self._log = name, tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [*OFFLINE, python, "-P", script, name, data],
            -1,
            None,
            subprocess.PIPE,
            subprocess.PIPE,
            self._log,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout
        self.extras: list[Extras] = []  # of the latest picture's faces

    def start(self, faces: int = 1, still: bool = False) -> None:
        self._requests.write(struct.pack("ii", 0, -faces if still else faces))

    def step(self, frame: np.ndarray, timestamp: float | None = None) -> tuple[float, list[np.ndarray]]:
        """The seconds that one BGR frame took, and its faces' shapes."""
        try:
            self._requests.write(struct.pack("ii", *frame.shape[:2]) + frame.tobytes())
            self._requests.flush()
            seconds, count, width = np.frombuffer(self._answers.read(24))
        except BrokenPipeError, ValueError:
            self._log.seek(0)
            last = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise TrackerError(f"the {self.name} stopped: {last}") from None
        rows = np.frombuffer(self._answers.read(int(count * width) * 8)).reshape(int(count), int(width))
        shapes, others = rows[:, : 2 * POINTS], rows[:, 2 * POINTS :]
        self.extras = [
            Extras(row[:4].reshape(2, 2), row[4:13].reshape(3, 3), row[13:-3], row[-3:])
            for row in others
            if len(row)
        ]
        return seconds, list(shapes.reshape(-1, POINTS, 2))

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._log.close()
