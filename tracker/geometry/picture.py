"""Pictures, and sampling a small part of one at a cost that does not grow with it."""

from collections.abc import Callable
from dataclasses import dataclass
from math import hypot

import cv2
import numpy as np

from tracker.geometry.kernel import kernel

SAME = np.eye(2, 3)
# Picture pixels across a cell from which it is averaged, and from which not all of them are read.
AVERAGED_FROM, SPARSE_FROM = 1.5, 3.5


@dataclass(frozen=True, slots=True)
class Luma:
    """A video frame's brightness as its decoder left it. Only what is sampled gets scaled and turned."""

    plane: np.ndarray
    gain: float  # a grey level is gain × a value − black
    black: float
    shape: tuple[int, int]  # height and width as a player shows it
    to_plane: np.ndarray  # 2 × 3, from the pixels that a player shows
    chroma: Callable[[], tuple[np.ndarray, np.ndarray]] | None = None  # the Cb and Cr planes, of any size


Picture = np.ndarray | Luma  # the array is uint8, BGR or grey


def grey(picture: np.ndarray) -> np.ndarray:
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)


def colours_at(picture: Picture, places: np.ndarray) -> np.ndarray:
    """(N, 3): BGR at the pixels nearest to these places."""
    if not isinstance(picture, Luma):
        values = _nearest(picture, places)
        return values if picture.ndim == 3 else np.repeat(values[..., None], 3, -1)
    places, plane = places @ picture.to_plane[:, :2].T + picture.to_plane[:, 2], picture.plane
    levels = picture.gain * _nearest(plane, places) - picture.black
    if picture.chroma is None:
        return np.repeat(levels[..., None], 3, -1).clip(0, 255)
    middle = 2.0 ** np.round(np.log2(128 / picture.gain))
    blue, red = (
        picture.gain * (_nearest(one, (places + 0.5) * one.shape[::-1] / plane.shape[::-1] - 0.5) - middle)
        for one in picture.chroma()
    )
    return np.stack([levels + 1.77 * blue, levels - 0.34 * blue - 0.71 * red, levels + 1.4 * red], -1).clip(
        0, 255
    )


def _nearest(picture: np.ndarray, places: np.ndarray) -> np.ndarray:
    x, y = np.minimum(np.maximum(places + 0.5, 0), (picture.shape[1] - 1, len(picture) - 1)).astype(int).T
    return picture[y, x].astype(float)


@kernel
def _pixel_map(outer: np.ndarray, inner: np.ndarray, step: float, left: float, top: float) -> np.ndarray:
    """`outer` after `inner` after a grid whose first point is (left, top)."""
    result = np.empty((2, 3))
    for axis in range(2):
        a, b, c = outer[axis, 0], outer[axis, 1], outer[axis, 2]
        x, y = a * inner[0, 0] + b * inner[1, 0], a * inner[0, 1] + b * inner[1, 1]
        result[axis, 0], result[axis, 1] = x * step, y * step
        result[axis, 2] = x * left + y * top + a * inner[0, 2] + b * inner[1, 2] + c
    return result


@kernel
def _crop_to(
    matrix: np.ndarray, width: int, height: int, columns: int, rows: int
) -> tuple[int, int, int, int]:
    """Left, right, top and bottom of what a warp reads of a picture. The warp is moved to start there."""
    ends = np.empty(4, np.int64)
    for axis, extent in enumerate((columns, rows)):
        across, down, start = matrix[axis, 0] * width, matrix[axis, 1] * height, matrix[axis, 2]
        low = min(max(int(start + min(across, 0) + min(down, 0)) - 1, 0), extent - 1)
        high = min(max(int(start + max(across, 0) + max(down, 0)) + 3, low + 1), extent)
        ends[2 * axis], ends[2 * axis + 1] = low, high
        matrix[axis, 2] -= low
    return ends[0], ends[1], ends[2], ends[3]


@kernel
def _grey_levels(colours: np.ndarray) -> np.ndarray:
    """As `grey`, to within a level. OpenCV takes twice as long over a face's worth of pixels."""
    result = np.empty(colours.shape[:2], np.uint8)
    source, target = colours.ravel(), result.ravel()
    for i in range(len(target)):
        blue, green, red = source[3 * i], source[3 * i + 1], source[3 * i + 2]
        target[i] = np.uint16(29 * blue + 150 * green + 77 * red + 128) >> 8
    return result


@kernel
def _means_of_four(values: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The mean of each 2 × 2 pixels. It lies between them, so the warp is moved by half a pixel."""
    result, upper = np.empty_like(values), values.ravel()
    lower, target = upper[values.shape[1] :], result.ravel()
    for i in range(len(lower) - 1):
        target[i] = np.uint32(np.uint32(upper[i]) + upper[i + 1] + lower[i] + lower[i + 1] + 2) >> 2
    for x in range(values.shape[1]):
        result[-1, x] = values[-1, x]
    for y in range(len(values)):
        result[y, -1] = values[y, -1]
    matrix[0, 2] -= 0.5
    matrix[1, 2] -= 0.5
    return result


def resampled(
    picture: Picture, placement: np.ndarray, corner: tuple[float, float], step: float, size: tuple[int, int]
) -> np.ndarray:
    """A uint8 grey picture of `size` square cells, `step` apart from `corner`.

    The 2 × 3 similarity `placement` takes those units to picture pixels. A cell that spans several
    pixels is the mean of four, against aliasing and noise.
    """
    source, outer = (picture.plane, picture.to_plane) if isinstance(picture, Luma) else (picture, SAME)
    span = step * hypot(placement.item(0), placement.item(3))
    if span < SPARSE_FROM:
        matrix = _pixel_map(outer, placement, step, corner[0] + step / 2, corner[1] + step / 2)
        left, right, top, bottom = _crop_to(matrix, *size, source.shape[1], source.shape[0])
        part = source[top:bottom, left:right].copy()
        if part.ndim == 3:
            part = _grey_levels(part)
        if span >= AVERAGED_FROM:
            part = _means_of_four(part, matrix)
        cells = _warped(part, matrix, size, cv2.INTER_LINEAR)
    else:
        matrix = _pixel_map(outer, placement, step / 2, corner[0] + step / 4, corner[1] + step / 4)
        cells = grey(_warped(source, matrix, (2 * size[0], 2 * size[1]), cv2.INTER_NEAREST))
        cells = cv2.resize(cells, size, interpolation=cv2.INTER_AREA)
    if isinstance(picture, Luma):
        return cv2.addWeighted(cells, picture.gain, cells, 0, -picture.black, dtype=cv2.CV_8U)
    return cells


def _warped(source: np.ndarray, matrix: np.ndarray, size: tuple[int, int], method: int) -> np.ndarray:
    return cv2.warpAffine(source, matrix, size, None, cv2.WARP_INVERSE_MAP | method, cv2.BORDER_REPLICATE)
