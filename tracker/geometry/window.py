"""The face window: an upright square round a face, cut from a picture at a fixed size.

Window units run from -1 to 1 across it. A *placement* is the 2 × 3 similarity that takes window
units to picture pixels.
"""

from math import hypot

import numpy as np

from tracker.geometry.kernel import kernel
from tracker.geometry.picture import Picture, resampled
from tracker.geometry.shapes import MIRROR

SIZE = 96  # pixels
MARGIN = 1.24  # window side over the longer side of the shape's box
FOLD = 4  # the networks take 4 × 4 pixel blocks as 16 channels
FOLDED = (1, SIZE // FOLD, SIZE // FOLD, FOLD * FOLD)
CONTRAST_FLOOR = 2.0  # grey levels; keeps a blank wall from being stretched into noise


@kernel
def placement_around(shape: np.ndarray) -> np.ndarray:
    """The window in which this shape is upright and centred."""
    across = 0j
    for right in (0, 1, 2, 3, 17, 18, 19, 36, 37, 38, 39, 40, 41, 48):
        left = MIRROR[right]
        across += complex(shape[left, 0] - shape[right, 0], shape[left, 1] - shape[right, 1])
    turn = across / abs(across) if across != 0 else 1 + 0j
    x0 = y0 = 1e30
    x1 = y1 = -1e30
    for point in range(len(shape)):
        upright = complex(shape[point, 0], shape[point, 1]) * turn.conjugate()
        x0, x1 = min(x0, upright.real), max(x1, upright.real)
        y0, y1 = min(y0, upright.imag), max(y1, upright.imag)
    centre = complex(x0 + x1, y0 + y1) / 2 * turn
    turn *= max(x1 - x0, y1 - y0, 1.0) * MARGIN / 2
    return np.array(((turn.real, -turn.imag, centre.real), (turn.imag, turn.real, centre.imag)))


@kernel
def to_picture(points: np.ndarray, placement: np.ndarray) -> np.ndarray:
    result = np.empty((len(points), 2))
    for i in range(len(points)):
        for axis in range(2):
            row = placement[axis]
            result[i, axis] = row[0] * points[i, 0] + row[1] * points[i, 1] + row[2]
    return result


@kernel
def to_window(points: np.ndarray, placement: np.ndarray) -> np.ndarray:
    a, b, c, d = placement[0, 0], placement[0, 1], placement[1, 0], placement[1, 1]
    determinant = a * d - b * c
    result = np.empty((len(points), 2), np.float32)
    for i in range(len(points)):
        x, y = points[i, 0] - placement[0, 2], points[i, 1] - placement[1, 2]
        result[i, 0] = (d * x - b * y) / determinant
        result[i, 1] = (a * y - c * x) / determinant
    return result


def roll_of(placement: np.ndarray) -> np.ndarray:
    """(3, 3): the turn from a window's axes to the picture's."""
    cos, sin = placement.item(0), placement.item(3)
    size = hypot(cos, sin)
    return np.array(((cos / size, -sin / size, 0), (sin / size, cos / size, 0), (0, 0, 1)))


def cut(picture: Picture, placement: np.ndarray) -> np.ndarray:
    """The uint8 grey window."""
    return resampled(picture, placement, (-1.0, -1.0), 2 / SIZE, (SIZE, SIZE))


@kernel
def fold(values: np.ndarray, offset: float, gain: float, result: np.ndarray) -> np.ndarray:
    """(H, W) into (1, H/4, W/4, 16) float32 of (value − offset) × gain, the networks' layout."""
    rows, columns = result.shape[1:3]
    for y in range(rows * FOLD):
        line, target, first = values[y], result[0, y // FOLD], y % FOLD * FOLD
        for column in range(columns):
            for x in range(FOLD):
                value = np.float32(line[column * FOLD + x]) - np.float32(offset)
                target[column, first + x] = value * np.float32(gain)
    return result


@kernel
def standardise(window: np.ndarray, result: np.ndarray) -> np.ndarray:
    """The folded window, scaled so that its middle, where the face is, has mean 0 and spread 1."""
    total = squares = np.int32(0)
    edge = SIZE // 6
    for y in range(edge, SIZE - edge):
        for x in range(edge, SIZE - edge):
            value = np.int32(window[y, x])
            total += value
            squares += value * value
    count = (SIZE - 2 * edge) ** 2
    mean = float(total / count)
    return fold(window, mean, 1 / np.sqrt(squares / count - mean * mean + CONTRAST_FLOOR**2), result)


@kernel
def side_of(placement: np.ndarray) -> float:
    """The longer side, in picture pixels, of the face box that a window was placed round."""
    return 2 * np.hypot(placement[0, 0], placement[1, 0]) / MARGIN
