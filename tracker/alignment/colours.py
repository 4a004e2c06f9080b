"""The colours of a face's parts, which tell people apart for as long as the light and the camera stay."""

import numpy as np

from tracker.geometry.picture import Picture, colours_at

COLOURS = 9  # numbers
_ALONG = np.linspace(0.25, 0.75, 4)[:, None, None]
_BRIGHTNESS = np.array([0.114, 0.587, 0.299])


def colours_of(picture: Picture, shape: np.ndarray) -> np.ndarray:
    """The skin's tint, and the tint and brightness of hair and lips, and the brows' brightness, against it.

    All are logs of ratios, so exposure cancels. A grey picture has no tints, and gives the rest.
    """
    cheeks = shape[[2, 14, 27, 28]] + _ALONG * (shape[[31, 35, 30, 30]] - shape[[2, 14, 27, 28]])
    brows, up = shape[[18, 20, 23, 25]], shape[27] - shape[8]
    hair = brows + (0.5 + 0.5 * _ALONG) * up
    lips = shape[[50, 52, 56, 58]] + 0.8 * _ALONG * (shape[[61, 63, 65, 67]] - shape[[50, 52, 56, 58]])
    places = np.stack([cheeks, hair, lips, brows + _ALONG * (shape[[19, 21, 22, 24]] - brows)])
    parts = np.median(colours_at(picture, places.reshape(4, -1, 2)), 1) + 12  # so that black has no tint
    levels = np.log(parts @ _BRIGHTNESS)
    tints = np.log(parts[:3, ::2] / parts[:3, 1:2])
    return np.concatenate([tints[0], tints[1] - tints[0], tints[2] - tints[0], levels[1:] - levels[0]])
