"""The grey level of each pixel of a puppet."""

from typing import NamedTuple

import numpy as np

from tracker.geometry.kernel import kernel
from tracker.training.puppets.rig import LEFT_BALL, MOUTH, SCALP, SOCKETS, TEETH

F32 = np.float32
# What is known at each pixel: where it is in the photo and in ICT's frame, how the light falls on
# it, how much of it is hair or lid that the photo did not show, and where it is on the head as that now is.
PHOTO, FLAT, LIGHT, HAIR, LID, LOCAL, LAYERS = 0, 2, 5, 6, 7, 8, 11
PUPIL_DEPTH = 10.3  # mm from the eye's centre to where its pupil seems to be


class Colouring(NamedTuple):
    """Grey levels, and sizes in mm."""

    lid: float
    mouth: float
    teeth: float
    white: float
    iris: float  # share of the white
    iris_radius: float
    pupil_radius: float
    glint: float
    glint_x: float
    glint_y: float
    glint_size: float


@kernel
def _step(value: float) -> float:
    return min(max(0.5 + value, 0.0), 1.0)


@kernel
def _eye(offset: np.ndarray, gaze: np.ndarray, view: np.ndarray, colours: Colouring) -> float:
    """`offset` is from the pupil, and `view` the line of sight; all are in the head's axes."""
    facing = min(view[0] * gaze[0] + view[1] * gaze[1] + view[2] * gaze[2], -0.2)
    along = (offset[0] * gaze[0] + offset[1] * gaze[1] + offset[2] * gaze[2]) / facing
    x, y, z = offset[0] - along * view[0], offset[1] - along * view[1], offset[2] - along * view[2]
    radius = np.sqrt(x * x + y * y + z * z)
    rim = 1 - 0.55 * _step((radius - colours.iris_radius + 0.9) * 0.7)
    iris = colours.iris * rim * (1 + 0.06 * y) * max(_step((radius - colours.pupil_radius) * 1.2), 0.15)
    outside = _step((radius - colours.iris_radius) * 0.9)
    glint = np.exp(-((x - colours.glint_x) ** 2 + (y - colours.glint_y) ** 2) / colours.glint_size)
    return colours.white * (iris + outside * (1 - iris)) + colours.glint * glint


@kernel
def shaded(
    layers: np.ndarray,
    part: np.ndarray,
    skin: np.ndarray,
    hair: np.ndarray,
    pupils: np.ndarray,
    gaze: np.ndarray,
    view: np.ndarray,
    colours: Colouring,
    painted: bool,
) -> np.ndarray:
    """`skin` and `hair` are given for each pixel. Unless `painted`, eyes and teeth are the photo's."""
    result, offset = np.zeros(part.shape, F32), np.empty(3)
    for y in range(part.shape[0]):
        for x in range(part.shape[1]):
            kind, value = part[y, x], 1.0 * skin[y, x]
            if kind < 0:
                continue
            if kind <= SCALP:
                value += layers[LID, y, x] * (colours.lid - value)
                value += _step(layers[HAIR, y, x] + (hair[y, x] % 16 - 8) / 12) * (hair[y, x] - value)
            elif painted and kind == MOUTH:
                value = colours.mouth * min(max((-80 - layers[FLAT + 2, y, x]) / 22, 0.35), 1.3)
            elif painted and kind == TEETH:
                value = colours.teeth * min(max((-80 - layers[FLAT + 2, y, x]) / 24, 0.2), 1.0)
            elif painted and kind == SOCKETS:
                value = 0.6 * colours.white
            elif painted:
                for axis in range(3):
                    offset[axis] = layers[LOCAL + axis, y, x] - pupils[int(kind == LEFT_BALL), axis]
                corner = (abs(layers[FLAT, y, x]) - 32) / 15
                value = _eye(offset, gaze, view, colours) * (1 - 0.4 * corner * corner)
            result[y, x] = value * layers[LIGHT, y, x]
    return result
