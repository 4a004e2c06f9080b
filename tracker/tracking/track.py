"""One face, followed from frame to frame."""

from dataclasses import replace

import numpy as np

from tracker.alignment.aligner import Fit
from tracker.alignment.identity import embedding
from tracker.alignment.locator import Sighting
from tracker.alignment.pose import Head
from tracker.geometry.kernel import kernel
from tracker.geometry.window import SIZE, placement_around
from tracker.tracking.face import Face
from tracker.tracking.fitter import PersonFitter
from tracker.tracking.good_set import GoodSet, Neighbours, key_of
from tracker.tracking.people import Person

FRAME_TIME = 1 / 30  # seconds; what `Tuning.pull` is stated for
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


@kernel
def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Of two windows' coarse edges, which a change of light or a small shift leaves alone."""
    cell = 6
    cells = np.zeros((2, SIZE // cell, SIZE // cell), np.float32)
    for y in range(0, SIZE, 2):
        for x in range(0, SIZE, 2):
            cells[0, y // cell, x // cell] += first[y, x]
            cells[1, y // cell, x // cell] += second[y, x]
    both = one = other = 1e-6
    for y in range(1, SIZE // cell):
        for x in range(1, SIZE // cell):
            for up, left in ((1, 0), (0, 1)):
                a = cells[0, y, x] - cells[0, y - up, x - left]
                b = cells[1, y, x] - cells[1, y - up, x - left]
                both, one, other = both + a * b, one + a * a, other + b * b
    return both / np.sqrt(one * other)


class Track:
    def __init__(
        self, fitter: PersonFitter, person: Person, fit: Fit, single: Sighting, now: float
    ) -> None:
        self._fitter, self._tuning = fitter, fitter.tuning
        self.person, self.fit, self.born = person, fit, now
        self.placement = placement_around(fit.shape)
        self.rescued = False
        self.jumped = False  # the picture changed abruptly, so this may be someone else
        self._spare = fit.bases
        self._unsure = GoodSet(replace(fitter.tuning, capacity=UNSURE_FRAMES))
        self._near: Neighbours | None = None
        self._single: Sighting | None = single  # the locator's sighting of this frame, once made
        self._quick = fitter.models.follower.read(single.window, single.placement)
        self._learn(fit, single, None, now)

    @property
    def in_doubt(self) -> bool:
        tuning = self._tuning
        return (
            self.fit.confidence < tuning.rescue_below
            or self.fit.sighting.presence < tuning.start_presence
        )

    @property
    def gone(self) -> bool:
        return (self._single or self._quick).presence < self._tuning.keep_presence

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
        follower, before = self._fitter.models.follower, self._quick.window
        quick = follower.look(frame, self.placement)
        if _off_centre(quick.located) > self._tuning.recut_beyond:
            quick = follower.look(frame, quick.next_placement)
        self.jumped = _correlation(before, quick.window) < self._tuning.jump_below
        self._last, self._pull = self.fit.points, self._tuning.pull * min(FRAME_TIME / elapsed, 2.0)
        self._quick, self._single, self.rescued = quick, None, False
        self._near = self._neighbours(key_of(quick.located, quick.window))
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

    def _learn(self, studied: Fit, single: Sighting, tracked: Fit | None, now: float) -> bool:
        confident = studied.confidence >= self._tuning.admit_above
        self._spare = studied.bases
        self._next_study = now + self._tuning.study_gap * (1 if confident else PATIENCE)
        self._fitter.admit(
            self.person.good if confident else self._unsure, studied, self._quick, single, tracked
        )
        return confident
