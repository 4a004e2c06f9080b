"""Whether a track is still on the person whom it began with."""

from collections import deque
from typing import NamedTuple

import numpy as np

from tracker.tracking.people import Person
from tracker.tuning import Tuning

KEPT = 16  # looks
NOSE, EARS = slice(27, 36), [0, 1, 2, 14, 15, 16]


class _Look(NamedTuple):
    age: float
    vector: np.ndarray
    turn: complex  # the nose from between the ears, in window units: about the head's turn in radians


def _turn_of(points: np.ndarray) -> complex:
    return complex(*(points[NOSE].mean(0) - points[EARS].mean(0)))


class Witness:
    """One track's latest identity vectors."""

    def __init__(self, tuning: Tuning, vector: np.ndarray, points: np.ndarray) -> None:
        self._tuning, self._looks = tuning, deque([_Look(0.0, vector, _turn_of(points))], KEPT)

    @property
    def looked_at(self) -> float:
        return self._looks[-1].age

    def vouches(
        self, person: Person, vector: np.ndarray, points: np.ndarray, age: float, continuity: float
    ) -> bool:
        """After a jump a face must be plainly this person. Otherwise it must only not be plainly another."""
        tuning, looks, new = self._tuning, self._looks, _Look(age, vector, _turn_of(points))
        # A look from halfway through a dissolve is like both people, so one counts only when the same
        # person was still there a while after it.
        settled = [look for look in looks if look.age < self.looked_at - tuning.dissolve_time] or [looks[0]]
        # The further a head is from any pose that it was seen in, the less a poor likeness says.
        allowance = tuning.turn_allowance * min(abs(look.turn - new.turn) for look in settled)
        same = max(look.vector @ vector for look in settled) + allowance >= tuning.other_person
        if continuity < tuning.jump_below:
            scale = (tuning.cut_below, tuning.jump_below), (tuning.after_jump, tuning.after_jolt)
            same = max(person.likeness(vector), looks[-1].vector @ vector) >= np.interp(continuity, *scale)
        elif not same:
            person.forget([look.vector for look in list(looks)[len(settled) :]])
        looks.append(new)
        return bool(same)
