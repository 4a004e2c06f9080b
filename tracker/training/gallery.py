"""Building a gallery from labelled faces."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
from scipy.linalg import eigh

from tracker.alignment.gallery import Gallery
from tracker.alignment.lcaam import contrast, warp
from tracker.geometry.mesh import Mesh
from tracker.geometry.shapes import mirrored
from tracker.geometry.window import cut, to_window
from tracker.training.augment import shut_eyes
from tracker.training.faces import LabelledFace

BASIS_SIZE = 96  # enough for edges and shading; far too few to show who a face is
KEY_WIDTH = 40
SHUT_EVERY = 6  # one face in this many is also stored with its eyes shut


def principal_axes(rows: np.ndarray, count: int) -> np.ndarray:
    """(count, width) directions of most energy, strongest first."""
    width = rows.shape[1]
    axes = eigh(rows.T @ rows, subset_by_index=(max(width - count, 0), width - 1))[1]
    return np.ascontiguousarray(axes.T[::-1], np.float32)


def gallery_views(
    faces: list[LabelledFace], place: Callable[[np.ndarray], np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Windows with their shapes: each face and its mirror image, and some with shut eyes."""
    pairs = [(face.picture, face.shape) for face in faces]
    for picture, shape in pairs + [shut_eyes(*pair, (0.95, 0.95)) for pair in pairs[::SHUT_EVERY]]:
        placement = place(shape)
        window, points = cut(picture, placement), to_window(shape, placement)
        yield window, points
        yield cv2.flip(window, 1), np.ascontiguousarray(mirrored(points), np.float32)


def build_gallery(
    views: list[tuple[np.ndarray, np.ndarray]],
    describe: Callable[[np.ndarray], np.ndarray],
    mesh: Mesh,
    reach: int,
) -> Gallery:
    appearances = np.stack([
        warp(contrast(window, reach), shape, mesh.corners, mesh.push)[0][0] * (mesh.area > 0)
        for window, shape in views
    ]).reshape(len(views), -1)  # fmt: skip
    descriptors = np.stack([describe(window) for window, _ in views])
    mean = descriptors.mean(0)
    projection = principal_axes(descriptors - mean, KEY_WIDTH).T
    basis = principal_axes(appearances, BASIS_SIZE)
    return Gallery(
        basis, appearances @ basis.T, (descriptors - mean) @ projection, mean, projection
    )
