"""LC-AAM as published: from two eye centres, with neighbours by HOG and no locator network."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tracker.alignment import lcaam
from tracker.alignment.evaluator import describe_fit
from tracker.alignment.gallery import Gallery
from tracker.alignment.index import NeighbourIndex
from tracker.alignment.prior import padded, similarity_modes
from tracker.geometry.mesh import Mesh
from tracker.geometry.picture import Picture
from tracker.geometry.shapes import eye_centres, similarity
from tracker.geometry.window import cut, to_picture

EYES = np.array([[-0.3, -0.35], [0.3, -0.35]])  # where the eye centres go, in window units
REACH = 4  # pixels; coarser than after a locator, because the start is further off
CELLS, BINS = 7, 9  # of the HOG descriptor
GLOBAL_SHARE = 0.15  # of the covariance of all shapes, added to the neighbours'
FLOOR = 0.004  # window units by which any point may stray
RIGID = 0.5  # spread along each orthonormal similarity mode: free, in effect
WEIGHT, NOISE = 0.3, 0.5
ROUNDS, STEPS = 3, 8  # neighbours are found anew each round, from the fitted eyes


def eye_placement(eyes: np.ndarray) -> np.ndarray:
    return similarity(EYES, eyes)


def hog(window: np.ndarray) -> np.ndarray:
    """Histograms of oriented gradients over the middle of a window."""
    face = cv2.GaussianBlur(window[14:91, 10:87].astype(np.float32), (0, 0), 1)
    strength, angle = cv2.cartToPolar(cv2.Sobel(face, -1, 1, 0), cv2.Sobel(face, -1, 0, 1))
    offset = (
        angle[..., None] * np.float32(BINS / np.pi) - np.arange(BINS, dtype=np.float32) + BINS / 2
    ) % BINS
    votes = strength[..., None] * np.maximum(1 - np.abs(offset - BINS / 2), 0)
    cells = votes.reshape(CELLS, 11, CELLS, 11, BINS).sum((1, 3))
    total = cells.sum(2, keepdims=True)
    return np.sqrt(cells / (total + 0.5 * total.mean() + 1)).ravel()


@dataclass(frozen=True)
class PublishedAligner:
    mesh: Mesh
    gallery: Gallery
    shapes: np.ndarray  # (N, 68, 2), of the gallery's faces in their windows
    keys: np.ndarray  # (N, width): their descriptors times the projection
    projection: np.ndarray
    neighbours: int = 20  # K; 0 makes it one global AAM
    describe: Callable[[np.ndarray], np.ndarray] = hog

    @cached_property
    def _index(self) -> NeighbourIndex:
        return NeighbourIndex(self.keys)

    @cached_property
    def _covariance(self) -> np.ndarray:
        return np.cov(self.shapes.reshape(len(self.shapes), -1).T)

    def fit(self, picture: Picture, eyes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The shape in picture pixels, and the features for its evaluator."""
        for _ in range(ROUNDS):
            placement = eye_placement(eyes)
            window = cut(picture, placement)
            if self.neighbours:
                rows = self._index.nearest(self.describe(window) @ self.projection, self.neighbours)[0]
                bases, shapes = self.gallery.appearances(rows), self.shapes[rows]
                covariance = np.cov(shapes.reshape(len(rows), -1).T) + GLOBAL_SHARE * self._covariance
            else:
                bases, shapes, covariance = (self.gallery.components(20), self.shapes, self._covariance)
            start = shapes.mean(0)
            rigid = RIGID * similarity_modes(start)
            precision = np.linalg.inv(covariance + rigid.T @ rigid + FLOOR**2 * np.eye(len(covariance)))
            points, misfit = lcaam.fit(
                lcaam.contrast(window, REACH), start, padded(precision), bases, lcaam.ALL_VISIBLE, *self.mesh,
                WEIGHT, NOISE, STEPS, True,
            )  # fmt: skip
            shape = to_picture(points, placement)
            eyes = eye_centres(shape)
        located = np.column_stack([start, np.zeros(len(start), np.float32)])
        return shape, describe_fit(located, points, misfit, lcaam.ALL_VISIBLE, 0.0, 0.0, 0.0)
