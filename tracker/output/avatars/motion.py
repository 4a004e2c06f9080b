"""From a tracked face to what an avatar should do, whatever the protocol.

All channels (the head's angles, the eyes' turns and the blendshapes) pass through the same steps:
less the neutral face, stretched to the range, smoothed, faded while unseen, and mirrored on request.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import radians

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from tracker.analysis.calibration import Calibration
from tracker.geometry.kernel import kernel
from tracker.results import BLENDSHAPES, Face, HeadAngles

FULL_LOOK = radians(33)  # the eye's turn at an eyeLook blendshape of 1
CAPTURE = 1.0  # seconds of face whose median is the neutral one, so that a blink does not count
FEWEST_SAMPLES = 10  # in that median, however long the first frames take
MOST_AT_REST = 0.5  # of a blendshape; a grimace while capturing must leave it room to move
LEAST_GAIN = 0.55  # of a small change let through at once: a lag of 0.82 frames at most
HOLD = 0.4  # seconds that an unseen value stays as it was, which outlasts a blink
FADE_OUT, FADE_IN = 0.6, 0.15  # seconds, to rest and back

HEAD, EYES, SHAPES = slice(0, 3), slice(3, 7), slice(7, 7 + len(BLENDSHAPES))
CHANNELS = SHAPES.stop
# A change this large in one frame is movement, not noise, and passes whole: radians, radians, 0 to 1.
_BRISK = np.repeat([radians(2), radians(6), 0.15], [3, 4, len(BLENDSHAPES)])
# The blendshapes of each eye's pitch and yaw, left eye first: down and to the person's right, then back.
_WITH = [BLENDSHAPES.index(f"eyeLook{way}") for way in ("DownLeft", "InLeft", "DownRight", "OutRight")]
_AGAINST = [BLENDSHAPES.index(f"eyeLook{way}") for way in ("UpLeft", "OutLeft", "UpRight", "InRight")]
_HIDDEN = -1e9
_OTHER_EYE = [2, 3, 0, 1]
_OTHER_SIDE = [
    BLENDSHAPES.index(re.sub("Left|Right", lambda side: "Left" if side[0] == "Right" else "Right", name))
    for name in BLENDSHAPES
]


@dataclass(frozen=True)
class AvatarPose:
    """Never NaN. Left and right are the avatar's own; angles are radians with the signs of `HeadAngles`."""

    head: HeadAngles
    left_eye: HeadAngles  # in the head; the roll is 0
    right_eye: HeadAngles
    shapes: dict[str, float]  # ARKit's 52


