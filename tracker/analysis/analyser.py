"""What a fitted face means: every value of the schema, from its shape and the networks' readings."""

import numpy as np

from tracker.alignment.aligner import Fit
from tracker.alignment.models import Models
from tracker.analysis.pose import Camera, Head
from tracker.geometry.measures import openings
from tracker.geometry.picture import Picture
from tracker.results import UNSEEN, Face

READING = 0  # numbers that the networks read from a frame, beyond its points
UNREAD = np.full(READING, np.nan, np.float32)  # for a fit that no network has seen
FrameSize = tuple[int, int]  # width and height in pixels


class Baseline:
    """What one person's measures are held against. Pose and openings need nothing of the person."""

    def merge(self, other: "Baseline") -> None:
        """Take in what was learnt under another id of the same person."""


class Analyser:
    def __init__(self, pack: Models, camera: Camera, analyse: bool) -> None:
        """Without `analyse`, only points and pose are worked out."""
        self._pack, self._camera, self._analyse = pack, camera, analyse

    def read(self, frame: Picture, fit: Fit, last: np.ndarray | None, elapsed: float) -> np.ndarray:
        """(READING,) float32: all that `describe` needs of the picture. `last` is the track's one before."""
        return UNREAD

    def learn(self, baseline: Baseline, fit: Fit, reading: np.ndarray, frame_size: FrameSize) -> None:
        """Learn from a keyframe fit: a track's first, and later ones that are confident and checked."""

    def describe(
        self,
        shape: np.ndarray,
        scores: np.ndarray,
        visibility: np.ndarray,
        reading: np.ndarray,
        baseline: Baseline,
        frame_size: FrameSize,
    ) -> np.ndarray:
        """A face's `values`. `scores` are the confidence in the face and then in each part."""
        head, values = Head(**self._pack.head, intrinsics=self._camera.intrinsics(*frame_size)), UNSEEN.copy()
        pose, points = head.place(shape, scores[1:])
        values[Face.confidence.at], values[Face.part_confidence.at] = scores[0], scores[1:]
        values[Face.landmarks.at], values[Face.landmarks_3d.at] = shape.ravel(), points.ravel()
        values[Face.pose.at] = pose
        values[Face.eye_open_left.at.start : Face.mouth_open.at.stop] = openings(shape)
        return values
