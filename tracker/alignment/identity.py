"""Who a face is, as a unit vector."""

import cv2
import numpy as np

from tracker.alignment.network import Network
from tracker.geometry.picture import Picture
from tracker.geometry.window import cut, standardised

# From a face window to one that takes in hair and ears, which tell people apart at low resolution.
HEAD_WINDOW = np.array([[1.2, 0, 0], [0, 1.2, -0.25], [0, 0, 1]])


def embedding(network: Network, picture: Picture, placement: np.ndarray) -> np.ndarray:
    window = cut(picture, placement @ HEAD_WINDOW)
    vector = sum(network(standardised(view))[0][0] for view in (window, cv2.flip(window, 1)))
    return vector / np.linalg.norm(vector)
