"""One person's well-fitted frames: bounded, varied, and able to lose a wrong one."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tracker.alignment.index import NeighbourIndex
from tracker.geometry.kernel import kernel
from tracker.geometry.shapes import LOWER, POINTS, UPPER
from tracker.geometry.window import SIZE
from tracker.tuning import Tuning

KEY_WIDTH = 2 * POINTS + len(UPPER) + 9
STRIKES = 2  # contradictions in a row that remove an entry; one may be the witness's fault
LID_WEIGHT, LIP_WEIGHT, LIGHT_WEIGHT = 0.6, 0.25, 0.03  # in a key, beside pose
# Rows of `Entry.views`, each (68, 3) of x, y and log spread.
FITTED, FOLLOWER_CORRECTION, LOCATOR_CORRECTION = range(3)


@dataclass
class Entry:
    key: np.ndarray
    window: np.ndarray
    views: np.ndarray  # the stored fit, and what takes each network's answer to it
    appearance: np.ndarray
    error: float  # the locator's mean spread: how far off the entry itself may be
    strikes: int = 0
    blurred: np.ndarray | None = field(default=None, repr=False)  # filled by the first rescue


class Neighbours(NamedTuple):
    entries: list[Entry]  # nearest first
    views: np.ndarray  # their views, averaged by nearness
    bases: np.ndarray
    distance: float  # to the nearest


@kernel
def key_of(located: np.ndarray, window: np.ndarray) -> np.ndarray:
    """Pose, expression, eye and mouth opening, and the fall of light, in window units."""
    key = np.zeros(KEY_WIDTH, np.float32)
    x, y = located[:, 0].mean(), located[:, 1].mean()
    size = np.sqrt(((located[:, 0] - x) ** 2 + (located[:, 1] - y) ** 2).sum()) / 0.6
    for i in range(POINTS):
        key[2 * i], key[2 * i + 1] = (located[i, 0] - x) / size, (located[i, 1] - y) / size
    for i in range(len(UPPER)):
        gap = located[LOWER[i], 1] - located[UPPER[i], 1]
        key[2 * POINTS + i] = gap * (LID_WEIGHT if i < 4 else LIP_WEIGHT)
    light, cell = key[-9:], SIZE // 5
    for row in range(0, 3 * cell, 3):
        for column in range(0, 3 * cell, 3):
            light[row // cell * 3 + column // cell] += window[cell + row, cell + column]
    light *= LIGHT_WEIGHT / (light.mean() + 1)
    return key


@kernel
def _average(
    views: np.ndarray, rows: np.ndarray, distances: np.ndarray, reach: float
) -> np.ndarray:
    """Near entries count most, and a correction fades with the distance that it is carried."""
    weights = 1 / (distances + (0.2 * reach) ** 2) ** 2
    weights /= weights.sum()
    result = np.zeros(views.shape[1:], np.float32)
    for k in range(len(rows)):
        for view in range(len(result)):
            fade = 1.0 if view == FITTED else 1 / (1 + distances[k] / reach**2)
            share, source, target = (
                np.float32(weights[k] * fade),
                views[rows[k], view].ravel(),
                result[view].ravel(),
            )
            for i in range(len(target)):
                target[i] += share * source[i]
    return result


class GoodSet:
    def __init__(self, tuning: Tuning) -> None:
        self._tuning = tuning
        self.entries: list[Entry] = []

    def __len__(self) -> int:
        return len(self.entries)

    def neighbours(self, key: np.ndarray) -> Neighbours | None:
        if not self.entries:
            return None
        rows, distances = self._index.nearest(key, self._tuning.good_neighbours)
        views = _average(self._views, rows, distances, self._tuning.reach)
        entries = [self.entries[row] for row in rows.tolist()]
        return Neighbours(entries, views, self._appearances.take(rows, 0), distances.item(0) ** 0.5)

    def add(self, *entries: Entry) -> None:
        """When full, the worse of the two most alike entries goes, so rare looks stay."""
        self.entries += entries
        while len(self.entries) > self._tuning.capacity:
            keys = np.stack([entry.key for entry in self.entries])
            products = keys @ keys.T
            apart = products.diagonal() + products.diagonal()[:, None] - 2 * products
            np.fill_diagonal(apart, np.inf)
            pair = np.unravel_index(apart.argmin(), apart.shape)
            del self.entries[max(pair, key=lambda i: self.entries[i].error)]
        self._reindex()

    def audit(self, key: np.ndarray, correction: np.ndarray) -> None:
        """Hold similar entries against an independent, confident fit of a new frame.

        The follower errs alike on like frames, so an entry that corrects it very differently from
        the new fit is wrong, however well it explains the frames that are fitted to it.
        """
        near = self.neighbours(key)
        for entry in near.entries if near else ():
            if np.linalg.norm(entry.key - key) < 2 * self._tuning.novelty:
                apart = np.linalg.norm(entry.views[FOLLOWER_CORRECTION, :, :2] - correction, axis=1)
                entry.strikes = entry.strikes + 1 if apart.mean() > self._tuning.disagreement else 0
        if any(entry.strikes >= STRIKES for entry in self.entries):
            self.entries = [entry for entry in self.entries if entry.strikes < STRIKES]
            self._reindex()

    def _reindex(self) -> None:
        """A set this small is indexed afresh, which spares hnswlib's traps round deletion."""
        if self.entries:
            self._index = NeighbourIndex(np.stack([entry.key for entry in self.entries]), links=4)
            self._views = np.stack([entry.views for entry in self.entries])
            self._appearances = np.stack([entry.appearance for entry in self.entries])
