"""Judging a calibration's frames: whether its rest is one, and how far each shape was made to go."""

import re

import numpy as np

from tracker.analysis.blendshapes import UPPER_FACE, channels
from tracker.results import BLENDSHAPES, Face

# What nobody's rest has, over everyone's.
NO_REST = {
    "mouthSmile": (0.4, "it smiles"), "jawOpen": (0.3, "the mouth is open"),
    "eyeBlink": (0.6, "the eyes are shut"),
    "browInnerUp": (0.55, "the brows are raised"), "browOuterUp": (0.55, "the brows are raised"),
    "browDown": (0.55, "it frowns"), "noseSneer": (0.5, "the nose is wrinkled"),
    "mouthPucker": (0.6, "the lips are puckered"),
}  # fmt: skip
MOST_OPEN, MOST_MOVING = 0.1, 0.04  # eye spans between the lips: the median, and the 10th to 90th percentile
MOST_CHANGE = 0.35  # of any shape but the eyes', likewise
MOST_TURN = np.radians(35)
LEAST_RANGE = 0.25  # under this a shape was not made, and stretching it would only stretch noise
LEADING = 0.6  # of the strongest shape in its half of the face, or it only went along with that one
HELD = 3  # frames of a clip
_UPPER = np.array([name.startswith(UPPER_FACE) for name in BLENDSHAPES])
_LOOKS = np.array([name.startswith("eyeLook") for name in BLENDSHAPES])
_PAIRS = np.array([re.sub("Left|Right", "", name) for name in BLENDSHAPES])


def not_at_rest(faces: list[Face], shapes: np.ndarray) -> str:
    """Why these frames are plainly no rest; empty if they may be. `shapes` are over everyone's rest."""
    if np.abs(np.median([face.head_angles[:2] for face in faces], 0)).max() > MOST_TURN:
        return "it is turned away"
    if np.mean([np.isnan(list(face.action_units.values())).any() for face in faces]) > 0.5:
        return "part of it is hidden"
    for stem, (most, why) in NO_REST.items():
        if np.median(shapes[:, channels(stem)].mean(1)) > most:
            return why
    low, middle, high = np.nanpercentile([face.mouth_open for face in faces], (10, 50, 90))
    if middle > MOST_OPEN:
        return "the mouth is open"
    if high - low > MOST_MOVING:
        return "the lips move, as in speech"
    change = np.delete(np.ptp(np.percentile(shapes, (10, 90), 0), axis=0), channels("eye"))
    return "its expression changes" if change.max() > MOST_CHANGE else ""


def range_of(shapes: np.ndarray, is_clip: bool) -> np.ndarray:
    """From each frame's blendshapes. Left and right share a range, so a lopsided smile stays lopsided."""
    shapes = np.nan_to_num(shapes) * ~_LOOKS
    strongest = np.where(_UPPER, *(shapes[:, part].max(1, keepdims=True) for part in (_UPPER, ~_UPPER)))
    led = np.sort(shapes * (shapes >= LEADING * strongest), 0)[-min(HELD if is_clip else 1, len(shapes))]
    most = np.sort(shapes, 0)[-min(HELD if is_clip else 1, len(shapes))]
    led, most = (np.array([values[pair == _PAIRS].max() for pair in _PAIRS]) for values in (led, most))
    return np.where(led >= LEAST_RANGE, most, 1.0)
