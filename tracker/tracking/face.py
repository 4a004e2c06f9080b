"""What the tracker returns."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from tracker.alignment.pose import Head, Pose
from tracker.geometry.measures import openings
from tracker.geometry.shapes import PARTS


@dataclass(frozen=True, eq=False)
class Face:
    """One face in one frame. Pose and openings are worked out when first asked for."""

    face_id: int
    landmarks: np.ndarray  # (68, 2) x, y in iBUG order; the top-left pixel's centre is (0, 0)
    _scores: np.ndarray = field(repr=False)
    rescued: bool  # re-fitted against the person's good frames
    good_frames: int  # in the person's good set
    _head: Head = field(repr=False)

    @property
    def confidence(self) -> float:
        """The chance that the mean error is under 6 % of the distance between the outer eye corners."""
        return self._scores.item(0)

    @property
    def part_confidence(self) -> dict[str, float]:
        return dict(zip(PARTS, self._scores[1:].tolist(), strict=True))

    @property
    def pose(self) -> Pose:
        return self._in_space[0]

    @property
    def landmarks_3d(self) -> np.ndarray:
        """(68, 3) mm in the camera's frame."""
        return self._in_space[1]

    @property
    def eye_open_left(self) -> float:
        """The gap between the lids over the eye's width, for the person's own left eye."""
        return self._openings[0]

    @property
    def eye_open_right(self) -> float:
        return self._openings[1]

    @property
    def mouth_open(self) -> float:
        """The gap between the lips over the distance between the outer eye corners."""
        return self._openings[2]

    @cached_property
    def _openings(self) -> tuple[float, float, float]:
        return openings(self.landmarks)

    @cached_property
    def _in_space(self) -> tuple[Pose, np.ndarray]:
        return self._head.place(self.landmarks, self._scores[1:])


@dataclass(frozen=True)
class FrameResult:
    frame: int  # counted from 1 at the file's start
    timestamp: float  # seconds from the file's first frame
    faces: list[Face]


@dataclass(frozen=True, eq=False)
class AlignedPhoto:
    path: Path
    landmarks: np.ndarray | None = None  # (68, 2) in the photo as a viewer shows it
    confidence: float = 0.0
    part_confidence: dict[str, float] = field(default_factory=dict)
    rescued: bool = False
    error: str = ""  # why there are no landmarks
