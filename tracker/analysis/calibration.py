"""One person's own head, rest and range, measured once and used for every recording of them."""

from dataclasses import dataclass, field

import numpy as np

from tracker.results import BLENDSHAPES


@dataclass(frozen=True, eq=False)
class Calibration:
    # (N, 256): who they are. Every identity network gives the labeller's embedding, so these outlast a pack.
    embeddings: np.ndarray = field(repr=False)
    head: np.ndarray = field(repr=False)  # (3, 68) mm
    rest: np.ndarray = field(repr=False)  # (channels,), as the network reads them
    range: np.ndarray = field(repr=False)  # how far each blendshape goes; 1 if it was not shown
    gain: np.ndarray = field(repr=False, default_factory=lambda: np.ones(len(BLENDSHAPES)))
    smoothing: float = 1.0  # times an avatar's usual lag
