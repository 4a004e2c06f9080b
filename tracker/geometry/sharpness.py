"""How sharp a face window is in each direction, and blurs that make one window as unsharp as another."""

import cv2
import numpy as np

from tracker.geometry.kernel import kernel
from tracker.geometry.window import SIZE

_WAYS = np.array([1, SIZE + 1, SIZE, SIZE - 1])  # steps in a flat window: across, down, and the diagonals
EDGE = SIZE // 6  # pixels left out all round: background
FINE, COARSE = 2, 8  # pixels between those that are compared
REACH = 7  # pixels; of the longest blur


@kernel
def sharpness_of(window: np.ndarray) -> np.ndarray:
    """(4,): for each way, the log of the fine detail over all coarse detail. Noise raises it."""
    pixels, result, coarse = window.ravel(), np.ones(len(_WAYS), np.float32), 1.0
    for way in range(len(_WAYS)):
        for y in range(EDGE, SIZE - EDGE - COARSE, 2):
            first = y * SIZE + EDGE
            here, fine, far = pixels[first:], np.int32(0), np.int32(0)
            near, distant = pixels[first + FINE * _WAYS[way] :], pixels[first + COARSE * _WAYS[way] :]
            for x in range(SIZE - 2 * EDGE):
                fine += (np.int32(here[x]) - np.int32(near[x])) ** 2
                far += (np.int32(here[x]) - np.int32(distant[x])) ** 2
            result[way] += fine
            coarse += far
    for way in range(len(_WAYS)):
        result[way] = np.log(result[way] / coarse)
    return result


def _streak(length: float, width: float, angle: float) -> np.ndarray:
    x, y = np.meshgrid(*[np.arange(-REACH, REACH + 1)] * 2)
    place = (x + 1j * y) * np.exp(-1j * angle)
    weights = ((length + 1) / 2 - abs(place.real)).clip(0, 1) * ((width + 1) / 2 - abs(place.imag)).clip(0, 1)
    return (weights / weights.sum()).astype(np.float32)


# None; poor focus; and motion in each direction.
_STREAKS = [_streak(side, side, 0) for side in (1, 3, 5)]
_STREAKS += [_streak(length, 1, way * np.pi / 4) for length in (5, 8, 11, 15) for way in range(4)]
BLURS = range(len(_STREAKS))


def blurred(window: np.ndarray, blur: int) -> np.ndarray:
    return cv2.filter2D(window, -1, _STREAKS[blur]) if blur else window
