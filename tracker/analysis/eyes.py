"""Each eye alone, from the picture at its full resolution: the iris, the gaze and the lids."""

from typing import NamedTuple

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
SAME_EYES = 0.2  # brightness spreads, in any 4 × 4 pixels
_NO_BLOCKS = np.zeros((2, HEIGHT // 4, WIDTH // 4), np.float32)


class Eyes(NamedTuple):
    """The network's latest run."""

    blocks: np.ndarray  # what it saw, coarsely
    outputs: np.ndarray


@kernel
def _fold(
    crops: tuple[np.ndarray, np.ndarray],
    facing: np.ndarray,
    folded: np.ndarray,
    directions: np.ndarray,
    old: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Set the network's inputs. The left eye goes in as its mirror image.

    Returns the means of blocks of pixels, and how far the most changed is from the `old` ones.
    """
    blocks, change = np.zeros(_NO_BLOCKS.shape, np.float32), 0.0
    for side in range(2):
        crop, total, squares = crops[side], 0, 0
        for value in crop.ravel():
            total, squares = total + int(value), squares + int(value) ** 2
        mean = total / crop.size
        gain = 1 / np.sqrt(squares / crop.size - mean * mean + CONTRAST_FLOOR**2)
        for y in range(HEIGHT):
            for x in range(WIDTH):
                value = (crop[y, WIDTH - 1 - x if side else x] - mean) * gain
                folded[side, y >> 1, x >> 1, (y & 1) * EYE_FOLD + (x & 1)] = value
                blocks[side, y >> 2, x >> 2] += value / 16
        for axis in range(3):
            directions[side, axis] = -facing[axis] if side and not axis else facing[axis]
        for y in range(1, HEIGHT // 4 - 1):
            for x in range(2, WIDTH // 4 - 2):
                change = max(change, abs(blocks[side, y, x] - old[side, y, x]))
    return blocks, change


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
    last: Eyes | None = None,
) -> tuple[np.ndarray, Eyes]:
    """(2, EYE_OUTPUTS), the right eye first. Irises are in pixels from between the corners, gaps in pixels,
    and gazes in the picture's axes.

    `points` are in the window, and `facing` starts with where the head points in it.
    `view` scales and shifts the crops, for another opinion. The `last` run serves if they look the same.
    """
    step, x, y = EYE_STEP * view[0], view[1], view[2]

    def crop(first: int) -> np.ndarray:
        left = (points.item(first, 0) + points.item(first + 3, 0) - WIDTH * step) / 2 + x
        top = (points.item(first, 1) + points.item(first + 3, 1) - HEIGHT * step) / 2 + y
        return resampled(picture, placement, (left, top), step, EYE_SIZE)

    folded, directions = network.inputs
    blocks, change = _fold(
        (crop(36), crop(42)), facing, folded, directions, last.blocks if last else _NO_BLOCKS
    )
    if last is None or change > SAME_EYES:
        last = Eyes(blocks, network.run()[0].copy())
    return _in_picture(last.outputs, placement, step, x, y), last
