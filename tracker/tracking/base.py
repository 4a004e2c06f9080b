"""What every frame loop needs: checked input, a clock, a camera and the people met so far."""

from abc import ABC, abstractmethod
from math import isfinite, nan
from pathlib import Path

import numpy as np

from tracker.alignment.lcaam import ALL_VISIBLE
from tracker.alignment.models import Models, load_models
from tracker.analysis.analyser import UNREAD, Analyser, Baseline
from tracker.analysis.pose import Camera
from tracker.errors import TrackerError
from tracker.geometry.kernel import PlainInterrupts
from tracker.geometry.picture import Picture
from tracker.results import Face
from tracker.tracking.fitter import PersonFitter
from tracker.tracking.people import People
from tracker.tracking.track import FRAME_TIME, Track
from tracker.tuning import Tuning
from tracker.video.limits import check_frame


class BaseTracker(ABC):
    def __init__(
        self,
        max_faces: int | None = None,
        *,
        camera: Camera | None = None,
        models: str | Path | Models | None = None,
        tuning: Tuning | None = None,
        analyse: bool = True,
    ) -> None:
        """`max_faces` stops the search for newcomers once that many are tracked. `camera` gives
        the intrinsics for pose, and `models` a folder made by `facetrack train`.
        """
        if max_faces is not None and not (isinstance(max_faces, int) and max_faces >= 1):
            raise TrackerError(f"max_faces must be a whole number from 1, not {max_faces!r}")
        self.max_faces = max_faces or float("inf")
        self._camera, self.tuning = camera or Camera(), tuning or Tuning()
        self.models = models if isinstance(models, Models) else load_models(models)
        self.fitter = PersonFitter(self.models, self.tuning)
        self._analyser = Analyser(self.models, self._camera, analyse)
        self.reset()

    def reset(self) -> None:
        """Forget every track and person."""
        self.tracks: list[Track] = []
        self.people = People(self.tuning)
        self._now, self._size = 0.0, (0, 0)
        self._stamp: float | None = None

    def update(self, frame: Picture, timestamp: float | None = None) -> list[Face]:
        """The faces in a uint8 BGR or grey frame, by id. Without a timestamp, 30 fps is assumed."""
        frame, elapsed = check_frame(frame), FRAME_TIME
        if timestamp is not None:
            try:
                timestamp = float(timestamp)
            except (TypeError, ValueError):
                timestamp = nan
            if not isfinite(timestamp):
                raise TrackerError("a timestamp must be a finite number of seconds")
            # Our own clock only runs forward, whatever a seek or a loop does to the caller's.
            if self._stamp is not None and timestamp > self._stamp:
                elapsed = timestamp - self._stamp
        self._now, self._stamp = self._now + elapsed, timestamp
        fresh = frame.shape[:2] != self._size
        if fresh:
            self._size = frame.shape[0], frame.shape[1]
            self.tracks = []
        with PlainInterrupts():
            return self._faces(frame, elapsed, fresh)

    def face(self, face_id: int, shape: np.ndarray, scores: np.ndarray, rescued: bool, good: int) -> Face:
        size = self._size[::-1]
        values = self._analyser.describe(shape, scores, ALL_VISIBLE, UNREAD, Baseline(), size)
        return Face(face_id, values, self._camera.intrinsics(*size), rescued, good)

    @abstractmethod
    def _faces(self, frame: Picture, elapsed: float, fresh: bool) -> list[Face]:
        """`fresh` marks a first frame, or the first of a new size."""
