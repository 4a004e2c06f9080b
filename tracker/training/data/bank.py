"""A bank of real faces, upright and at one size, with whatever is known of each. NaN is unknown."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np

from tracker.analysis.blendshapes import MEASURED
from tracker.geometry.picture import grey
from tracker.geometry.window import placement_around, to_window

VIEW = 1.6  # a stored picture shows this many window units either side of its centre
SIDE = 288  # pixels
# By how much people who mark a clear face miss each other, in window units: jaw, brows, nose, eyes, mouth.
USUAL_DOUBTS = np.repeat([0.04, 0.028, 0.017, 0.012, 0.016], [17, 10, 9, 12, 20])
Pictured = tuple[np.ndarray, np.ndarray]  # a grey picture, and a shape in it


class Bank(NamedTuple):
    """One face, or many stacked. Points are in window units, and directions in the window's axes."""

    picture: np.ndarray  # (SIDE, SIDE) uint8
    shape: np.ndarray  # (68, 2); unknown for a face that the labeller could not fit
    doubts: np.ndarray = USUAL_DOUBTS  # (68,): how far people's labels are expected to lie from those points
    irises: np.ndarray = np.full((2, 2), np.nan)  # right, left
    rotation: np.ndarray = np.full((3, 3), np.nan)
    blendshapes: np.ndarray = np.full(MEASURED, np.nan)
    gaze: np.ndarray = np.full(3, np.nan)
    sharpness: np.ndarray = np.array(np.nan)
    photo: np.ndarray = np.array(-1.0)  # its number among the open photos

    def take(self, rows: np.ndarray | int | slice) -> Bank:
        return Bank(*(column[rows] for column in self))

    def each(self) -> Iterable[Bank]:
        return map(self.take, range(len(self.picture)))


def stacked(faces: Iterable[Bank]) -> Bank:
    return Bank(*map(np.stack, zip(*faces, strict=True)))


def face_of(picture: np.ndarray, shape: np.ndarray) -> Bank:
    """One whose points alone are known."""
    placement = placement_around(shape)
    return Bank(upright(grey(picture), placement, SIDE), to_window(shape, placement))


def pictured(faces: Any) -> list[Pictured]:
    """A bank's faces, or samples, with their points in their pictures' pixels."""
    shapes = to_pixels(faces.shape.astype(float), faces.picture.shape[1])
    return list(zip(faces.picture, shapes, strict=True))


def sharpness_of(picture: np.ndarray) -> float:
    """The fine detail in a stored picture's face, as a share of its contrast."""
    face = picture[SIDE // 3 : -SIDE // 3, SIDE // 3 : -SIDE // 3].astype(np.float32)
    return float((face - cv2.GaussianBlur(face, (0, 0), 1.2)).std() / (face.std() + 10))


def stored_placement(side: int = SIDE) -> np.ndarray:
    """(3, 3): from window units to a stored picture's pixels."""
    gain, middle = side / 2 / VIEW, (side - 1) / 2
    return np.array([[gain, 0, middle], [0, gain, middle], [0, 0, 1]])


def to_pixels(points: np.ndarray, side: int = SIDE) -> np.ndarray:
    return (points / VIEW + 1) * side / 2 - 0.5


def from_pixels(points: np.ndarray, side: int = SIDE) -> np.ndarray:
    return ((points + 0.5) * 2 / side - 1) * VIEW


def upright(picture: np.ndarray, placement: np.ndarray, side: int) -> np.ndarray:
    """A window and its surroundings, `VIEW` windows wide."""
    matrix = placement @ [[2 * VIEW / side, 0, 0], [0, 2 * VIEW / side, 0], [0, 0, 1]]
    matrix[:, 2] -= matrix[:, :2].sum(1) * (side - 1) / 2
    if (scale := 1 / np.hypot(*matrix[:, 0])) < 0.8:
        picture = cv2.resize(picture, None, None, scale, scale, cv2.INTER_AREA)
        matrix = matrix * scale + [0, 0, (scale - 1) / 2]
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC
    return cv2.warpAffine(picture, matrix, (side, side), None, flags, cv2.BORDER_REPLICATE)
