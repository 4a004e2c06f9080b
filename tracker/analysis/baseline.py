"""What one person's measures are held against: their own head, and their face at rest."""

import cv2
import numpy as np

from tracker.analysis.blendshapes import CHANNELS, UPPER_FACE, channels
from tracker.analysis.calibration import Calibration
from tracker.analysis.head_fit import RIGID, HeadFit, HeadModel
from tracker.analysis.reading import BLINKING, BLINKS

HEAD_FRAMES = 16  # keyframes, after which the head is held
# One person's keyframes share their errors, so together they count as no more than this many.
INDEPENDENT_FRAMES = 3.0
# Half of the face is at rest when none of its shapes, but blinks and looks, is far over everyone's rest.
REST_WITHIN = 0.15  # the excess at which a frame counts a third as much
SETTLING = 2.0  # frames at rest that everyone's rest counts for
MOST_TOLD = 0.8  # of a shape, so that it still has room to move
_UPPER = np.isin(range(len(CHANNELS)), channels(*UPPER_FACE))
_SQUINTS = channels("cheekSquint", "eyeSquint")
_TELLING = ~np.isin(range(len(CHANNELS)), channels("eyeLook", "eyeBlink"))


class Baseline:
    def __init__(self) -> None:
        self.calibration: Calibration | None = None
        self._head: np.ndarray | None = None
        self._rest: np.ndarray | None = None
        self._told = np.zeros(1 + len(CHANNELS))  # the weight and the sum of frames that the user calls rest
        # How many keyframes, their weight, and their weighted normal equations for the identity.
        self._views: tuple[int, float, np.ndarray | float] = (0, 0.0, 0.0)
        self._sums = np.zeros((2, len(CHANNELS)))  # of frames' weights, and of their weighted shapes

    @property
    def head(self) -> np.ndarray | None:
        """(3, 68) mm."""
        return self.calibration.head if self.calibration else self._head

    @property
    def rest(self) -> np.ndarray | None:
        """(channels,). This recording's own stretch of rest comes first, and what was guessed last."""
        if self.has_rested:
            return np.minimum(self._told[1:] / self._told[0], MOST_TOLD, dtype=np.float32)
        return self.calibration.rest if self.calibration else self._rest

    @property
    def has_rested(self) -> bool:
        return self._told.item(0) > 0

    @property
    def is_head_held(self) -> bool:
        return self._views[0] >= HEAD_FRAMES

    def add_view(self, model: HeadModel, fit: HeadFit, weight: float) -> None:
        """From a fit of the identity and then the expression modes, keep what it says of the first."""
        count, unknowns = len(model.identity), RIGID + len(fit.weights)
        whole, own = fit.precision[:unknowns, :unknowns].astype(float), slice(RIGID, RIGID + count)
        precision = np.linalg.inv(np.linalg.inv(cv2.completeSymm(whole))[own, own])
        evidence = np.column_stack([precision - np.eye(count), precision @ fit.weights[:count]])
        views, total, system = self._views[0] + 1, self._views[1] + weight, self._views[2] + weight * evidence
        self._views, system = (views, total, system), system * (min(views, INDEPENDENT_FRAMES) / total)
        weights = np.linalg.solve(system[:, :-1] + np.eye(count), system[:, -1])
        self._head = (model.mean + np.einsum("m,map->ap", weights, model.identity)).astype(np.float32)

    def add_expression(self, expression: np.ndarray, usual: np.ndarray, most: np.ndarray) -> None:
        """Learn from whichever half of the face is at rest, so that nothing held is taken for rest.

        `usual` is everyone's rest, and nobody's is over `most`.
        """
        excess = expression - usual
        worst = np.where(_UPPER, *(excess[part & _TELLING].max(initial=0) for part in (_UPPER, ~_UPPER)))
        worst[_SQUINTS] = worst.max()  # a smile brings these with it
        weights = np.exp(-np.square(worst / REST_WITHIN) - np.square(excess.clip(0) / REST_WITHIN))
        self._sums += weights, weights * expression
        self._rest = np.minimum((self._sums[1] + SETTLING * usual) / (self._sums[0] + SETTLING), most).astype(
            np.float32
        )

    def add_rest(self, reading: np.ndarray, confidence: float) -> None:
        """A frame that the user says is at rest. A blink is not."""
        if reading[BLINKS].max() < BLINKING:
            self._told += (confidence + 0.02) * np.append(1, reading[: len(CHANNELS)])

    def merge(self, other: Baseline) -> None:
        """Take in what was learnt under another id of the same person."""
        if other._views[0] > self._views[0]:
            self._head, self._views = other._head, other._views
        if other._sums[0].sum() > self._sums[0].sum():
            self._rest = other._rest
        self._sums += other._sums
        self._told += other._told
