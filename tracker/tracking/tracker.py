"""The frame loop."""

from math import isfinite
from numbers import Real
from pathlib import Path

import numpy as np

from tracker.alignment.aligner import Fit
from tracker.alignment.detector import overlap
from tracker.alignment.identity import embedding
from tracker.alignment.models import Models, load_models
from tracker.alignment.pose import Camera, Head
from tracker.errors import TrackerError
from tracker.geometry.window import side_of
from tracker.tracking.face import Face
from tracker.tracking.fitter import PersonFitter
from tracker.tracking.people import People
from tracker.tracking.search import Search
from tracker.tracking.track import FRAME_TIME, Track
from tracker.tuning import Tuning
from tracker.video.limits import check_frame

DOUBT_TIME = 3.0  # seconds for which a new id may still turn out to be someone known
EAGER_TIME = 0.5  # seconds after a loss in which every frame is searched for large faces


class FaceTracker:
    """Tracks every face in a stream of frames.

    `max_faces` stops the search for newcomers once that many are tracked. `camera` gives the
    intrinsics for pose, and `models` a folder made by `facetrack train`.
    """

    def __init__(
        self,
        max_faces: int | None = None,
        *,
        camera: Camera | None = None,
        models: str | Path | Models | None = None,
        tuning: Tuning | None = None,
    ) -> None:
        if max_faces is not None and not (isinstance(max_faces, int) and max_faces >= 1):
            raise TrackerError(f"max_faces must be a whole number from 1, not {max_faces!r}")
        self._max_faces = max_faces or float("inf")
        self._camera, self._tuning = camera or Camera(), tuning or Tuning()
        self._models = models if isinstance(models, Models) else load_models(models)
        self.fitter = PersonFitter(self._models, self._tuning)
        self.reset()

    def reset(self) -> None:
        """Forget every track and person."""
        self.tracks: list[Track] = []
        self.people = People(self._tuning)
        self._search = Search(self._models.detector, self._tuning)
        self._now = self._lost_at = -float("inf")
        self._size = (0, 0)

    def update(self, frame: np.ndarray, timestamp: float | None = None) -> list[Face]:
        """The faces in a uint8 BGR or grey frame, by id. Without a timestamp, 30 fps is assumed."""
        frame = check_frame(frame)
        elapsed, fresh = self._advance(frame, timestamp)
        tuning, ended = self._tuning, []
        for track in self.tracks:
            track.follow(frame, elapsed)
            if track.fit.confidence < tuning.rescue_below or track.fit.sighting.presence < tuning.start_presence:
                track.rescue()
            if track.fit.sighting.presence < tuning.keep_presence or not self._remember(track, frame):
                ended.append(track)
        if ended or len(self.tracks) > 1:
            self._end(ended + self._duplicates(ended, frame), frame)
        if len(self.tracks) < self._max_faces:
            self._find_newcomers(frame, elapsed, fresh)
        return [self.face(track.person.id, track.fit, track.rescued, len(track.person.good)) for track in self.tracks]

    def face(self, face_id: int, fit: Fit, rescued: bool, good_frames: int) -> Face:
        return Face(face_id, fit.shape, fit.scores, rescued, good_frames, self.head)

    def _advance(self, frame: np.ndarray, timestamp: float | None) -> tuple[float, bool]:
        """Seconds since the last frame, and whether this one starts a new stream of pictures."""
        if timestamp is not None and not (isinstance(timestamp, Real) and isfinite(timestamp)):
            raise TrackerError(f"timestamp must be a number of seconds, not {timestamp!r}")
        fresh = frame.shape[:2] != self._size
        if fresh:
            height, width = self._size = frame.shape[:2]
            self.head = Head(**self._models.head, intrinsics=self._camera.intrinsics(width, height))
            self.tracks = []
        if not isfinite(self._now):
            self._now, self._stamp = 0.0, None
        # Our own clock only runs forward, whatever a seek or a loop does to the caller's.
        known = timestamp is not None and self._stamp is not None and timestamp > self._stamp
        elapsed = float(timestamp - self._stamp) if known else FRAME_TIME
        self._now, self._stamp = self._now + elapsed, timestamp
        return elapsed, fresh

    def _remember(self, track: Track, frame: np.ndarray) -> bool:
        """Check who this is and learn from the frame, when either is due. False: someone else."""
        track.person.last_seen = self._now
        studying = track.wants_study(self._now)
        if not (studying or track.jumped):
            return True
        look = track.look(frame)
        if track.person.likeness(look) < self._tuning.other_person:
            return False
        if studying and track.study(self._now):
            track.person.add_look(look)
            if self._now - track.born < DOUBT_TIME:
                track.person = self.people.join_if_known(track.person)
        return True

    def _duplicates(self, ended: list[Track], frame: np.ndarray) -> list[Track]:
        """Of two tracks on one face, as when people cross, the one that it resembles less."""
        live, losers = [track for track in self.tracks if track not in ended], []
        for i, first in enumerate(live):
            for second in live[:i]:
                if _same_place(first.placement, second.placement):
                    losers.append(min(first, second, key=lambda t: t.person.likeness(t.look(frame))))
        return losers

    def _end(self, ended: list[Track], frame: np.ndarray) -> None:
        """End tracks, and start again where each was: a cut often leaves a face in the same spot."""
        if ended:
            self._lost_at = self._now
            self.tracks = [track for track in self.tracks if track not in ended]
        for track in ended:
            self._start(frame, track.fit.sighting.placement)

    def _find_newcomers(self, frame: np.ndarray, elapsed: float, fresh: bool) -> None:
        since_loss = self._now - self._lost_at
        eager = since_loss == 0 or (since_loss < EAGER_TIME and not self.tracks)
        for detection in self._search.detections(frame, elapsed, 2 if fresh else int(eager)):
            self._start(frame, detection.placement)
            if len(self.tracks) >= self._max_faces:
                return

    def _start(self, frame: np.ndarray, placement: np.ndarray) -> None:
        if self._is_tracked(placement):
            return
        sighting = self.fitter.settle(frame, placement, self._tuning.start_presence)
        if sighting is None or self._is_tracked(sighting.placement):
            return
        fit = self.fitter.first_fit(frame, sighting)
        look = embedding(self._models.identity, frame, sighting.placement)
        present = {track.person.id for track in self.tracks}
        person = self.people.recognise(look, present, self._tuning.same_person) or self.people.add(look, present)
        person.last_seen = self._now
        person.seen_with |= present
        for track in self.tracks:
            track.person.seen_with.add(person.id)
        self.tracks.append(Track(self.fitter, person, fit, sighting, self._now))
        self.tracks.sort(key=lambda track: track.person.id)

    def _is_tracked(self, placement: np.ndarray) -> bool:
        return any(_same_place(placement, track.placement) for track in self.tracks)


def _same_place(first: np.ndarray, second: np.ndarray) -> bool:
    return overlap(first[:, 2], side_of(first), second[:, 2], side_of(second))
