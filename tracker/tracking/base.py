"""What every frame loop needs: checked input, a clock, the people met so far, and results."""

from abc import ABC, abstractmethod
from math import isfinite, nan
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.alignment.models import Models, load_models
from tracker.analysis.analyser import Analyser
from tracker.analysis.pose import Camera
from tracker.errors import TrackerError
from tracker.geometry.kernel import PlainInterrupts
from tracker.geometry.limits import check_frame
from tracker.geometry.picture import Picture
from tracker.results import Face
from tracker.tracking.fitter import PersonFitter
from tracker.tracking.identity import Odds
from tracker.tracking.people import Enrolled, Enrolment, People, Person
from tracker.tracking.track import Track
from tracker.tuning import FRAME_TIME, Tuning


class Observation(NamedTuple):
    """All that the analyser needs to describe a face, now or in the second pass."""

    person: Person
    shape: np.ndarray
    scores: np.ndarray
    visibility: np.ndarray
    reading: np.ndarray
    track: Track | None = None


class BaseTracker(ABC):
    def __init__(
        self,
        max_faces: int | None = None,
        *,
        camera: Camera | None = None,
        models: str | Path | Models | None = None,
        tuning: Tuning | None = None,
        analyse: bool = True,
        people: Enrolled | None = None,
    ) -> None:
        """`max_faces` bounds how many are tracked. `camera` gives the intrinsics for pose. `models` is
        "research" (the default; for non-commercial research only), "open" (for any use), or a folder made by
        `facetrack train`. Without `analyse` there are only points and pose.
        `people` is what `enrol` returns.
        """
        if max_faces is not None and not (isinstance(max_faces, int) and max_faces >= 1):
            raise TrackerError(f"max_faces must be a whole number from 1, not {max_faces!r}")
        self.max_faces = max_faces or float("inf")
        self.camera, self.tuning = camera or Camera(), tuning or Tuning()
        self.models = models if isinstance(models, Models) else load_models(models)
        self.fitter = PersonFitter(self.models, self.tuning)
        self.analyser = Analyser(self.models, self.camera, analyse)
        self.enrolled = dict(people or {})
        if not all(isinstance(one, Enrolment) for one in self.enrolled.values()):
            raise TrackerError("people must come from enrol, as in people=enrol({'Ann': 'ann.jpg'})")
        self.reset()
        self._warm_up(analyse)

    def reset(self) -> None:
        """Forget every track and person."""
        self.tracks: list[Track] = []
        self.observations: list[Observation] = []  # of the latest frame, in the order of its faces
        self.people = People(self.tuning, Odds.of(self.models), self.enrolled)
        self.frame: Picture = np.empty((0, 0), np.uint8)  # the latest
        self.frame_size, self._now = (0, 0), 0.0
        self._stamp: float | None = None

    def start_afresh(self) -> None:
        """As `reset`, but ids go on counting, so that one stream of results never gives two people one id."""
        count = self.people.count
        self.reset()
        self.people.count = count

    def take_rest(self) -> None:
        """Count the latest frame's faces as those people's rest, in place of whatever else is known of it."""
        for seen in self.observations:
            seen.person.baseline.add_rest(seen.reading, seen.scores[0])

    def lose_tracks(self) -> None:
        """As at a cut: the next frame is searched whole, and people are known again by their faces."""
        self.frame_size = (0, 0)

    def update(self, frame: Picture, timestamp: float | None = None) -> list[Face]:
        """The faces in a uint8 BGR or grey frame, by id. Without a timestamp, 30 fps is assumed."""
        frame, elapsed = check_frame(frame), self._tick(timestamp)
        self.frame = frame
        if fresh := frame.shape[1::-1] != self.frame_size:
            self._begin(frame)
        with PlainInterrupts():
            return self._faces(self._observe(frame, elapsed, fresh))

    def _tick(self, timestamp: float | None) -> float:
        """Seconds since the last frame. Our clock only runs forward, whatever a seek does to the caller's."""
        elapsed = FRAME_TIME
        if timestamp is not None:
            try:
                timestamp = float(timestamp)
            except TypeError, ValueError:
                timestamp = nan
            if not isfinite(timestamp):
                raise TrackerError("a timestamp must be a finite number of seconds")
            if self._stamp is not None and timestamp > self._stamp:
                elapsed = timestamp - self._stamp
        self._now, self._stamp = self._now + elapsed, timestamp
        return elapsed

    def _begin(self, frame: Picture) -> None:
        self.frame_size, self.tracks = (frame.shape[1], frame.shape[0]), []
        self._intrinsics = self.camera.intrinsics(*self.frame_size)

    def _faces(self, observations: list[Observation]) -> list[Face]:
        self.observations, faces = sorted(observations, key=lambda seen: seen.person.id), []
        for person, shape, scores, visibility, reading, track in self.observations:
            person.last_seen, rescued = self._now, track is not None and track.step.rescued
            values = self.analyser.describe(
                shape, scores, visibility, reading, person.baseline, self.frame_size
            )
            still = track is not None and track.stillness.is_still(self._now)
            faces.append(
                Face(person.id, values, self._intrinsics, rescued, len(person.good), person.name, still)
            )
        return faces

    def _warm_up(self, analyse: bool) -> None:  # noqa: B027
        """Pay one-off costs before frames arrive."""

    @abstractmethod
    def _observe(self, frame: Picture, elapsed: float, fresh: bool) -> list[Observation]:
        """`fresh` marks a first frame, or the first of a new size."""
