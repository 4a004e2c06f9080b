"""Whether a track is still on the person whom it began with."""

from collections import deque
from typing import NamedTuple

import numpy as np

from tracker.alignment.aligner import Fit
from tracker.tracking.people import Person
from tracker.tuning import Tuning

KEPT = 16  # looks
NOSE, EARS = slice(27, 36), [0, 1, 2, 14, 15, 16]


class _Look(NamedTuple):
    age: float
    vector: np.ndarray
    turn: complex  # the nose from between the ears, in window units: about the head's turn in radians
    haze: float  # the fit's spread over that of a sharp face


class Witness:
    """One track's latest identity vectors."""

    def __init__(self, tuning: Tuning, vector: np.ndarray, fit: Fit) -> None:
        self._tuning = tuning
        self._last = self._look(0.0, vector, fit)
        self._looks = deque([self._last], KEPT)

    @property
    def looked_at(self) -> float:
        return self._last.age

    def vouches(self, person: Person, vector: np.ndarray, fit: Fit, age: float, continuity: float) -> bool:
        """After a jump a face must be plainly this person. Otherwise it must only not be plainly another."""
        tuning, new = self._tuning, self._look(age, vector, fit)
        if continuity < tuning.jump_below:
            scale = (tuning.cut_below, tuning.jump_below), (tuning.after_jump, tuning.after_jolt)
            same = max(person.likeness(vector), self._last.vector @ vector) >= np.interp(continuity, *scale)
        else:
            same = self._is_like_before(new, person)
        if age >= self._looks[-1].age + tuning.look_gap:
            self._looks.append(new)
        self._last = new
        return bool(same)

    def _is_like_before(self, new: _Look, person: Person) -> bool:
        """A look from halfway through a dissolve is like both people, so one counts only when the same
        person was still there a while after it. If this is someone else, the person loses the others.
        """
        tuning, looks = self._tuning, list(self._looks)
        settled = [look for look in looks if look.age < self.looked_at - tuning.dissolve_time] or looks[:1]
        # A poor likeness says little of a face that has not been seen sharply in this pose.
        allowance = tuning.haze_allowance * new.haze + min(
            tuning.turn_allowance * abs(look.turn - new.turn) + tuning.haze_allowance * look.haze
            for look in settled
        )
        if max(look.vector @ new.vector for look in settled) + allowance >= tuning.other_person:
            return True
        person.forget([look.vector for look in looks[len(settled) :]])
        return False

    def _look(self, age: float, vector: np.ndarray, fit: Fit) -> _Look:
        turn = complex(*(fit.points[NOSE].mean(0) - fit.points[EARS].mean(0)))
        return _Look(age, vector, turn, max(fit.spread - self._tuning.sharp_spread, 0.0))
