"""What a puppet is made to do: a pose, a gaze and an expression."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from tracker.analysis.blendshapes import CHANNELS, LOOK_RANGE, channels

# Displays as (how often, the most that each shape shows): single action units, their usual
# combinations, and speech.
DISPLAYS: list[tuple[float, dict[str, float]]] = [
    (3, {"browDown": 1}), (2, {"browInnerUp": 1}), (3, {"browInnerUp": 1, "browOuterUp": 1}),
    (1, {"browOuterUp": 1}), (1.5, {"browInnerUp": 1, "browDown": 0.7}),
    (2, {"eyeWide": 1}), (2.5, {"eyeSquint": 1}), (1.5, {"cheekSquint": 1}), (1.5, {"noseSneer": 1}),
    (1, {"cheekPuff": 1}), (0.8, {"jawForward": 1}), (0.6, {"jawLeft": 1}), (0.6, {"jawRight": 1}),
    (1, {"mouthLeft": 1}), (1, {"mouthRight": 1}),
    (0.6, {"mouthLeft": 1, "mouthPucker": 0.7, "jawLeft": 0.3}),
    (0.6, {"mouthRight": 1, "mouthPucker": 0.7, "jawRight": 0.3}),
    (2, {"mouthDimple": 1}), (2, {"mouthFrown": 1}),
    (1.2, {"mouthFunnel": 0.9}), (1.5, {"mouthPucker": 1}), (1.5, {"mouthPress": 1}), (2, {"lipsTight": 1}),
    (0.8, {"mouthRollLower": 0.9}), (0.6, {"mouthRollUpper": 0.9}),
    (0.8, {"mouthRollLower": 0.9, "mouthRollUpper": 0.9}), (1, {"mouthShrugUpper": 0.9}),
    (2, {"mouthShrugLower": 0.9, "mouthShrugUpper": 0.7}), (1.5, {"mouthStretch": 1}),
    (1.5, {"mouthUpperUp": 1}), (1.5, {"mouthLowerDown": 1}), (2.5, {"mouthSmile": 0.9}),
    (4, {"jawOpen": 0.3}), (2, {"jawOpen": 0.9}), (1, {"jawOpen": 0.5, "mouthClose": 0.5}),
    (3, {"jawOpen": 0.25, "mouthLowerDown": 0.6, "mouthUpperUp": 0.3}),
    (1, {"jawOpen": 0.3, "mouthFunnel": 0.7, "mouthPucker": 0.5}),
    (4, {"mouthSmile": 1, "cheekSquint": 0.9, "mouthUpperUp": 0.6, "mouthLowerDown": 0.8, "eyeSquint": 0.5,
        "jawOpen": 0.12}),
    (1.5, {"mouthSmile": 0.9, "mouthUpperUp": 0.5, "mouthLowerDown": 0.8, "jawOpen": 0.1}),
    (1.5, {"browInnerUp": 1, "browOuterUp": 1, "eyeWide": 1, "jawOpen": 0.7}),
    (1.5, {"browInnerUp": 1, "browDown": 0.6, "eyeWide": 0.8, "mouthStretch": 1, "mouthLowerDown": 0.8,
        "jawOpen": 0.15}),
    (1.5, {"browInnerUp": 0.9, "browDown": 0.6, "mouthFrown": 1, "mouthShrugLower": 0.8,
        "mouthShrugUpper": 0.4}),
    (1.5, {"browDown": 1, "eyeSquint": 0.9, "lipsTight": 1, "mouthPress": 0.7, "mouthShrugLower": 0.4}),
    (1.5, {"noseSneer": 1, "browDown": 0.8, "eyeSquint": 0.8, "cheekSquint": 0.6, "mouthUpperUp": 0.6,
        "mouthShrugLower": 0.4}),
    (2, {"browDown": 1, "noseSneer": 0.5, "eyeSquint": 0.7}),
    (1, {"noseSneer": 1, "mouthUpperUp": 1, "mouthLowerDown": 0.7, "mouthStretch": 0.5, "browDown": 0.6}),
    (0.7, {"mouthPucker": 1, "mouthShrugLower": 0.5, "mouthShrugUpper": 0.5}),
]  # fmt: skip
_OFTEN = np.array([often for often, _ in DISPLAYS]) / sum(often for often, _ in DISPLAYS)
_SHAPES = [[(channels(stem), most) for stem, most in display.items()] for _, display in DISPLAYS]
BLINK, WIDE, SQUINT = channels("eyeBlink"), channels("eyeWide"), channels("eyeSquint")
_WINK_HELPERS = channels("cheekSquint"), SQUINT, channels("browDown"), channels("mouthSmile")
_LOOKS = [channels("eyeLook" + way) for way in ("Up", "Down", "In", "Out")]
(_JAW,), (_CLOSE,) = channels("jawOpen"), channels("mouthClose")


class Act(NamedTuple):
    rotation: np.ndarray  # (3, 3), from the line to the camera
    look: np.ndarray  # (2,) radians by which the eyes turn in the head: to the picture's right, and down
    expression: np.ndarray  # (channels,) from 0 to 1

    @property
    def gaze_in_head(self) -> np.ndarray:
        across, down = self.look
        return np.array([np.sin(across) * np.cos(down), np.sin(down), -np.cos(across) * np.cos(down)])

    @property
    def gaze(self) -> np.ndarray:
        return self.rotation @ self.gaze_in_head


def act(rotation: np.ndarray, look: np.ndarray, expression: np.ndarray) -> Act:
    """With the shapes that follow from others set: the eyes' turn, and what shut lids and jaws rule out."""
    expression, (across, down) = expression.clip(0, 1), look / LOOK_RANGE
    for pair, values in zip(_LOOKS, (-down, down, (-across, across), (across, -across)), strict=True):
        expression[pair] = np.clip(values, 0, 1)
    expression[WIDE] *= expression[BLINK] == 0
    expression[_CLOSE] = min(expression[_CLOSE], expression[_JAW])
    return Act(rotation, look, expression)


