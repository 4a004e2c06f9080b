"""How open the eyes and the mouth are, measured on the 3D head so that a turn does not change it."""

import numpy as np

from tracker.geometry.kernel import kernel
from tracker.geometry.shapes import LOWER, UPPER

# For the left eye, the right eye and the mouth: which pairs of facing points, and the ends of its width.
_OPENINGS = np.array([(2, 4, 42, 45), (0, 2, 36, 39), (4, 7, 36, 45)])
SEEN_FROM = 0.5  # mean visibility of the points round an opening, from which it is measured
FAR_EYE = 0.87  # the sine of the yaw, 60°, past which too little of the far eye shows to measure
LEAST_UPRIGHT = 0.4  # of the head's height that shows; past that, a gap cannot be measured anyway


@kernel
def write_openings(
    landmarks: np.ndarray,
    visibility: np.ndarray,
    head: np.ndarray,
    turn: np.ndarray,
    pixels: float,
    lids: tuple[float, float],
    is_read: bool,
    openings: np.ndarray,
) -> np.ndarray:
    """Write the three, where in view. Returns them too, with 0 for a hidden eye and a guess for the mouth.

    `pixels` is the size of a mm. `lids` holds better gaps in pixels for the two eyes, if they were read.
    """
    x, y, result = turn[0, 1], turn[1, 1], np.zeros(3)
    upright = max(np.sqrt(x * x + y * y), LEAST_UPRIGHT)
    for k in range(3):
        first, last, one, other = _OPENINGS[k, 0], _OPENINGS[k, 1], _OPENINGS[k, 2], _OPENINGS[k, 3]
        gap = shown = 0.0
        for pair in range(first, last):
            upper, lower = landmarks[UPPER[pair]], landmarks[LOWER[pair]]
            gap += ((lower[0] - upper[0]) * x + (lower[1] - upper[1]) * y) / upright / (last - first)
            shown += max(visibility[UPPER[pair]], visibility[LOWER[pair]]) / (last - first)
        if k < 2 and (1 - 2 * k) * turn[2, 0] > FAR_EYE:
            shown = 0
        if k < 2 and is_read:
            gap = lids[k]
        opening = max(gap, 0.0) / upright / pixels / (head[0, other] - head[0, one])
        if shown >= SEEN_FROM:
            openings[k] = opening
        result[k] = opening if shown >= SEEN_FROM or k == 2 else 0
    return result
