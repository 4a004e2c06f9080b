"""Training samples, real or drawn, with everything that is known of each. NaN is unknown."""

from typing import NamedTuple

import cv2
import numpy as np

from tracker.analysis.blendshapes import channels
from tracker.analysis.eyes import EYE_STEP
from tracker.geometry.shapes import LOWER, UPPER

SIDE = 176  # pixels of a sample's picture
EYE_PATCH = (72, 56)  # pixels round an eye, a fifth finer than its crop
EYE_PATCH_STEP = EYE_STEP / 1.2
_LID_SHAPES = [
    channels(*(f"eye{name}{side}" for name in ("Blink", "Squint", "Wide"))) for side in ("Right", "Left")
]


class Sample(NamedTuple):
    """Points are in window units, and directions in the window's axes."""

    picture: np.ndarray  # (SIDE, SIDE) uint8, VIEW windows wide
    shape: np.ndarray
    doubts: np.ndarray
    visible: np.ndarray  # (68,)
    rotation: np.ndarray
    expression: np.ndarray  # (channels,)
    peer: np.ndarray  # (MEASURED,): a labeller's blendshapes
    photo: np.ndarray  # the number of the open photo that it shows, or that dresses it


class EyeSample(NamedTuple):
    """A left eye is stored as its mirror image. Places are in window units from between the corners."""

    picture: np.ndarray  # EYE_PATCH, uint8
    facing: np.ndarray  # (3,): where the head points
    iris: np.ndarray
    gaze: np.ndarray
    gap: np.ndarray
    lids: np.ndarray  # blink, squint, wide


# Gives columns their shapes where there may be no eyes.
NO_EYE = EyeSample(
    np.zeros(EYE_PATCH[::-1], np.uint8), *(np.zeros(size) for size in [(3,), (2,), (3,), (), (3,)])
)


def any_scenery(scenery: list[np.ndarray], size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """float32; often nearly plain, as walls are."""
    picture = scenery[rng.integers(len(scenery))]
    high, wide = (np.array(picture.shape) * rng.uniform(0.15, 1)).astype(int) + 1
    top, left = rng.integers(np.array(picture.shape) - (high, wide) + 2)
    part = cv2.resize(picture[top : top + high, left : left + wide], size).astype(np.float32)
    return part + np.float32(min(max(rng.uniform(-1, 1.3), 0), 0.97)) * (
        np.float32(rng.uniform(10, 250)) - part
    )


def eye_middles(shape: np.ndarray) -> np.ndarray:
    return (shape[[36, 42]] + shape[[39, 45]]) / 2


def to_patch(centre: np.ndarray) -> np.ndarray:
    """From window units to the pixels of an eye's patch."""
    return np.column_stack(
        [np.eye(2) / EYE_PATCH_STEP, (np.array(EYE_PATCH) - 1) / 2 - centre / EYE_PATCH_STEP]
    )


def eye_sample(
    side: int,
    patch: np.ndarray,
    shape: np.ndarray,
    rotation: np.ndarray,
    irises: np.ndarray,
    gaze: np.ndarray,
    expression: np.ndarray,
) -> EyeSample:
    flip, pair = np.array([1 - 2 * side, 1, 1]), slice(2 * side, 2 * side + 2)
    gap = max((shape[LOWER[pair], 1] - shape[UPPER[pair], 1]).mean(), 0)
    iris, unseen = irises[side] - eye_middles(shape)[side], 1 if gap > 0.025 else np.nan
    return EyeSample(
        patch[:, :: flip[0]], -rotation[:, 2] * flip, iris * flip[:2] * unseen, gaze * flip * unseen,
        np.array(gap), expression[_LID_SHAPES[side]],
    )  # fmt: skip


def as_bytes(picture: np.ndarray) -> np.ndarray:
    return (picture + 0.5).clip(0, 255).astype(np.uint8)
