"""The training faces as LC-AAM's bases: shapes, and appearances as codes over a learned basis."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tracker.alignment.index import NeighbourIndex
from tracker.alignment.lcaam import SAMPLES
from tracker.geometry.kernel import kernel
from tracker.geometry.solver import dot


@kernel
def _decoded(codes: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """codes @ basis. BLAS would wake a thread on every core for this, and leave them spinning."""
    result = np.zeros((len(codes), basis.shape[1]), np.float32)
    for b in range(0, len(basis), 4):
        first, second, third, fourth = basis[b], basis[b + 1], basis[b + 2], basis[b + 3]
        for k in range(len(codes)):
            row, w, x, y, z = (result[k], codes[k, b], codes[k, b + 1], codes[k, b + 2], codes[k, b + 3])
            for i in range(len(row)):
                row[i] += w * first[i] + x * second[i] + y * third[i] + z * fourth[i]
    return result


@kernel
def _unit_code(appearance: np.ndarray, basis: np.ndarray) -> np.ndarray:
    code, flat = np.empty(len(basis), np.float32), appearance.ravel()
    for b in range(len(basis)):
        code[b] = dot(basis[b], flat)
    length = np.float32(np.sqrt(dot(code, code)) + 1e-6)
    for b in range(len(code)):
        code[b] /= length
    return code


@dataclass(frozen=True)
class Gallery:
    basis: np.ndarray  # (B, SAMPLES × T), strongest first; B divides by 4
    codes: np.ndarray  # (N, B)

    @cached_property
    def _index(self) -> NeighbourIndex:
        return NeighbourIndex(self.codes / np.linalg.norm(self.codes, axis=1, keepdims=True))

    def nearest(self, appearance: np.ndarray, count: int) -> np.ndarray:
        """The rows most like an appearance. They serve a fit better than a network's features do."""
        return self._index.nearest(_unit_code(appearance, self.basis), count)[0]

    def appearances(self, rows: np.ndarray) -> np.ndarray:
        return self._unflattened(_decoded(self.codes[rows], self.basis))

    def components(self, count: int) -> np.ndarray:
        """The leading appearances of all faces together: what a global AAM uses."""
        return self._unflattened(self.basis[:count])

    def _unflattened(self, rows: np.ndarray) -> np.ndarray:
        return rows.reshape(len(rows), SAMPLES, self.basis.shape[1] // SAMPLES)
