"""The last layers of a landmark network, from what each point attends to, to where it is.

In ONNX Runtime these are twenty small operations on float weights, which a frame finds out of the cache.
"""

from typing import NamedTuple

import numpy as np

from tracker.geometry.kernel import kernel
from tracker.geometry.shapes import POINTS

F32 = np.float32
RUN = 4 * POINTS  # four features of every point fill whole SIMD registers


class ReadOut(NamedTuple):
    """A dense layer is int8 (inputs, outputs), and its terms are each output's scale and bias."""

    read: np.ndarray  # (R, features × 68)
    rest: np.ndarray  # (68, 2): the mean shape
    whole: np.ndarray
    whole_terms: np.ndarray
    mix: np.ndarray
    mix_terms: np.ndarray
    last: (
        np.ndarray
    )  # gives (68, 3), the presence, and in later packs each point's visibility and other readings
    last_terms: np.ndarray
    units: np.ndarray  # (3,): of what each point reads for itself


@kernel
def dense(inputs: np.ndarray, weights: np.ndarray, terms: np.ndarray, least: float) -> np.ndarray:
    result = np.zeros(weights.shape[1], F32)
    for i in range(0, len(inputs), 4):
        a, b, c, d = inputs[i], inputs[i + 1], inputs[i + 2], inputs[i + 3]
        w, x, y, z = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for j in range(len(result)):
            result[j] += a * F32(w[j]) + b * F32(x[j]) + c * F32(y[j]) + d * F32(z[j])
    for j in range(len(result)):
        result[j] = max(result[j] * terms[0, j] + terms[1, j], F32(least))
    return result


@kernel
def read_out(
    seen: np.ndarray,
    places: np.ndarray,
    top: np.ndarray,
    read: np.ndarray,
    rest: np.ndarray,
    whole: np.ndarray,
    whole_terms: np.ndarray,
    mix: np.ndarray,
    mix_terms: np.ndarray,
    last: np.ndarray,
    last_terms: np.ndarray,
    units: np.ndarray,
) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
    """(68, 3) of x, y and log spread, the log odds of a face, each point's visibility, and other readings."""
    features, local, sums = seen.ravel(), np.empty(len(mix), F32), np.empty(RUN, F32)
    for r in range(len(read)):
        sums[:] = 0
        for first in range(0, len(features), RUN):
            values, weights = features[first:], read[r, first:]
            for i in range(RUN):
                sums[i] += values[i] * weights[i]
        row = local[r * POINTS :]
        for p in range(POINTS):
            row[p] = sums[p] + sums[p + POINTS] + sums[p + 2 * POINTS] + sums[p + 3 * POINTS]
    for p in range(POINTS):
        for axis in range(2):
            local[axis * POINTS + p] += places[0, p, axis] - rest[p, axis]
    for i, value in enumerate(dense(top.ravel(), whole, whole_terms, 0.0)):
        local[POINTS * len(read) + i] = value
    result = dense(dense(local, mix, mix_terms, 0.0), last, last_terms, -1e30)
    for p in range(POINTS):
        for axis in range(3):
            result[3 * p + axis] += units[axis] * local[axis * POINTS + p]
    rest_of_it, visibility = result[3 * POINTS + 1 :], np.ones(POINTS, F32)
    for p in range(min(len(rest_of_it), POINTS)):
        visibility[p] = 1 / (1.0001 + np.exp(min(-rest_of_it[p] - local[(len(read) - 1) * POINTS + p], 30)))
    return result[: 3 * POINTS].reshape(POINTS, 3), result[3 * POINTS], visibility, rest_of_it[POINTS:]
