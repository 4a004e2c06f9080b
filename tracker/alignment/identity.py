"""Who a face is, as a vector: one run of one network."""

import numpy as np

from tracker.alignment.models import Models
from tracker.geometry.picture import Picture
from tracker.geometry.window import cut, placement_around

# From a face window to one with more of the forehead and less of the chin.
HEAD_WINDOW = np.array([[0.96, 0, 0], [0, 0.96, -0.12], [0, 0, 1]])


def embedding(models: Models, picture: Picture, shape: np.ndarray) -> np.ndarray:
    """Its length, up to about 1, says how much of the person the picture shows."""
    return models.identity_net(cut(picture, placement_around(shape) @ HEAD_WINDOW))[0][0].copy()