class Neutral:
    """The pose and face that leave the avatar at rest."""

    def __init__(self, capture: bool) -> None:
        self._rest, self._unturn = np.zeros(CHANNELS), Rotation.identity()
        self._samples: list[np.ndarray] = []
        self._to_capture = CAPTURE * capture  # seconds
        self._was_asked = False

    def take(self) -> None:
        self._samples, self._to_capture, self._was_asked = [], CAPTURE, True

    def removed_from(self, channels: np.ndarray, elapsed: float, calibrated: bool) -> np.ndarray:
        """A calibration's rest stands, unless the user has asked for another."""
        if np.isnan(channels[HEAD]).any():
            return channels
        if self._to_capture > 0:
            self._learn(channels, elapsed)
        moved = channels - self._rest
        rest = 0 if calibrated and not self._was_asked else self._rest[SHAPES]
        moved[SHAPES] = np.maximum((channels[SHAPES] - rest) / (1 - rest), 0)  # so a blink still shuts
        # A rotation, not a difference of angles: seen from a low camera, a pure turn also rolls.
        moved[HEAD] = (self._unturn * _rotation(channels[HEAD])).as_euler("YXZ")[[1, 0, 2]]
        return moved

    def _learn(self, channels: np.ndarray, elapsed: float) -> None:
        self._to_capture -= min(elapsed, CAPTURE / FEWEST_SAMPLES)
        self._samples.append(channels)
        samples = np.array(self._samples)
        seen = (~np.isnan(samples)).sum(0)
        # The median of what was seen, since NaN sorts last; numpy.nanmedian takes a millisecond.
        self._rest = np.nan_to_num(np.sort(samples, 0)[(seen - 1) // 2, range(CHANNELS)])
        self._rest[SHAPES] = np.minimum(self._rest[SHAPES], MOST_AT_REST)
        self._unturn = _rotation(self._rest[HEAD]).inv()


@kernel
def _follow(
    channels: np.ndarray, elapsed: np.ndarray, least: float, state: np.ndarray, states: np.ndarray
) -> None:
    for row in range(len(channels)):
        for k in range(CHANNELS):
            value, weight, unseen_for = state[0, k], state[1, k], state[2, k] + elapsed[row]
            if channels[row, k] > _HIDDEN:
                change, unseen_for = channels[row, k] - value, 0.0
                value += change * min(least + (1 - least) * least / LEAST_GAIN * abs(change) / _BRISK[k], 1.0)
                weight = min(weight + elapsed[row] / FADE_IN, 1.0)
            elif unseen_for > HOLD:
                weight = max(weight - elapsed[row] / FADE_OUT, 0.0)
            state[0, k], state[1, k], state[2, k] = value, weight, unseen_for
            states[0, row, k], states[2, row, k] = value, unseen_for
            states[1, row, k] = weight * weight * (3 - 2 * weight)


class Steadier:
    """Smooths what is seen, and eases the rest to zero and back."""

    def __init__(self, smoothing: float = 1.0) -> None:
        self._state, self._smoothing = np.zeros((3, CHANNELS)), smoothing
        self.follow(np.empty((0, CHANNELS)), [], None)  # so that no frame waits for the kernel

    def follow(self, channels: np.ndarray, elapsed: ArrayLike, own: Calibration | None) -> np.ndarray:
        """(3, N, CHANNELS) for the next N frames: values, the weights that ease them, and seconds unseen."""
        lag = (1 / LEAST_GAIN - 1) * self._smoothing * (own.smoothing if own else 1)
        states = np.empty((3, *channels.shape))
        marked = np.fmax(channels, _HIDDEN, dtype=float, order="C")  # a kernel cannot test for NaN
        _follow(marked, np.array(elapsed, float), 1 / (1 + lag), self._state, states)
        return states


def _rotation(angles: Iterable[float]) -> Rotation:
    pitch, yaw, roll = angles
    return Rotation.from_euler("YXZ", (yaw, pitch, roll))


def channels_of(values: np.ndarray) -> np.ndarray:
    """(..., CHANNELS) from faces' values."""
    shapes = values[..., Face.blendshapes.at]
    eyes = (shapes[..., _WITH] - shapes[..., _AGAINST]) * FULL_LOOK
    eyes = np.where(np.isnan(eyes), eyes[..., _OTHER_EYE], eyes)  # a shut or hidden eye goes with its fellow
    return np.concatenate((values[..., Face.head_angles.at], eyes, shapes), -1)


def stretched(channels: np.ndarray, own: Calibration | None) -> np.ndarray:
    """So that a shape is full where the person's goes furthest."""
    return channels if own is None else channels / np.append(np.ones(SHAPES.start), own.range)


def pose_of(channels: np.ndarray, mirror: bool = False) -> AvatarPose:
    """From (CHANNELS,); or from (N, CHANNELS), with a list of N in place of each number."""
    head, eyes, shapes = channels[..., HEAD], channels[..., EYES], channels[..., SHAPES].copy()
    if mirror:
        head, eyes, shapes = (
            head * (1, -1, -1),
            eyes[..., _OTHER_EYE] * (1, -1, 1, -1),
            shapes[..., _OTHER_SIDE],
        )
    shapes[..., _WITH], shapes[..., _AGAINST] = eyes / FULL_LOOK, -eyes / FULL_LOOK
    turns, roll = eyes.T.tolist(), np.zeros(head.shape[:-1]).tolist()
    named = dict(zip(BLENDSHAPES, np.clip(shapes, 0, 1).T.tolist(), strict=True))
    left, right = (HeadAngles(turns[first], turns[first + 1], roll) for first in (0, 2))
    return AvatarPose(HeadAngles(*head.T.tolist()), left, right, named)
