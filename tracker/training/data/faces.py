"""The shapes of a bank's faces, taken together."""

import numpy as np

from tracker.geometry.shapes import aligned, mirrored
from tracker.training.data.bank import Bank


def window_shapes(faces: Bank) -> np.ndarray:
    """(2N, 68, 2): every shape, then every mirror image."""
    return np.concatenate([faces.shape, mirrored(faces.shape)])


def mean_shape(faces: Bank) -> np.ndarray:
    return window_shapes(faces).mean(0)


def rarity(shapes: np.ndarray) -> np.ndarray:
    """Sampling weights that favour turned heads and strong expressions."""
    mean = shapes.mean(0)
    distance = np.array([np.linalg.norm(aligned(shape, mean) - mean) for shape in shapes])
    return np.clip(distance / np.median(distance), 0.8, 2.5) ** 1.3
