"""Whether a face is a given person."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.alignment.aligner import Fit
from tracker.alignment.models import Models
from tracker.pack.thresholds import Thresholds
from tracker.tracking.people import Person
from tracker.tuning import Tuning

NOSE, EARS = slice(27, 36), [0, 1, 2, 14, 15, 16]


class Check(NamedTuple):
    age: float
    embedding: np.ndarray
    turn: complex  # the nose from between the ears, in window units: about the head's turn in radians
    spread: float

    @classmethod
    def of(cls, age: float, embedding: np.ndarray, fit: Fit) -> "Check":
        return cls(
            age, embedding, complex(*(fit.points[NOSE].mean(0) - fit.points[EARS].mean(0))), fit.spread
        )


def doubted(
    checks: Sequence[Check], new: Check, continuity: float, person: Person, limits: Thresholds, tuning: Tuning
) -> list[Check] | None:
    """None if this is still the track's person. Otherwise, the checks that may have been of someone else."""
    last, spaced = checks[-1], [checks[0]]
    if continuity < tuning.jump_below:
        scale = (tuning.cut_below, tuning.jump_below), (limits.after_jump, limits.after_jolt)
        likeness = max(person.likeness(new.embedding), last.embedding @ new.embedding)
        return None if likeness >= np.interp(continuity, *scale) else []
    for check in checks:
        if check.age >= spaced[-1].age + tuning.check_gap:
            spaced.append(check)
    spaced = spaced[-16:]
    settled = [check for check in spaced if check.age < last.age - tuning.dissolve_time] or spaced[:1]

    def haze(check: Check) -> float:
        return limits.haze_allowance * max(check.spread - limits.sharp_spread, 0.0)

    allowance = haze(new) + min(limits.turn_allowance * abs(c.turn - new.turn) + haze(c) for c in settled)
    if max(check.embedding @ new.embedding for check in settled) + allowance >= limits.other_person:
        return None
    return spaced[len(settled) :]


def trusting(models: Models) -> Models:
    """The same models, with which no identity check ends a track."""
    return models.with_thresholds(other_person=-1.0, after_jump=-1.0, after_jolt=-1.0)
