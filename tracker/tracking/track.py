"""One face, followed from frame to frame."""

from dataclasses import replace

import numpy as np

from tracker.alignment.aligner import Fit
from tracker.alignment.evaluator import local_excess
from tracker.alignment.identity import embedding
from tracker.alignment.locator import Sighting
from tracker.geometry.picture import Picture
from tracker.geometry.window import placement_around
from tracker.tracking.fitter import PersonFitter
from tracker.tracking.good_set import GoodSet, Neighbours, key_of
from tracker.tracking.lookout import Lookout
from tracker.tracking.people import Person
from tracker.tracking.witness import Witness

FRAME_TIME = 1 / 30  # seconds; what `Tuning.pull` is stated for
NEW_TIME = 2.0  # seconds in which a track's identity is looked at whether or not it is studied
UNSURE_FRAMES = 6
PATIENCE = 3  # the wait between studies grows by this after one that was not confident


class Track:
    def __init__(
        self, fitter: PersonFitter, person: Person, fit: Fit, first: Sighting, look: np.ndarray
    ) -> None:
        self._fitter, self._tuning = fitter, fitter.tuning
        self.person, self.rescued = person, False
        self.age = 0.0  # seconds
        self._witness = Witness(fitter.tuning, look, fit)
        self._lookout = Lookout(fitter, first)
        self._unsure = GoodSet(replace(fitter.tuning, capacity=min(UNSURE_FRAMES, fitter.tuning.capacity)))
        self._near: Neighbours | None = None
        self._closer: Sighting | None = None
        self._has_learnt = False  # since its neighbours were found
        self._keep(fit)
        self._learn(fit, None)

    @property
    def closer(self) -> Sighting:
        """A closer look at this frame, taken when first needed."""
        if self._closer is None:
            self._closer = self._lookout.closer_look()
        return self._closer

    @property
    def key(self) -> np.ndarray:
        return key_of(self._lookout.sighting.located, self._lookout.sighting.window)

    @property
    def in_doubt(self) -> bool:
        fit, tuning = self.fit, self._tuning
        faint = fit.sighting.presence < tuning.start_presence
        return faint or fit.confidence < tuning.rescue_below or fit.excess > tuning.rescue_excess

    @property
    def wants_study(self) -> bool:
        """Whether this frame is worth a gallery fit: it looks new or clearer, or an audit is due."""
        tuning = self._tuning
        if self.age < self._next_study:
            return False
        if self._near is None:
            return True
        clearer = self.fit.spread < tuning.clearer**2 * self._near.entries[0].error
        new = self.fit.confidence >= tuning.admit_above and (clearer or self._near.distance > tuning.novelty)
        due = self.age >= self._next_study + tuning.audit_gap
        # A study alone may miss a plain cover, but it shows against what is usual for this person.
        return (new or due) and local_excess(self.fit.features) < tuning.covered_above

    @property
    def wants_look(self) -> bool:
        """Whether to check who this is: after an abrupt change, and now and then before a study."""
        due = self.age >= self._witness.looked_at + self._tuning.look_gap
        jumped = self._lookout.continuity < self._tuning.jump_below
        return jumped or (due and (self.age < NEW_TIME or self.wants_study))

    def glance(self, frame: Picture, elapsed: float) -> None:
        """Get the follower's sighting of a new frame."""
        self.age += elapsed
        self._last, self._pull = self.fit.points, self._tuning.pull * min(FRAME_TIME / elapsed, 2.0)
        self._lookout.look(frame, self.placement, self._last)

    def follow(self) -> None:
        """Fit that sighting against the good set."""
        self._closer, self.rescued = None, False
        if self._has_learnt or not self._lookout.is_unchanged:
            self._near, self._has_learnt = self._neighbours(), False
        self._keep(
            self._fitter.follow(self._lookout.sighting, self._near, self._spare, self._last, self._pull)
        )

    def rescue(self) -> None:
        """Re-fit from a closer look and keep the better fit."""
        closer = self.closer
        if self._near is not None:
            fit = self._fitter.rescue(closer, self._near, [self._last], self._pull)
            if self._fitter.is_better(fit, self.fit.confidence):
                self._keep(fit)
                self.rescued = True

    def is_gone(self, frame: Picture) -> bool:
        """A face too poor to be told from a lookalike stays for as long as it is plainly this person."""
        seen, tuning = self._closer, self._tuning  # without it the frame was never in doubt
        if seen is None or (seen.presence >= tuning.keep_presence and seen.spread <= tuning.keep_spread):
            return False
        return (
            seen.presence < tuning.least_presence
            or self.person.likeness(self.look(frame)) < tuning.still_them
        )

    def study(self) -> None:
        """Fit this frame without the good set, and admit it if that is confident."""
        self._learn(self._fitter.study(self.closer), self.fit)

    def look(self, frame: Picture) -> np.ndarray:
        return embedding(self._fitter.models.identity, frame, self.placement)

    def is_same_person(self, look: np.ndarray) -> bool:
        return self._witness.vouches(self.person, look, self.fit, self.age, self._lookout.continuity)

    def _neighbours(self) -> Neighbours | None:
        """From the good set. For a look that it has nothing like, such as a profile that never
        scores well, the track's own unsure frames at least keep the fit steady.
        """
        near = self.person.good.neighbours(key := self.key)
        if near is None or near.distance > self._tuning.reach:
            unsure = self._unsure.neighbours(key)
            if unsure and (near is None or unsure.distance < near.distance / 2):
                return unsure
        return near

    def _keep(self, fit: Fit) -> None:
        self.fit, self.placement = fit, placement_around(fit.shape)

    def _learn(self, studied: Fit, tracked: Fit | None) -> None:
        confident = self._fitter.is_good(studied)
        self._spare, self._has_learnt = studied.bases, True
        self._next_study = self.age + self._tuning.study_gap * (1 if confident else PATIENCE)
        store = self.person.good if confident else self._unsure
        self._fitter.admit(store, studied, self._lookout.sighting, self.closer, tracked)
