"""From a tracked face to what an avatar should do, whatever the protocol.

All channels (the head's angles, the eyes' turns and the blendshapes) pass through the same steps:
less the neutral face, smoothed, faded while unseen, and mirrored on request.
"""

import re
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from math import radians

import numpy as np
from scipy.spatial.transform import Rotation

from tracker.output.performer import Performer
from tracker.output.sink import Sink
from tracker.output.udp import UdpTarget
from tracker.results import BLENDSHAPES, Face, FrameResult, HeadAngles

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

    def take(self) -> None:
        self._samples, self._to_capture = [], CAPTURE

    def removed_from(self, channels: np.ndarray, elapsed: float) -> np.ndarray:
        if np.isnan(channels[HEAD]).any():
            return channels
        if self._to_capture > 0:
            self._learn(channels, elapsed)
        moved = channels - self._rest
        moved[SHAPES] = np.maximum(moved[SHAPES] / (1 - self._rest[SHAPES]), 0)  # so a blink still shuts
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


class Steadier:
    """Smooths what is seen, and eases the rest to zero and back."""

    def __init__(self) -> None:
        self._value, self._weight = np.zeros(CHANNELS), np.zeros(CHANNELS)
        self._unseen_for = np.zeros(CHANNELS)  # seconds

    def step(self, channels: np.ndarray, elapsed: float) -> np.ndarray:
        seen = ~np.isnan(channels)
        change = np.where(seen, channels - self._value, 0)
        self._value += change * np.minimum(LEAST_GAIN + (1 - LEAST_GAIN) * np.abs(change) / _BRISK, 1)
        self._unseen_for = np.where(seen, 0, self._unseen_for + elapsed)
        rate = np.where(seen, 1 / FADE_IN, (self._unseen_for > HOLD) / -FADE_OUT)
        self._weight = weight = np.clip(self._weight + rate * elapsed, 0, 1)
        return self._value * weight**2 * (3 - 2 * weight)


class AvatarSender(Sink):
    """Sends a pose on every frame, at rest when nobody is there. A protocol gives the packets."""

    def __init__(self, target: UdpTarget, mirror: bool, neutral: bool) -> None:
        """With `neutral`, the first second of face is taken as the neutral one."""
        self._target, self._mirror = target, mirror
        self._performer, self._neutral, self._steadier = Performer(), Neutral(neutral), Steadier()
        self._time: float | None = None

    @abstractmethod
    def packets(self, pose: AvatarPose, time: float) -> Iterable[bytes]: ...

    def take_neutral(self) -> None:
        """Take the pose and face of the coming second as the neutral ones."""
        self._neutral.take()

    def write(self, result: FrameResult) -> None:
        elapsed = 0 if self._time is None else max(result.timestamp - self._time, 0)
        self._time, face = result.timestamp, self._performer.pick(result)
        channels = self._neutral.removed_from(_channels(face), elapsed)
        for packet in self.packets(_pose(self._steadier.step(channels, elapsed), self._mirror), self._time):
            self._target.send(packet)

    def close(self) -> None:
        self._target.close()


def _rotation(angles: Iterable[float]) -> Rotation:
    pitch, yaw, roll = angles
    return Rotation.from_euler("YXZ", (yaw, pitch, roll))


def _channels(face: Face | None) -> np.ndarray:
    if face is None:
        return np.full(CHANNELS, np.nan)
    shapes = face.values[Face.blendshapes.at]
    eyes = (shapes[_WITH] - shapes[_AGAINST]) * FULL_LOOK
    eyes = np.where(np.isnan(eyes), eyes[_OTHER_EYE], eyes)  # a shut or hidden eye goes with its fellow
    return np.concatenate((face.head_angles, eyes, shapes))


def _pose(channels: np.ndarray, mirror: bool) -> AvatarPose:
    head, eyes, shapes = channels[HEAD], channels[EYES], channels[SHAPES]
    if mirror:
        head, eyes, shapes = head * (1, -1, -1), eyes[_OTHER_EYE] * (1, -1, 1, -1), shapes[_OTHER_SIDE]
    shapes[_WITH], shapes[_AGAINST] = eyes / FULL_LOOK, -eyes / FULL_LOOK
    left, right = (HeadAngles(pitch, yaw, 0.0) for pitch, yaw in eyes.reshape(2, 2).tolist())
    named = dict(zip(BLENDSHAPES, np.clip(shapes, 0, 1).tolist(), strict=True))
    return AvatarPose(HeadAngles(*head.tolist()), left, right, named)
