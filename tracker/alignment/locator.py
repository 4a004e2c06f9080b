"""The network's view of a face: where each point is, and how sure it is of that."""

from math import cos, sin
from typing import NamedTuple

import cv2
import numpy as np

from tracker.alignment.network import Network, WindowNetwork
from tracker.alignment.read_out import ReadOut, read_out
from tracker.geometry.kernel import kernel
from tracker.geometry.picture import Picture
from tracker.geometry.shapes import MIRROR
from tracker.geometry.window import cut, placement_around, to_picture, to_window


def _changes(*rows: tuple[float, float, float, float]) -> list[np.ndarray]:
    """Changes to a window, each from (scale, turn in radians, x, y)."""
    return [
        np.array([[k * cos(turn), -k * sin(turn), x], [k * sin(turn), k * cos(turn), y], [0, 0, 1]])
        for k, turn, x, y in rows
    ]


# Further windows on a face seen for the first time. Closer views show more detail.
_VIEWS = _changes((0.88, 0.05, 0.02, 0), (0.9, -0.06, 0, 0.03), (0.94, 0, -0.03, -0.03))
# Other places to start from: the detector takes a half-hidden or tilted face for a small, upright one.
OTHER_STARTS = _changes((1.35, 0, 0, 0), (1.2, 0.5, 0, 0), (1.2, -0.5, 0, 0))


class Sighting(NamedTuple):
    placement: np.ndarray
    window: np.ndarray  # uint8
    located: np.ndarray  # (68, 3): x and y in window units, and the log of their spread
    presence: float  # log odds that the window holds a face
    scatter: float = 0.0  # how far the views that it is the mean of lie from it

    @property
    def shape(self) -> np.ndarray:
        return to_picture(self.located, self.placement)

    @property
    def spread(self) -> float:
        return float(np.exp(self.located[:, 2]).mean())

    @property
    def next_placement(self) -> np.ndarray:
        return placement_around(self.shape)


class Locator:
    def __init__(self, network: Network) -> None:
        self._network = WindowNetwork(network)
        self._read_out = ReadOut(**network.arrays) if network.arrays else None  # format 1 has none

    def look(self, picture: Picture, placement: np.ndarray) -> Sighting:
        return self.read(cut(picture, placement), placement)

    def read(self, window: np.ndarray, placement: np.ndarray) -> Sighting:
        outputs = self._network(window)
        if self._read_out is None:
            return Sighting(placement, window, outputs[0][0].copy(), outputs[1].item())
        seen, places, top = outputs
        return Sighting(placement, window, *read_out(seen, places, top, *self._read_out))

    def settle(self, picture: Picture, placement: np.ndarray, presence: float) -> Sighting | None:
        """From a rough window to a well-placed one; None if there is no face in it."""
        sighting = self.look(picture, placement)
        for least in (presence - 5, presence - 2):  # a badly placed face looks less like one
            if sighting.presence < least:
                return None
            sighting = self.look(picture, sighting.next_placement)
        return sighting if sighting.presence >= presence else None

    def other_views(self, picture: Picture, sighting: Sighting) -> list[Sighting]:
        return [self.look(picture, sighting.placement @ view) for view in _VIEWS]

    def mirrored(self, sighting: Sighting) -> Sighting:
        """A second opinion on a sighting, from its mirror image."""
        other = self.read(cv2.flip(sighting.window, 1), sighting.placement)
        located = other.located[MIRROR]
        located[:, 0] *= -1
        return Sighting(sighting.placement, sighting.window, located, other.presence)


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


def consensus(sightings: list[Sighting], shares: list[float] | None = None) -> Sighting:
    """The mean of several views, in the first one's window."""
    first, shares = sightings[0], shares or [1 / len(sightings)] * len(sightings)
    views = np.array([sighting.located for sighting in sightings])
    for k, sighting in enumerate(sightings):
        if sighting.placement is not first.placement:
            views[k, :, :2] = to_window(sighting.shape, first.placement)
    mean, scatter = _mean_and_scatter(views, np.array(shares))
    presence = sum(share * sighting.presence for share, sighting in zip(shares, sightings, strict=True))
    return Sighting(first.placement, first.window, mean, presence, scatter)
