"""One face, followed from frame to frame."""

from dataclasses import replace

import numpy as np

from tracker.alignment.aligner import Fit
from tracker.alignment.identity import embedding
from tracker.alignment.locator import Sighting
from tracker.alignment.pose import Head
from tracker.geometry.kernel import kernel
from tracker.geometry.window import cut, placement_around, to_picture
from tracker.tracking.change import cells_of, compare
from tracker.tracking.face import Face
from tracker.tracking.fitter import PersonFitter
from tracker.tracking.good_set import GoodSet, Neighbours, key_of
from tracker.tracking.people import Person

FRAME_TIME = 1 / 30  # seconds; what `Tuning.pull` is stated for
YOUTH = 1.0  # seconds in which a track has too little past to know a bad frame by
UNSURE_FRAMES = 6
PATIENCE = 3  # the wait between looks grows by this when a look finds the frame unfit to keep


@kernel
def _off_centre(located: np.ndarray) -> float:
    """How far the face's box is from filling the window as it should, in window units."""
    x0, x1, y0, y1 = (
        located[:, 0].min(),
        located[:, 0].max(),
        located[:, 1].min(),
        located[:, 1].max(),
    )
    return max(abs(x0 + x1) / 2, abs(y0 + y1) / 2, abs(max(x1 - x0, y1 - y0) - 1.6))


class Track:
    def __init__(
        self,
        fitter: PersonFitter,
        person: Person,
        fit: Fit,
        single: Sighting,
        look: np.ndarray,
        now: float,
    ) -> None:
        self._fitter, self._tuning = fitter, fitter.tuning
        self.person, self.fit, self.born, self._age = person, fit, now, 0.0
        self.placement = placement_around(fit.shape)
        self.looked_at, self._recent = now, look
        self.rescued = False
        self.jumped = False  # the picture changed abruptly, so this may be someone else
        self._spare = fit.bases
        self._unsure = GoodSet(
            replace(fitter.tuning, capacity=min(UNSURE_FRAMES, fitter.tuning.capacity))
        )
        self._near: Neighbours | None = None
        self._single: Sighting | None = single  # the locator's sighting of this frame, once made
        self._quick = self._ran_on = fitter.models.follower.read(single.window, single.placement)
        self._cells, self._points_then = cells_of(single.window), fit.points
        self._learn(fit, single, None, now)

    @property
    def in_doubt(self) -> bool:
        tuning = self._tuning
        return (
            self.fit.confidence < tuning.rescue_below
            or self.fit.excess > tuning.rescue_excess
            or self._quick.presence < tuning.start_presence
        )

    @property
    def gone(self) -> bool:
        return (self._single or self._quick).presence < self._tuning.keep_presence

    @property
    def young(self) -> bool:
        return self._age < YOUTH

    def face(self, head: Head) -> Face:
        return Face(
            self.person.id,
            self.fit.shape,
            self.fit.scores,
            self.rescued,
            len(self.person.good),
            head,
        )

    def follow(self, frame: np.ndarray, elapsed: float) -> None:
        """The follower's sighting, fitted against the good set."""
        self._quick = quick = self._sight(frame)
        self._age += elapsed
        self._last, self._pull = self.fit.points, self._tuning.pull * min(FRAME_TIME / elapsed, 2.0)
        self._single, self.rescued = None, False
        self._near = self._neighbours(self.key)
        self._keep(self._fitter.follow(quick, self._near, self._spare, self._last, self._pull))

    def rescue(self) -> None:
        """Re-fit with the locator and keep the better fit."""
        if self._near is None:
            fit = self._fitter.follow(self.single, None, self._spare, self._last, self._pull)
        else:
            fit = self._fitter.rescue(self.single, self._near, [self._last], self._pull)
        if self._fitter.is_better(fit, self.fit.confidence):
            self._keep(fit)
            self.rescued = self._near is not None

    def wants_study(self, now: float) -> bool:
        """Whether this frame is worth a gallery fit: it looks new, or an audit is due."""
        if now < self._next_study:
            return False
        if self._near is None or now >= self._next_study + self._tuning.audit_gap:
            return True
        return (
            self.fit.confidence >= self._tuning.admit_above
            and self._near.distance > self._tuning.novelty
        )

    def study(self, now: float) -> bool:
        """Fit this frame without the good set, and admit it if that is confident."""
        return self._learn(self._fitter.study(self.single), self.single, self.fit, now)

    def is_same_person(self, look: np.ndarray, now: float) -> bool:
        """The track's last look counts too, which carries a face through poses that its person lacks."""
        likeness = max(self.person.likeness(look), float(self._recent @ look))
        self.looked_at, self._recent = now, look
        return likeness >= (self._tuning.after_jump if self.jumped else self._tuning.other_person)

    def look(self, frame: np.ndarray) -> np.ndarray:
        return embedding(self._fitter.models.identity, frame, self.placement)

    @property
    def single(self) -> Sighting:
        if self._single is None:
            self._single = self._fitter.models.locator.read(
                self._quick.window, self._quick.placement
            )
        return self._single

    @property
    def key(self) -> np.ndarray:
        return key_of(self._quick.located, self._quick.window)

    def _sight(self, frame: np.ndarray) -> Sighting:
        """Run the follower, unless the face has only slid a little since it last ran."""
        tuning, follower, old = self._tuning, self._fitter.models.follower, self._ran_on
        placement = self.placement
        cells = cells_of(window := cut(frame, placement))
        likeness, dx, dy, change = compare(self._cells, cells)
        if change < tuning.unchanged_below:
            self.jumped = False
            located = old.located + np.array((dx, dy, 0), np.float32)
            return Sighting(placement, window, located, old.presence)
        if max(abs(dx), abs(dy)) > tuning.recentre_beyond and likeness > 0.3:
            # A network answers a little differently for each position in its window.
            placement = placement_around(to_picture(self._points_then + (dx, dy), placement))
            window, cells = cut(frame, placement), None
        quick = follower.read(window, placement)
        if _off_centre(quick.located) > tuning.recut_beyond:
            quick, cells = follower.look(frame, quick.next_placement), None
        if cells is None:
            likeness = compare(self._cells, cells := cells_of(quick.window))[0]
        self._ran_on, self._cells, self.jumped = quick, cells, likeness < tuning.jump_below
        return quick

    def _neighbours(self, key: np.ndarray) -> Neighbours | None:
        """From the good set. For a look that it has nothing like, such as a profile that never
        scores well, the track's own unsure frames at least keep the fit steady.
        """
        near = self.person.good.neighbours(key)
        if near is None or near.distance > self._tuning.reach:
            unsure = self._unsure.neighbours(key)
            if unsure and (near is None or unsure.distance < near.distance / 2):
                return unsure
        return near

    def _keep(self, fit: Fit) -> None:
        self.fit, self.placement = fit, placement_around(fit.shape)
        if self._quick is self._ran_on:
            self._points_then = fit.points

    def _learn(self, studied: Fit, single: Sighting, tracked: Fit | None, now: float) -> bool:
        confident = studied.confidence >= self._tuning.admit_above
        self._spare = studied.bases
        self._next_study = now + self._tuning.study_gap * (1 if confident else PATIENCE)
        self._fitter.admit(
            self.person.good if confident else self._unsure, studied, self._quick, single, tracked
        )
        return confident
