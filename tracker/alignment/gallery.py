"""The training faces as LC-AAM's bases: shapes, and appearances as codes over a learned basis."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tracker.alignment.index import NeighbourIndex
from tracker.alignment.lcaam import SAMPLES


@dataclass(frozen=True)
class Gallery:
    basis: np.ndarray  # (B, SAMPLES × T), strongest first
    codes: np.ndarray  # (N, B)
    keys: np.ndarray  # (N, width)
    key_mean: np.ndarray  # a descriptor less this, times the projection, is a key
    key_projection: np.ndarray

    @cached_property
    def _index(self) -> NeighbourIndex:
        return NeighbourIndex(self.keys)

    def nearest(self, descriptor: np.ndarray, count: int) -> np.ndarray:
        return self._index.nearest((descriptor - self.key_mean) @ self.key_projection, count)[0]

    def appearances(self, rows: np.ndarray) -> np.ndarray:
        return (self.codes[rows] @ self.basis).reshape(len(rows), SAMPLES, -1)

    def components(self, count: int) -> np.ndarray:
        """The leading appearances of all faces together: what a global AAM uses."""
        return self.basis[:count].reshape(-1, SAMPLES, self.basis.shape[1] // SAMPLES)
