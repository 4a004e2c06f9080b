"""Each eye alone, from the picture at its full resolution: the iris, the gaze and the lids."""

import numpy as np

from tracker.alignment.network import BoundNetwork
from tracker.geometry.kernel import kernel
from tracker.geometry.picture import Picture, resampled
from tracker.geometry.window import CONTRAST_FLOOR

EYE_SIZE = WIDTH, HEIGHT = 48, 32  # pixels of an eye's crop
EYE_STEP = 0.0117  # face-window units for each of those pixels: about 1 mm
EYE_FOLD = 2
# What the network gives for a right eye. Places are from the crop's centre, in units of EYE_UNIT pixels.
IRIS, GAZE, GAP, LIDS, EYE_OUTPUTS = slice(0, 2), slice(2, 5), 5, slice(6, 9), 9  # LIDS: blink, squint, wide
EYE_UNIT = 8.0


@kernel
def _fold(
    crop: np.ndarray, side: int, facing: np.ndarray, folded: np.ndarray, directions: np.ndarray
) -> None:
    """Set one of the network's two inputs. The left eye goes in as its mirror image."""
    total = squares = 0
    for value in crop.ravel():
        total, squares = total + int(value), squares + int(value) ** 2
    mean = total / crop.size
    gain = 1 / np.sqrt(squares / crop.size - mean * mean + CONTRAST_FLOOR**2)
    for y in range(HEIGHT):
        for x in range(WIDTH):
            value = crop[y, WIDTH - 1 - x if side else x]
            folded[side, y >> 1, x >> 1, (y & 1) * EYE_FOLD + (x & 1)] = (value - mean) * gain
    directions[side, 0], directions[side, 1], directions[side, 2] = (
        (1 - 2 * side) * facing[0],
        facing[1],
        facing[2],
    )


@kernel
def _in_picture(outputs: np.ndarray, placement: np.ndarray, step: float, x: float, y: float) -> np.ndarray:
    result, a, b = outputs.copy(), placement[0, 0], placement[1, 0]
    size, unit = np.sqrt(a * a + b * b), step * EYE_UNIT
    for side in range(2):
        row, sign = result[side], 1 - 2 * side
        across, down = sign * row[0] * unit + x, row[1] * unit + y
        row[0], row[1] = a * across - b * down, b * across + a * down
        across, down = sign * row[2] / size, row[3] / size
        row[2], row[3], row[GAP] = a * across - b * down, b * across + a * down, row[GAP] * unit * size
    return result


def read_eyes(
    network: BoundNetwork,
    picture: Picture,
    placement: np.ndarray,
    points: np.ndarray,
    facing: np.ndarray,
    view: tuple[float, float, float] = (1.0, 0.0, 0.0),
) -> np.ndarray:
    """(2, EYE_OUTPUTS), the right eye first. Irises are in pixels from between the corners, gaps in pixels,
    and gazes in the picture's axes.

    `points` are in the window, and `facing` starts with where the head points in it.
    `view` scales and shifts the crops, for another opinion.
    """
    step, x, y = EYE_STEP * view[0], view[1], view[2]
    for side, first in enumerate((36, 42)):
        left = (points.item(first, 0) + points.item(first + 3, 0) - WIDTH * step) / 2 + x
        top = (points.item(first, 1) + points.item(first + 3, 1) - HEIGHT * step) / 2 + y
        _fold(resampled(picture, placement, (left, top), step, EYE_SIZE), side, facing, *network.inputs)
    return _in_picture(network.run()[0], placement, step, x, y)
