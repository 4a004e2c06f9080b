"""The 68-point iBUG shape: its parts, its mirror image and its similarity transforms.

A shape is a (68, 2) array of x, y. Left and right are the person's own.
"""

import numpy as np

POINTS = 68
RIGHT_EYE = slice(36, 42)
LEFT_EYE = slice(42, 48)
PARTS = {
    "eye_left": LEFT_EYE,
    "eye_right": RIGHT_EYE,
    "brows": slice(17, 27),
    "nose": slice(27, 36),
    "mouth": slice(48, 68),
    "jaw": slice(0, 17),
}
# Each outline as (first point, last point, closed).
OUTLINES = (
    (0, 16, False), (17, 21, False), (22, 26, False), (27, 30, False), (31, 35, False),
    (36, 41, True), (42, 47, True), (48, 59, True), (60, 67, True),
)  # fmt: skip
MIRROR = np.array([
    *range(16, -1, -1), *range(26, 16, -1), 27, 28, 29, 30, *range(35, 30, -1),
    45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40,
    *range(54, 47, -1), *range(59, 54, -1), *range(64, 59, -1), 67, 66, 65,
])  # fmt: skip
# Points that face each other across the right eye, the left eye and the lips.
UPPER = np.array([37, 38, 43, 44, 61, 62, 63])
LOWER = np.array([41, 40, 47, 46, 67, 66, 65])


def mirrored(shape: np.ndarray, axis: float = 0.0) -> np.ndarray:
    """The shape reflected in the line x = axis, renumbered so that it is still a face."""
    return shape[..., MIRROR, :] * (-1, 1) + (2 * axis, 0)


def eye_centres(shape: np.ndarray) -> np.ndarray:
    """(2, 2): the right eye, then the left."""
    return np.stack([shape[RIGHT_EYE].mean(0), shape[LEFT_EYE].mean(0)])


def transformed(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Apply a 2 × 3 affine matrix to (..., 2) points."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The 2 × 3 rotation, scale and shift that takes source nearest to target."""
    z, w = source @ (1, 1j), target @ (1, 1j)
    centred = z - z.mean()
    turn = np.vdot(centred, w) / np.vdot(centred, centred)
    shift = w.mean() - turn * z.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def aligned(shape: np.ndarray, target: np.ndarray) -> np.ndarray:
    return transformed(shape, similarity(shape, target))
