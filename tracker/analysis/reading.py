"""What the networks read from a frame beyond its points, steadied over time."""

from typing import NamedTuple

import numpy as np

from tracker.alignment.aligner import Fit
from tracker.alignment.locator import changes
from tracker.alignment.models import Models
from tracker.analysis.blendshapes import CHANNELS, channels
from tracker.analysis.eyes import EYE_STEP, GAP, LIDS, Eyes, read_eyes
from tracker.geometry.kernel import kernel
from tracker.geometry.picture import Picture
from tracker.geometry.window import cut
from tracker.tuning import FRAME_TIME

SHAPES = len(CHANNELS)
EYE = GAP + 1  # numbers kept of each eye: iris, gaze and gap
# A reading holds the expression, whether open lids have just fallen, and then the right and the left eye.
FALLEN, EYES, READING = SHAPES, SHAPES + 1, SHAPES + 1 + 2 * EYE
UNREAD = np.full(READING, np.nan, np.float32)
# The expression network gives where the head points, the logits that puppets taught it, and a labeller's.
OWN, LABELLER = 3, 3 + SHAPES
_LIDS = np.array(
    [channels(*(f"eye{name}{side}" for name in ("Blink", "Squint", "Wide"))) for side in ("Right", "Left")]
)
BLINKS = _LIDS[:, 0].copy()
BLINKING = 0.3  # from this much of a blink, a falling lid would be taken for a look down
_FIRST_LID = LIDS.start
EYE_SHARE = 0.6  # of the eye network's logit in a lid's shape, beside the whole face's
_FACE_VIEWS = changes(
    (1, 0, 0, 0), (0.98, 0.02, 0.015, 0.015), (0.98, -0.02, -0.015, 0.015), (1.02, -0.02, 0.015, -0.015),
    (1.02, 0.02, -0.015, -0.015),
)  # fmt: skip
_EYE_VIEWS = (
    (1.0, 0.0, 0.0),
    (0.9, 0.01, -0.01),
    (1.1, -0.01, -0.01),
    (0.95, -0.015, 0.01),
    (1.05, 0.015, 0.01),
)

# A change of this much in a frame is followed at once, and a smaller one slowly: it is mostly noise.
GAZE_JUMP, EYE_JUMP = 0.1, 1.3 * EYE_STEP  # radians, and window units
# Of a shape. Those of blinks and syllables must be quick.
_QUICK = channels("eyeBlink", "jawOpen", "mouthLowerDown", "mouthPucker", "mouthFunnel", "mouthClose")
QUICK_JUMP, SLOW_JUMP = 0.1, 0.3
BACKWARD_JUMP = 0.15  # less than forwards, or the two together would flatten a flash of the brows
SHAPE_JUMPS = np.where(np.isin(range(SHAPES), _QUICK), QUICK_JUMP, SLOW_JUMP)
SLOWEST = 0.15  # share of the smallest change that is followed in a frame, at 30 fps
PATIENCE = 4.0  # times as wary while the picture of the face has not changed either
# Half-shut lids look like a look down. A dip starts at one share of their gap, and is a blink at the other.
DIPPING, SHUTTING = 0.87, 0.45
OPEN_GAP = 0.05  # window units
FALLING, REOPENING, LONGEST_DIP = 0.11, 0.3, 0.5  # seconds


class Reading(NamedTuple):
    values: np.ndarray  # (READING,) float32: all that describing a face needs of the picture
    dip: np.ndarray  # the lids' gap before it; seconds that it has lasted, and that the gaze is still held
    logits: np.ndarray  # the expression network's latest
    eyes: Eyes


NOTHING = Reading(UNREAD, UNREAD, UNREAD, Eyes(UNREAD, UNREAD))


@kernel
def _squashed(logit: float) -> float:
    return 1 / (1 + np.exp(min(-logit, 30.0)))


@kernel
def _gathered(logits: np.ndarray, eyes: np.ndarray, mix: np.ndarray) -> np.ndarray:
    """`mix` is each channel's share of the labeller's outputs."""
    reading = np.zeros(READING, np.float32)
    for k in range(SHAPES):
        own = _squashed(logits[OWN + k])
        reading[k] = own + mix[k] * (_squashed(logits[min(LABELLER + k, len(logits) - 1)]) - own)
    for side in range(2):
        for k in range(3):
            whole = logits[OWN + _LIDS[side, k]]
            reading[_LIDS[side, k]] = _squashed(whole + EYE_SHARE * (eyes[side, _FIRST_LID + k] - whole))
        for k in range(EYE):
            reading[EYES + side * EYE + k] = eyes[side, k]
    return reading


@kernel
def _followed(old: float, new: float, least: float, jump: float) -> float:
    return old + (new - old) * min(least + ((new - old) / jump) ** 2, 1.0)


