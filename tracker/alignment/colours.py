"""The colours of a face's parts, which tell people apart for as long as the light and the camera stay."""

import numpy as np

from tracker.geometry.picture import Picture, colours_at
from tracker.geometry.shapes import POINTS

COLOURS = 9  # numbers
_ALONG = np.linspace(0.25, 0.75, 4)[:, None, None]
_BRIGHTNESS = np.array([0.114, 0.587, 0.299])


def _places(shape: np.ndarray) -> np.ndarray:
    """Sixteen in each of the skin, the hair, the lips and the brows."""
    cheeks = shape[[2, 14, 27, 28]] + _ALONG * (shape[[31, 35, 30, 30]] - shape[[2, 14, 27, 28]])
    brows, up = shape[[18, 20, 23, 25]], shape[27] - shape[8]
    hair = brows + (0.5 + 0.5 * _ALONG) * up
    lips = shape[[50, 52, 56, 58]] + 0.8 * _ALONG * (shape[[61, 63, 65, 67]] - shape[[50, 52, 56, 58]])
    return np.stack([cheeks, hair, lips, brows + _ALONG * (shape[[19, 21, 22, 24]] - brows)])


_WEIGHTS = _places(np.eye(POINTS)).reshape(-1, POINTS)  # they are linear in the points


def colours_of(picture: Picture, shape: np.ndarray) -> np.ndarray:
    """The skin's tint, and the tint and brightness of hair and lips, and the brows' brightness, against it.

    All are logs of ratios, so exposure cancels. A grey picture has no tints, and gives the rest.
    """
    ordered = np.sort(colours_at(picture, _WEIGHTS @ shape).reshape(4, -1, 3), 1)
    parts = (ordered[:, 7] + ordered[:, 8]) / 2 + 12  # medians, raised so that black has no tint
    levels, tints = np.log(parts @ _BRIGHTNESS), np.log(parts[:3, ::2] / parts[:3, 1:2])
    tints[1:] -= tints[0]
    return np.append(tints, levels[1:] - levels[0])
