"""Which of a bank's faces are fit for what, by their labels."""

import numpy as np

from tracker.analysis.blendshapes import channels
from tracker.geometry.shapes import LOWER, UPPER
from tracker.training.data.bank import USUAL_DOUBTS, Bank

HELD_BACK = 40  # one open photo in this many is for validation: nothing learns it, or a puppet of it
MOST_SCATTER = 0.024  # window units between a labeller's views, past which it was guessing
LEAST_SHARPNESS = 0.05


def is_held_back(photos: np.ndarray) -> np.ndarray:
    return photos % HELD_BACK == 0


def is_found(faces: Bank) -> np.ndarray:
    return np.isfinite(faces.shape[..., 0, 0])


def is_trusted(faces: Bank) -> np.ndarray:
    """Whether the labeller's views agree on each face's points, and it is not too turned for it."""
    scatter = np.sqrt((faces.doubts**2 - USUAL_DOUBTS**2).clip(0)).mean(-1)
    return (np.abs(faces.rotation[..., 2, 0]) < np.sin(np.radians(45))) & (scatter < MOST_SCATTER)


def is_neutral(faces: Bank, slack: float = 1.0) -> np.ndarray:
    """By the labeller's blendshapes, which `slack` lets be larger, and by the lips and lids."""

    def most(*stems: str) -> np.ndarray:
        return faces.blendshapes[..., channels(*stems)].max(-1) / slack

    gaps = faces.shape[..., LOWER, 1] - faces.shape[..., UPPER, 1]
    return (
        (most("mouthSmile") < 0.17)
        & (
            most(
                "jawOpen",
                "mouthFrown",
                "mouthUpperUp",
                "mouthLowerDown",
                "mouthStretch",
                "mouthLeft",
                "mouthRight",
            )
            < 0.09
        )
        & (most("mouthPress", "mouthRoll", "mouthDimple", "mouthFunnel") < 0.25)
        & (most("browDown", "browInnerUp", "mouthShrugLower", "eyeBlink") < 0.4)
        & (most("browOuterUp", "mouthPucker", "eyeLookDown") < 0.55)
        & (gaps[..., 4:].mean(-1) < 0.034)
        & (gaps[..., :4].mean(-1) > 0.05)
    )


def is_texture(faces: Bank) -> np.ndarray:
    """Whether each is sharp, uncovered and frontal enough to dress a puppet."""
    turn, doubts = np.abs(faces.rotation[..., 2, :2]), faces.doubts[..., 17:].mean(-1)
    clear = (doubts < 1.2 * np.nanmedian(doubts)) & (faces.sharpness > LEAST_SHARPNESS)
    return (turn < (0.55, 0.33)).all(-1) & clear