def head_rotation(pitch: float, yaw: float, roll: float) -> np.ndarray:
    return Rotation.from_euler("YXZ", (yaw, pitch, roll)).as_matrix()


def look_towards(rotation: np.ndarray, direction: np.ndarray) -> np.ndarray:
    x, y, z = rotation.T @ direction
    return np.array([np.arctan2(x, -z), np.arctan2(y, np.hypot(x, z))])


def any_expression(rng: np.random.Generator) -> np.ndarray:
    expression = np.zeros(len(CHANNELS))
    for display in rng.choice(len(DISPLAYS), rng.choice(5, p=(0.13, 0.27, 0.3, 0.2, 0.1)), p=_OFTEN):
        strength, lopsided = rng.uniform(0.2, 1.15), rng.random() < 0.15
        for pair, most in _SHAPES[display]:
            sides = rng.uniform(0.85, 1, len(pair))
            sides[rng.integers(len(pair))] *= rng.uniform(0, 0.4) if lopsided and len(pair) == 2 else 1
            expression[pair] = np.maximum(expression[pair], strength * most * rng.uniform(0.6, 1.1) * sides)
    kind, shut = rng.random(), min(rng.uniform(0.2, 1.7), 1)
    if kind < 0.13:
        expression[BLINK] = shut
    elif kind < 0.21:  # a wink, which screws up that side of the face and narrows the other eye
        side = rng.integers(2)
        expression[BLINK[side]], expression[BLINK[1 - side]] = max(shut, 0.8), max(rng.uniform(-0.3, 0.3), 0)
        for pair in _WINK_HELPERS:
            expression[pair[side]] = max(expression[pair[side]], rng.uniform(-0.2, 0.9))
    return expression


def any_rotation(rng: np.random.Generator, wide: bool) -> np.ndarray:
    yaw = rng.choice([-1, 1]) * rng.uniform(0.45, 1.65) if wide else rng.normal(0, 0.35)
    pitch = rng.uniform(-1.05, 1.05) if rng.random() < 0.2 else np.clip(rng.normal(0, 0.26), -0.85, 0.85)
    return head_rotation(rng.normal(0, 0.13), 0, 0) @ head_rotation(pitch, yaw, 0)


def any_act(rng: np.random.Generator, rotation: np.ndarray) -> Act:
    look = rng.normal(0, (0.28, 0.2))
    if rng.random() < 0.25:  # people often look at the camera, or near it
        look = look_towards(rotation, np.array([*rng.normal(0, 0.1, 2), -1]))
    elif rng.random() < 0.15:  # at a desk or a phone, with the lids low but not shut
        look[1] = rng.uniform(0.3, 0.75)
    return act(rotation, look.clip((-0.7, -0.5), (0.7, 0.75)), any_expression(rng))
