"""The training faces as LC-AAM's bases: shapes, and appearances as codes over a learned basis."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tracker.alignment.index import NeighbourIndex
from tracker.alignment.lcaam import SAMPLES
from tracker.geometry.kernel import kernel


@kernel
def _decoded(codes: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """codes @ basis. BLAS would wake a thread on every core for this, and leave them spinning."""
    result = np.zeros((len(codes), basis.shape[1]), np.float32)
    for b in range(0, len(basis), 4):
        first, second, third, fourth = basis[b], basis[b + 1], basis[b + 2], basis[b + 3]
        for k in range(len(codes)):
            row, w, x, y, z = (
                result[k],
                codes[k, b],
                codes[k, b + 1],
                codes[k, b + 2],
                codes[k, b + 3],
            )
            for i in range(len(row)):
                row[i] += w * first[i] + x * second[i] + y * third[i] + z * fourth[i]
    return result


@dataclass(frozen=True)
class Gallery:
    basis: np.ndarray  # (B, SAMPLES × T), strongest first; B divides by 4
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
        return _decoded(self.codes[rows], self.basis).reshape(
            len(rows), SAMPLES, self.basis.shape[1] // SAMPLES
        )

    def components(self, count: int) -> np.ndarray:
        """The leading appearances of all faces together: what a global AAM uses."""
        return self.basis[:count].reshape(-1, SAMPLES, self.basis.shape[1] // SAMPLES)
