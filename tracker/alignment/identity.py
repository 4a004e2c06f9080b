"""Who a face is, as a unit vector: a network's view of the head, beside a projection of the descriptor."""

import cv2
import numpy as np

from tracker.alignment.descriptor import descriptor_of
from tracker.alignment.models import Models
from tracker.alignment.read_out import dense
from tracker.geometry.picture import Picture
from tracker.geometry.window import cut, placement_around, to_window

# From a face window to one that takes in hair and ears, which tell people apart at low resolution.
HEAD_WINDOW = np.array([[1.2, 0, 0], [0, 1.2, -0.25], [0, 0, 1]])
# Of a cosine. The descriptor is better for photos of other days, and the network for turned or poor faces.
DESCRIPTOR_SHARE = 0.35


def embedding(models: Models, picture: Picture, shape: np.ndarray) -> np.ndarray:
    placement, network, stored = placement_around(shape), models.identity_net, models.descriptor
    head = cut(picture, placement @ HEAD_WINDOW)
    whole = _unit(network(head)[0][0], 1) + _unit(network(cv2.flip(head, 1))[0][0], 1)
    edges = descriptor_of(cut(picture, placement), to_window(shape, placement))
    local = dense(edges, stored["weights"], stored["terms"], -1e30)
    return np.concatenate([_unit(whole, 1 - DESCRIPTOR_SHARE), _unit(local, DESCRIPTOR_SHARE)])


def _unit(vector: np.ndarray, square: float) -> np.ndarray:
    return vector * (square / (float(vector @ vector) + 1e-12)) ** 0.5
