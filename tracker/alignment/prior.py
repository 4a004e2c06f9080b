"""The shape prior (μ, P) that the solver starts from, in the layout that it wants."""

import numpy as np

from tracker.alignment.lcaam import F32, PADDED, UNKNOWNS
from tracker.geometry.kernel import kernel
from tracker.geometry.shapes import POINTS


def padded(precision: np.ndarray) -> np.ndarray:
    return np.pad(precision, ((0, 0), (0, PADDED - UNKNOWNS))).astype(F32)


def similarity_modes(shape: np.ndarray) -> np.ndarray:
    """(4, 136) orthonormal moves of a shape: two shifts, scale and rotation."""
    centred = shape - shape.mean(0)
    modes = np.stack([0 * shape + (1, 0), 0 * shape + (0, 1), centred, centred[:, ::-1] * (-1, 1)])
    modes = modes.reshape(4, -1)
    return modes / np.linalg.norm(modes, axis=1, keepdims=True)


@kernel
def moved_onto(shape: np.ndarray, located: np.ndarray) -> np.ndarray:
    """A shape in any frame, shifted, scaled and turned onto the surest of the located points."""
    total, source, target, cross, norm = 0.0, 0j, 0j, 0j, 0.0
    for i in range(POINTS):
        weight = np.exp(-2 * located[i, 2])
        z, w = complex(shape[i, 0], shape[i, 1]), complex(located[i, 0], located[i, 1])
        total, source, target = total + weight, source + weight * z, target + weight * w
        cross, norm = cross + weight * z.conjugate() * w, norm + weight * (z.real**2 + z.imag**2)
    turn = (cross - source.conjugate() * target / total) / (norm - abs(source) ** 2 / total)
    result = np.empty((POINTS, 2), F32)
    for i in range(POINTS):
        point = turn * (complex(shape[i, 0], shape[i, 1]) - source / total) + target / total
        result[i, 0], result[i, 1] = point.real, point.imag
    return result


@kernel
def locator_prior(
    located: np.ndarray,
    whitening: np.ndarray,
    expected: np.ndarray,
    stiffness: np.ndarray,
    pull: float,
    give: float,
) -> tuple[np.ndarray, np.ndarray]:
    """A start and a prior from the locator's (x, y, log spread) and from an expected shape.

    The locator gives P = D⁻¹ C⁻¹ D⁻¹, with D its spreads and `whitening` C⁻¹. The expected shape
    adds `pull` × `stiffness`, which is blind to position, size and roll: head motion never lags.
    The pull halves when the two shapes are `give` apart, since then the face has really changed.
    """
    expected, apart = moved_onto(expected, located), 0.0
    for i in range(POINTS):
        apart += (expected[i, 0] - located[i, 0]) ** 2 + (expected[i, 1] - located[i, 1]) ** 2
    pull /= 1 + apart / POINTS / give**2
    start, sureness = np.empty((POINTS, 2), F32), np.zeros(PADDED, F32)
    to_located, to_expected = np.zeros(PADDED, F32), np.zeros(PADDED, F32)
    share = F32(0.5 * min(pull, 1.0))
    for i in range(UNKNOWNS):
        point, axis = i // 2, i % 2
        gap = expected[point, axis] - located[point, axis]
        start[point, axis] = located[point, axis] + share * gap
        to_located[i], to_expected[i] = -share * gap, (1 - share) * gap
        sureness[i] = np.exp(-located[point, 2])
    prior = np.empty((UNKNOWNS, PADDED), F32)
    for i in range(UNKNOWNS):
        row, white, stiff, own, total = prior[i], whitening[i], stiffness[i], sureness[i], F32(0)
        for j in range(PADDED):
            first, second = own * white[j] * sureness[j], F32(pull) * stiff[j]
            row[j] = first + second
            total += first * to_located[j] + second * to_expected[j]
        row[UNKNOWNS] = total
    return start, prior
