"""Where a fitted head is before a pinhole camera. Its frame has x right, y down and z away, in mm.

The head is fitted as seen along the line to the face, and only then put in the camera's frame. So a wrong
guess at the camera moves the head, but does not change how it is turned from that line.
"""

from dataclasses import dataclass
from math import isfinite

import numpy as np

from tracker.errors import TrackerError
from tracker.geometry.kernel import kernel
from tracker.geometry.shapes import POINTS
from tracker.results import Intrinsics

# In mm. A guessed focal length says nothing of perspective: a crop would seem to be shot from 15 cm.
USUAL_DISTANCE = 1000.0
FACE_RADIUS = 54.0  # mm: the landmarks' root mean square distance from their centre, in a picture


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels. Any left out is guessed from the frame's size, as OpenFace does."""

    fx: float | None = None
    fy: float | None = None
    cx: float | None = None
    cy: float | None = None

    def __post_init__(self) -> None:
        if not all(value is None or isfinite(value) for value in (self.fx, self.fy, self.cx, self.cy)):
            raise TrackerError("camera intrinsics must be finite numbers")
        if any(focal is not None and focal <= 0 for focal in (self.fx, self.fy)):
            raise TrackerError("focal lengths must be above 0")

    def intrinsics(self, width: int, height: int) -> Intrinsics:
        fx = self.fx or self.fy or (500 * width / 640 + 500 * height / 480) / 2
        cx, cy = (width / 2 if self.cx is None else self.cx, height / 2 if self.cy is None else self.cy)
        return float(fx), float(self.fy or fx), float(cx), float(cy)


@kernel
def rotation(rx: float, ry: float, rz: float) -> np.ndarray:
    """Rx·Ry·Rz."""
    sx, cx, sy, cy, sz, cz = np.sin(rx), np.cos(rx), np.sin(ry), np.cos(ry), np.sin(rz), np.cos(rz)
    return np.array((
        (cy * cz, -cy * sz, sy),
        (cx * sz + sx * sy * cz, cx * cz - sx * sy * sz, -sx * cy),
        (sx * sz - cx * sy * cz, sx * cz + cx * sy * sz, cx * cy),
    ))  # fmt: skip


@kernel
def along_the_line(
    landmarks: np.ndarray, intrinsics: Intrinsics, known: bool
) -> tuple[np.ndarray, np.ndarray, float]:
    """The points as a camera of focal length 1 that is aimed at the face sees them; the turn from that
    camera's axes to the real one's; and about how far off the face is.
    """
    fx, fy, cx, cy = intrinsics
    points, x, y = np.empty((POINTS, 2)), 0.0, 0.0
    for i in range(POINTS):
        points[i, 0], points[i, 1] = (landmarks[i, 0] - cx) / fx, (landmarks[i, 1] - cy) / fy
        x, y = x + points[i, 0] / POINTS, y + points[i, 1] / POINTS
    z = 1 / np.sqrt(1 + x * x + y * y)
    a, b, bend = x * z, y * z, 1 / (1 + z)
    line = np.array(((1 - a * a * bend, -a * b * bend, a), (-a * b * bend, 1 - b * b * bend, b), (-a, -b, z)))
    squares = 1e-18
    for i in range(POINTS):
        u, v = points[i, 0], points[i, 1]
        for axis in range(2):
            if known:
                points[i, axis] = (line[0, axis] * u + line[1, axis] * v + line[2, axis]) / (
                    a * u + b * v + z
                )
            else:  # with no stretch towards the picture's edge taken out, since there may be none
                points[i, axis] = z * (v - y if axis else u - x)
            squares += points[i, axis] ** 2 / POINTS
    return points, line, max(FACE_RADIUS / np.sqrt(squares), 200.0) if known else USUAL_DISTANCE


@kernel
def in_camera(
    landmarks: np.ndarray,
    intrinsics: Intrinsics,
    line: np.ndarray,
    turn: np.ndarray,
    scale: float,
    centre: np.ndarray,
    shape: np.ndarray,
    pose: np.ndarray,
    angles: np.ndarray,
    points: np.ndarray,
) -> None:
    """From a head that was fitted along the line, write its pose, its own angles and its (68 × 3) points."""
    fx, fy, cx, cy = intrinsics
    whole = np.zeros((3, 3))
    for row in range(3):
        pose[row] = (line[row, 0] * centre[0] + line[row, 1] * centre[1] + line[row, 2]) / scale
        for column in range(3):
            for k in range(3):
                whole[row, column] += line[row, k] * turn[k, column]
    pose[3], pose[5] = np.arctan2(-whole[1, 2], whole[2, 2]), np.arctan2(-whole[0, 1], whole[0, 0])
    pose[4] = np.arctan2(whole[0, 2], np.sqrt(whole[0, 0] ** 2 + whole[0, 1] ** 2))
    angles[0] = np.arctan2(-turn[1, 2], np.sqrt(turn[1, 0] ** 2 + turn[1, 1] ** 2))
    angles[1], angles[2] = np.arctan2(turn[0, 2], turn[2, 2]), np.arctan2(turn[1, 0], turn[1, 1])
    for i in range(POINTS):  # each lies on its landmark's ray, at the head's depth there
        depth = max(
            pose[2] + line[2, 0] * shape[0, i] + line[2, 1] * shape[1, i] + line[2, 2] * shape[2, i], 1
        )
        points[3 * i], points[3 * i + 1] = (
            (landmarks[i, 0] - cx) / fx * depth,
            (landmarks[i, 1] - cy) / fy * depth,
        )
        points[3 * i + 2] = depth
