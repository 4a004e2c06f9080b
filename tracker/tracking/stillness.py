"""Telling a portrait from a person: whether one place in the picture ever changes."""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple, Self

import numpy as np

from tracker.alignment.detector import Detection
from tracker.geometry.change import cells_of, compare
from tracker.geometry.picture import Picture
from tracker.geometry.window import cut
from tracker.tracking.acquisition import coincide

STILL_TIME = 10.0  # seconds; nobody goes so long without a blink or a sway
CHALLENGE_TIME = 0.5  # seconds for which a face that might take a place is watched, after each sighting
LEAST_SHIFT, LEAST_CHANGE = 0.03, 0.4  # window units, and brightness spreads: more than noise and codecs give


class Stillness(NamedTuple):
    """How a face's window looked when it last changed."""

    placement: np.ndarray
    cells: np.ndarray
    changed_at: float = -inf

    @classmethod
    def of(cls, frame: Picture, placement: np.ndarray, changed_at: float = -inf) -> Self:
        return cls(placement, cells_of(cut(frame, placement)), changed_at)

    def is_still(self, now: float) -> bool:
        return now - self.changed_at > STILL_TIME

    def differs(self, frame: Picture) -> bool:
        _, dx, dy, change = compare(self.cells, cells_of(cut(frame, self.placement)))
        return max(abs(dx), abs(dy)) > LEAST_SHIFT or change > LEAST_CHANGE

    def after(self, frame: Picture, placement: np.ndarray, now: float) -> Self:
        """A face that has just changed need not be looked at again for a while."""
        if now - self.changed_at > STILL_TIME / 2 and self.differs(frame):
            return self.of(frame, placement, now)
        return self


class _Rival(NamedTuple):
    looks: Stillness
    detection: Detection  # the latest
    seen_at: float


class Rivals:
    """The latest few faces that are not tracked for lack of room."""

    def __init__(self) -> None:
        self._rivals: list[_Rival] = []

    def note(self, frame: Picture, seen: Detection, now: float) -> None:
        known = next((one for one in self._rivals if coincide(one.looks.placement, seen.placement)), None)
        looks = known.looks if known else Stillness.of(frame, seen.placement)
        self._rivals = [*(one for one in self._rivals[-3:] if one is not known), _Rival(looks, seen, now)]

    def challengers(self, frame: Picture, now: float, size: float) -> Iterator[tuple[Detection, bool]]:
        """Take out each that has moved, or has just been seen over `size`. Gives it, and whether it moved."""
        for rival in self._rivals:
            if now - rival.seen_at < CHALLENGE_TIME:
                moved = rival.looks.differs(frame)
                if moved or (rival.seen_at == now and rival.detection.size > size):
                    self._rivals = [one for one in self._rivals if one is not rival]
                    yield rival.detection, moved
