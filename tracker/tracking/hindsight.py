"""Neighbours for a spoilt frame: the person's clear good frames, blurred as it is.

The networks misplace the points of a blurred face alike in every frame, so no smoothing takes that out.
What they make of a good frame under the same blur shows by how much.
"""

from functools import cache, lru_cache

import numpy as np

from tracker.alignment.locator import Prediction
from tracker.geometry.picture import SAME
from tracker.geometry.sharpness import BLURS, blurred, sharpness_of
from tracker.tracking.fitter import PersonFitter, excess_of
from tracker.tracking.good_set import Entry, GoodSet, Neighbours, gathered

UNUSUAL = 0.4  # change of log sharpness, in any direction, that a change of pose or expression seldom gives
CANDIDATES = 10  # nearest good frames, of which the clear ones are taken
MOST_COPIES = 500  # blurred good frames that are kept for later frames; each takes 20 kB


def is_unusual(sharpness: np.ndarray, usual: np.ndarray) -> bool:
    return max(map(abs, (sharpness - usual).tolist())) > UNUSUAL


class Hindsight:
    def __init__(self, fitter: PersonFitter) -> None:
        self._fitter = fitter
        self._sharpness = cache(lambda entry: sharpness_of(entry.window))
        self._under_blurs = cache(
            lambda entry: np.array([sharpness_of(blurred(entry.window, one)) for one in BLURS])
        )
        self._blurred = lru_cache(MOST_COPIES)(self._copy)

    def clear_neighbours(self, good: GoodSet, key: np.ndarray) -> Neighbours | None:
        """Spoilt frames get into a good set too. These are about as sharp as the surest one nearby."""
        if (near := good.neighbours(key, CANDIDATES)) is None:
            return None
        tuning = self._fitter.tuning
        rows = np.flatnonzero(near.distances <= max(2 * near.distance, tuning.reach) ** 2).tolist()
        usual = self._sharpness(min((near.entries[row] for row in rows), key=lambda entry: entry.error))
        rows = [
            row for row, entry in enumerate(near.entries) if not is_unusual(self._sharpness(entry), usual)
        ]
        rows = rows[: tuning.good_neighbours]
        return gathered([near.entries[row] for row in rows], near.distances[rows], tuning.reach)

    def is_spoilt(self, seen: Prediction, refined: bool, near: Neighbours) -> bool:
        if excess_of(seen, near, refined) > self._fitter.models.thresholds.hindsight_excess:
            return True
        return is_unusual(sharpness_of(seen.window), self._sharpness(near.entries[0]))

    def blurred_like(self, window: np.ndarray, near: Neighbours) -> Neighbours:
        sharpness = sharpness_of(window)
        entries = [
            self._blurred(entry, np.square(self._under_blurs(entry) - sharpness).sum(1).argmin())
            if (self._sharpness(entry) - sharpness).max() > UNUSUAL
            else entry
            for entry in near.entries
        ]
        return gathered(entries, near.distances, self._fitter.tuning.reach)

    def _copy(self, entry: Entry, blur: int) -> Entry:
        if blur == 0:
            return entry
        quick = self._fitter.models.frame_net.read(blurred(entry.window, blur), SAME)
        return self._fitter.seen_anew(entry, quick, self._fitter.refined(quick))
