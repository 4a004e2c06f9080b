"""The frame loop."""

from itertools import combinations

import numpy as np

from tracker.alignment.detector import overlap
from tracker.alignment.identity import embedding
from tracker.geometry.picture import Picture
from tracker.geometry.window import side_of
from tracker.results import Face
from tracker.tracking.base import BaseTracker
from tracker.tracking.search import Search
from tracker.tracking.track import Track
from tracker.tracking.warm_up import warm_up

DOUBT_TIME = 10.0  # seconds for which a new id may still turn out to be someone known
EAGER_TIME = 0.5  # seconds after a loss in which every frame is searched for large faces


class FaceTracker(BaseTracker):
    """Tracks every face in a stream of frames. Call `update` with each, in order."""

    def reset(self) -> None:
        super().reset()
        warm_up(self.models)
        self._search = Search(self.models.detector, self.tuning)
        self._lost_at = -float("inf")

    def _faces(self, frame: Picture, elapsed: float, fresh: bool) -> list[Face]:
        # Each stage runs for all faces in turn, while its weights are in the processor's cache.
        for track in self.tracks:
            track.glance(frame, elapsed)
        for track in self.tracks:
            track.follow()
        ended = []
        for track in self.tracks:
            if track.in_doubt:
                track.rescue()
            if track.is_gone(frame) or not self._remember(track, frame):
                ended.append(track)
        if ended or len(self.tracks) > 1:
            self._end(ended + self._duplicates(ended, frame), frame)
        if len(self.tracks) < self.max_faces:
            self._find_newcomers(frame, elapsed, fresh)
        if len(self.tracks) > 1:
            self.tracks.sort(key=lambda track: track.person.id)
        return [
            self.face(t.person.id, t.fit.shape, t.fit.scores, t.rescued, len(t.person.good))
            for t in self.tracks
        ]

    def _remember(self, track: Track, frame: Picture) -> bool:
        """Check who this is and learn from the frame, when either is due. False: someone else."""
        track.person.last_seen = self._now
        if track.wants_look:
            look = track.look(frame)
            if not track.is_same_person(look):
                return False
            track.person.add_look(look, track.fit.spread <= self.tuning.clear_spread)
            if track.age < DOUBT_TIME:
                track.person = self.people.join_if_known(track.person)
        if track.wants_study:
            track.study()
        return True

    def _duplicates(self, ended: list[Track], frame: Picture) -> list[Track]:
        """Of two tracks on one face, as when people cross, the one that it resembles less."""
        live = [(track, _box(track.placement)) for track in self.tracks if track not in ended]
        return [
            min(first, second, key=lambda track: track.person.likeness(track.look(frame)))
            for (first, box), (second, other) in combinations(live, 2)
            if overlap(*box, *other)
        ]

    def _end(self, ended: list[Track], frame: Picture) -> None:
        """End tracks, and start again where each was: a cut often leaves a face in the same spot."""
        if ended:
            self._lost_at = self._now
            self.tracks = [track for track in self.tracks if track not in ended]
        for track in ended:
            track.person.good.rest()
            self._start(frame, track.fit.sighting.placement)

    def _find_newcomers(self, frame: Picture, elapsed: float, fresh: bool) -> None:
        since_loss = self._now - self._lost_at
        eager = since_loss == 0 or (since_loss < EAGER_TIME and not self.tracks)
        for detection in self._search.detections(frame, elapsed, 2 if fresh else int(eager)):
            self._start(frame, detection.placement, detection.score, fresh)
            if len(self.tracks) >= self.max_faces:
                return

    def _start(
        self, frame: Picture, placement: np.ndarray, score: float = 0.0, thorough: bool = False
    ) -> None:
        if self._is_tracked(placement):
            return
        sighting = self.fitter.confirm(frame, placement, score, thorough)
        if sighting is None or self._is_tracked(sighting.placement):
            return
        fit = self.fitter.first_fit(frame, sighting)
        look = embedding(self.models.identity, frame, sighting.placement)
        person = self.people.meet(
            look, [track.person for track in self.tracks], fit.spread <= self.tuning.clear_spread
        )
        person.last_seen = self._now
        self.tracks.append(Track(self.fitter, person, fit, sighting, look))

    def _is_tracked(self, placement: np.ndarray) -> bool:
        return any(overlap(*_box(placement), *_box(track.placement)) for track in self.tracks)


def _box(placement: np.ndarray) -> tuple[tuple[float, float], float]:
    return (placement.item(2), placement.item(5)), side_of(placement)