@kernel
def _steady(
    reading: np.ndarray, last: np.ndarray, frames: float, patience: float, pixels: float
) -> np.ndarray:
    """In place. `pixels` is the size of a window unit."""
    for k in range(READING):
        if k == FALLEN:
            continue
        place = (k - EYES) % EYE
        jump = SHAPE_JUMPS[k] if k < EYES else GAZE_JUMP if 2 <= place < GAP else EYE_JUMP * pixels
        if k >= EYES and place < GAP and last[BLINKS[(k - EYES) // EYE]] >= BLINKING:
            continue  # nothing was seen of that iris
        wary = 1.0 if k >= EYES and place == GAP else patience  # a small face's blink may pass for no change
        reading[k] = _followed(last[k], reading[k], SLOWEST * frames / wary, jump * wary)
    return reading


@kernel
def steady_backwards(values: np.ndarray, later: np.ndarray, elapsed: float) -> None:
    """In place, for the slow shapes. After the same forwards, it takes out more noise, and the lag."""
    for k in range(SHAPES):
        if SHAPE_JUMPS[k] == SLOW_JUMP:
            values[k] = _followed(later[k], values[k], SLOWEST * elapsed / FRAME_TIME, BACKWARD_JUMP)


@kernel
def _hold_through_blinks(
    values: np.ndarray, last: np.ndarray, dip: np.ndarray, elapsed: float, placement: np.ndarray
) -> np.ndarray:
    """In place: while a blink's lids fall or rise, the gaze keeps its height. Returns the next `dip`."""
    pixels = np.sqrt(placement[0, 1] ** 2 + placement[1, 1] ** 2)
    level, lasted, left = dip[0], dip[1] + elapsed, dip[2] - elapsed
    gap = max(values[EYES + GAP], values[EYES + EYE + GAP]) / pixels
    if min(values[BLINKS[0]], values[BLINKS[1]]) >= BLINKING or (
        gap < SHUTTING * level and lasted < LONGEST_DIP
    ):
        left = REOPENING
    elif gap >= DIPPING * level:
        return np.array((level + (gap - level) * min(elapsed / FALLING, 1.0), 0.0, FALLING))
    if left < 0:  # it was a look down
        return np.array((gap, 0.0, FALLING))
    values[FALLEN] = level > OPEN_GAP and lasted < LONGEST_DIP
    x, y = placement[0, 1] / pixels, placement[1, 1] / pixels
    for first in (EYES + 2, EYES + EYE + 2):
        fall = (values[first] - last[first]) * x + (values[first + 1] - last[first + 1]) * y
        values[first], values[first + 1] = values[first] - fall * x, values[first + 1] - fall * y
    return np.array((level, lasted, left))


@kernel
def _next_values(
    logits: np.ndarray,
    eyes: np.ndarray,
    mix: np.ndarray,
    last: np.ndarray,
    dip: np.ndarray,
    elapsed: float,
    unchanged: bool,
    placement: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    values, pixels = _gathered(logits, eyes, mix), np.sqrt(placement[0, 0] ** 2 + placement[1, 0] ** 2)
    dip = _hold_through_blinks(values, last, dip, elapsed, placement)
    return _steady(values, last, elapsed / FRAME_TIME, PATIENCE if unchanged else 1.0, pixels), dip


def read_next(
    models: Models, frame: Picture, fit: Fit, last: Reading, elapsed: float, unchanged: bool
) -> Reading:
    """An `unchanged` window is not read again. It is too coarse to show the eyes move, so they have a gate
    of their own.
    """
    placement = fit.prediction.placement
    is_same = unchanged and last.dip.item(1) == 0  # the gate can miss the depth of a blink
    logits = last.logits if is_same else models.expression_net(fit.prediction.window)[0][0].copy()
    eyes, run = read_eyes(models.eye_net, frame, placement, fit.points, logits, last=last.eyes)
    mix = models.units["mix"]
    return Reading(
        *_next_values(logits, eyes, mix, last.values, last.dip, elapsed, unchanged, placement), logits, run
    )


def read_still(models: Models, picture: Picture, placement: np.ndarray, points: np.ndarray) -> Reading:
    """A photo or a first frame has no past to steady it, so it is read from several views."""
    network = models.expression_net
    logits = np.mean([network(cut(picture, placement @ view))[0][0].copy() for view in _FACE_VIEWS], 0)
    views = (read_eyes(models.eye_net, picture, placement, points, logits, view) for view in _EYE_VIEWS)
    eyes, runs = zip(*views, strict=True)
    values = _gathered(logits, np.mean(eyes, 0), models.units["mix"])
    return Reading(values, np.zeros(3), logits, runs[0])
