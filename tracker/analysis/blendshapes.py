"""The expression that the networks read, channel by channel."""

import numpy as np

from tracker.results import BLENDSHAPES

# ARKit's shapes in alphabetical order, and then lips drawn tight, which it has no shape for.
CHANNELS = (*sorted(set(BLENDSHAPES) - {"tongueOut"}), "lipsTight")
MEASURED = len(CHANNELS) - 1  # those that ARKit and MediaPipe have too
LOOK_RANGE = float(np.radians(33))  # the eye's turn at which an eyeLook shape is 1
UPPER_FACE = ("brow", "eye", "nose", "cheekSquint")  # stems of names
_OTHER_SIDE = {"Left": "Right", "Right": "Left"}
MIRRORED = np.array([
    next((CHANNELS.index(name.removesuffix(a) + b) for a, b in _OTHER_SIDE.items() if name.endswith(a)), i)
    for i, name in enumerate(CHANNELS)
])  # fmt: skip


def channels(*stems: str) -> list[int]:
    """Those whose names start with any of these; of a pair, the left comes first."""
    return [i for i, name in enumerate(CHANNELS) if name.startswith(stems)]
