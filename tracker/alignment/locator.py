"""The network's view of a face: where each point is, and how sure it is of that."""

from math import cos, sin
from typing import NamedTuple

import cv2
import numpy as np

from tracker.alignment.lcaam import ALL_VISIBLE
from tracker.alignment.network import Network, WindowNetwork
from tracker.alignment.read_out import ReadOut, read_out
from tracker.geometry.kernel import kernel
from tracker.geometry.picture import Picture
from tracker.geometry.shapes import MIRROR
from tracker.geometry.window import cut, placement_around, roll_of, to_picture, to_window


def changes(*rows: tuple[float, float, float, float]) -> list[np.ndarray]:
    """Changes to a window, each from (scale, turn in radians, x, y)."""
    return [
        np.array([[k * cos(turn), -k * sin(turn), x], [k * sin(turn), k * cos(turn), y], [0, 0, 1]])
        for k, turn, x, y in rows
    ]


# Further windows on a face seen for the first time. Closer views show more detail.
_VIEWS = changes((0.88, 0.05, 0.02, 0), (0.9, -0.06, 0, 0.03), (0.94, 0, -0.03, -0.03))
# Other places to start from: the detector takes a half-hidden or tilted face for a small, upright one.
OTHER_STARTS = changes((1.35, 0, 0, 0), (1.2, 0.5, 0, 0), (1.2, -0.5, 0, 0))
_FLIP = np.array([-1, 1, 1])


class Prediction(NamedTuple):
    placement: np.ndarray
    window: np.ndarray  # uint8
    located: np.ndarray  # (68, 3): x and y in window units, and the log of their spread
    presence: float  # log odds that the window holds a face
    visibility: np.ndarray = ALL_VISIBLE  # (68,) float32, from 0 to 1
    rotation: np.ndarray | None = None  # nearly the head's, from the line to the camera, if given
    scatter: float = 0.0  # how far the views that it is the mean of lie from it

    @property
    def shape(self) -> np.ndarray:
        return to_picture(self.located, self.placement)

    @property
    def spread(self) -> float:
        return sum(np.exp(self.located[:, 2]).tolist()) / len(self.located)

    def moved(self, located: np.ndarray, placement: np.ndarray, window: np.ndarray) -> Prediction:
        """As `_replace`, which is too slow for every frame."""
        return Prediction(placement, window, located, *self[3:])

    @property
    def next_placement(self) -> np.ndarray:
        return placement_around(self.shape)


class Locator:
    def __init__(self, network: Network) -> None:
        self._network = WindowNetwork(network)
        self._read_out = ReadOut(**network.arrays)

    def predict(self, picture: Picture, placement: np.ndarray) -> Prediction:
        return self.read(cut(picture, placement), placement)

    def read(self, window: np.ndarray, placement: np.ndarray) -> Prediction:
        seen, places, top = self._network(window)
        located, presence, visibility, readings = read_out(seen, places, top, *self._read_out)
        rotation = roll_of(placement) @ readings[:9].reshape(3, 3) if len(readings) else None
        return Prediction(placement, window, located, presence, visibility, rotation)

    def other_views(self, picture: Picture, prediction: Prediction) -> list[Prediction]:
        return [self.predict(picture, prediction.placement @ view) for view in _VIEWS]

    def mirrored(self, prediction: Prediction) -> Prediction:
        """A second opinion on a prediction, from its mirror image."""
        other = self.read(cv2.flip(prediction.window, 1), prediction.placement)
        located = other.located[MIRROR]
        located[:, 0] *= -1
        rotation = other.rotation
        if rotation is not None:
            roll = roll_of(other.placement)
            rotation = (roll * _FLIP) @ roll.T @ rotation * _FLIP
        visibility = other.visibility[MIRROR]
        return Prediction(other.placement, prediction.window, located, other.presence, visibility, rotation)


@kernel
def _mean_and_scatter(views: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, float]:
    count, mean, scatter = len(views), np.zeros(views.shape[1:], np.float32), 0.0
    for i in range(len(mean)):
        for k in range(count):
            for axis in range(3):
                mean[i, axis] += shares[k] * views[k, i, axis]
        squares = 0.0
        for k in range(count):
            squares += shares[k] * ((views[k, i, 0] - mean[i, 0]) ** 2 + (views[k, i, 1] - mean[i, 1]) ** 2)
        scatter += np.sqrt(squares * count / max(count - 1, 1))
    return mean, scatter / len(mean)


def consensus(predictions: list[Prediction], shares: list[float] | None = None) -> Prediction:
    """The mean of several views, in the first one's window."""
    first, shares = predictions[0], shares or [1 / len(predictions)] * len(predictions)
    views = np.array([prediction.located for prediction in predictions])
    for k, prediction in enumerate(predictions):
        if prediction.placement is not first.placement:
            views[k, :, :2] = to_window(prediction.shape, first.placement)
    mean, scatter = _mean_and_scatter(views, np.array(shares))
    presence = sum(share * prediction.presence for share, prediction in zip(shares, predictions, strict=True))
    # A network of an earlier pack gives no visibility, and only one gives a rotation.
    seen = [one.visibility for one in predictions if one.visibility.item(0) < 1] or [first.visibility]
    turns = [one.rotation for one in predictions if one.rotation is not None]
    visibility, rotation = sum(seen[1:], seen[0]) / len(seen), np.mean(turns, 0) if turns else None
    return Prediction(first.placement, first.window, mean, presence, visibility, rotation, scatter)
