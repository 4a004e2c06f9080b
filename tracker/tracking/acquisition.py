"""From a rough window to a face: confirm it, fit it, and embed it. Videos and photos share this."""

from collections.abc import Sequence
from math import atan2, pi
from typing import NamedTuple

import numpy as np

from tracker.alignment.aligner import Aligner, Fit
from tracker.alignment.detector import overlap
from tracker.alignment.locator import OTHER_STARTS, Prediction
from tracker.errors import TrackerError
from tracker.geometry.picture import Picture
from tracker.geometry.window import MARGIN, side_of
from tracker.tracking.identity import sample_from

# The other three ways up. A face that is fitted the wrong way up still has its eyes near the true ones.
_OTHER_WAYS = [
    np.array([[c, -s, -0.3 * s], [s, c, 0.3 * (c - 1)], [0, 0, 1]]) for c, s in ((-1, 0), (0, 1), (0, -1))
]


class Acquired(NamedTuple):
    fit: Fit
    sample: np.ndarray  # of identity


def acquire(
    aligner: Aligner,
    picture: Picture,
    placement: np.ndarray,
    score: float = 0.0,
    thorough: bool = False,
    taken: Sequence[np.ndarray] = (),
) -> Acquired | None:
    """The face in a window, if there clearly is one and it is in none of the `taken` windows.

    `score` is the detector's. `thorough` is for a picture that gets no second chance: its terms are easier,
    and a doubtful face is tried from other starts.
    """
    if any(coincide(placement, other) for other in taken):
        return None
    limits, settle = aligner.models.thresholds, aligner.models.settle
    if not thorough:
        presence, spread = limits.later_presence, limits.later_spread
    elif score >= limits.sure_score:
        presence, spread = limits.keep_presence, limits.keep_spread
    else:
        presence, spread = limits.start_presence, limits.start_spread
    tries = [settle(picture, placement, presence)]
    if thorough and (tries[0] is None or tries[0].spread > limits.retry_spread):
        tries += [settle(picture, placement @ change, presence) for change in OTHER_STARTS]
    best = min(filter(None, tries), key=lambda prediction: prediction.spread, default=None)
    if best is None:
        return None
    best = righted(aligner, picture, best) or best
    if best.spread > spread or any(coincide(best.placement, other) for other in taken):
        return None
    return _fitted(aligner, picture, best)


def righted(aligner: Aligner, picture: Picture, seen: Prediction, ways: int = 3) -> Prediction | None:
    """A doubtful face another way up, if it is plainly a clearer face so. The first way is upside down."""
    limits, settle = aligner.models.thresholds, aligner.models.settle
    if seen.spread <= limits.retry_spread:
        return None
    tries = (settle(picture, seen.placement @ way, limits.later_presence) for way in _OTHER_WAYS[:ways])
    return next((one for one in tries if one and one.spread < 0.7 * seen.spread), None)


def acquire_box(aligner: Aligner, picture: Picture, box: Sequence[float]) -> Acquired:
    """The best fit to a caller's box of x, y, width and height, whether or not it holds a face."""
    try:
        x, y, width, height = map(float, box)
    except TypeError, ValueError:
        raise TrackerError(f"a box must be four numbers: x, y, width and height, not {box!r}") from None
    rows, columns = picture.shape[:2]
    inside = -width < x < columns and -height < y < rows and max(width, height) <= 4 * max(rows, columns)
    if not (inside and min(width, height) >= 1):
        raise TrackerError(f"the box {(x, y, width, height)} is empty, or is not on the picture")
    half = (width * height) ** 0.5 * MARGIN / 2
    placement = np.array([[half, 0, x + (width - 1) / 2], [0, half, y + (height - 1) / 2]])
    settle = aligner.models.settle
    tries = [settle(picture, placement @ change, -np.inf) for change in (np.eye(3), *OTHER_STARTS)]
    # A start that wanders off to a clearer face nearby is no answer for this box.
    best = min(filter(None, tries), key=lambda one: (not coincide(one.placement, placement), one.spread))
    return _fitted(aligner, picture, righted(aligner, picture, best) or best)


def coincide(placement: np.ndarray, other: np.ndarray, slack: float = 1.0) -> bool:
    """Whether two windows are on one face, or within `slack` times that distance."""
    centres = [(one.item(2), one.item(5)) for one in (placement, other)]
    return overlap(centres[0], slack * side_of(placement), centres[1], side_of(other))


def quarter_turns(placement: np.ndarray) -> int:
    """By how many a window is turned clockwise, to the nearest."""
    return round(atan2(placement.item(3), placement.item(0)) * 2 / pi) % 4


def _fitted(aligner: Aligner, picture: Picture, prediction: Prediction) -> Acquired:
    fit = aligner.first_fit(picture, prediction)
    return Acquired(fit, sample_from(aligner.models, picture, fit.shape))
