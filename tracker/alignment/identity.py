"""Who a face is, as a unit vector."""

import numpy as np

from tracker.alignment.network import WindowNetwork
from tracker.geometry.picture import Picture
from tracker.geometry.window import cut

# From a face window to one that takes in hair and ears, which tell people apart at low resolution.
HEAD_WINDOW = np.array([[1.2, 0, 0], [0, 1.2, -0.25], [0, 0, 1]])


def embedding(network: WindowNetwork, picture: Picture, placement: np.ndarray) -> np.ndarray:
    vector = network(cut(picture, placement @ HEAD_WINDOW))[0][0]
    return vector / np.linalg.norm(vector)
