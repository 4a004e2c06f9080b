"""Building a gallery from labelled faces."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
from scipy.linalg import eigh

from tracker.alignment import published
from tracker.alignment.gallery import Gallery
from tracker.alignment.lcaam import contrast, warp
from tracker.geometry.mesh import Mesh
from tracker.geometry.shapes import eye_centres, mirrored
from tracker.geometry.window import cut, to_window
from tracker.training.augment.lids import shut_eyes
from tracker.training.data.bank import Bank, pictured

BASIS_SIZE = 128  # enough for edges and shading; far too few to show who a face is
KEY_WIDTH = 40
SHUT_EVERY = 6  # one face in this many is also stored with its eyes shut

View = tuple[np.ndarray, np.ndarray]  # a window, and the shape in it


def principal_axes(rows: np.ndarray, count: int) -> np.ndarray:
    """(count, width) directions of most energy, strongest first."""
    width = rows.shape[1]
    axes = eigh(rows.T @ rows, subset_by_index=(max(width - count, 0), width - 1))[1]
    return np.ascontiguousarray(axes.T[::-1], np.float32)


def gallery_views(faces: Bank, place: Callable[[np.ndarray], np.ndarray]) -> Iterator[View]:
    """Windows with their shapes: each face and its mirror image, and some with shut eyes."""
    pairs = pictured(faces)
    for picture, shape in pairs + [shut_eyes(*pair, (0.95, 0.95)) for pair in pairs[::SHUT_EVERY]]:
        placement = place(shape)
        window, points = cut(picture, placement), to_window(shape, placement)
        yield window, points
        yield cv2.flip(window, 1), np.ascontiguousarray(mirrored(points), np.float32)


def build_gallery(views: list[View], mesh: Mesh, reach: int) -> Gallery:
    appearances = np.stack([
        warp(contrast(window, reach), shape, mesh.corners, mesh.push)[0][0] * (mesh.area > 0)
        for window, shape in views
    ]).reshape(len(views), -1)  # fmt: skip
    basis = principal_axes(appearances, BASIS_SIZE)
    return Gallery(basis, appearances @ basis.T)


def build_published(
    faces: Bank, mesh: Mesh, describe: Callable[[np.ndarray], np.ndarray] = published.hog
) -> published.PublishedAligner:
    views = list(gallery_views(faces, lambda shape: published.eye_placement(eye_centres(shape))))
    descriptors = np.stack([describe(window) for window, _ in views])
    projection = principal_axes(descriptors - descriptors.mean(0), KEY_WIDTH).T
    gallery, shapes = (build_gallery(views, mesh, published.REACH), np.stack([shape for _, shape in views]))
    return published.PublishedAligner(
        mesh, gallery, shapes, descriptors @ projection, projection, describe=describe
    )
