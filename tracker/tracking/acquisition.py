"""From a rough window to a face: confirm it, fit it, and embed it. Videos and photos share this."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.alignment.aligner import Aligner, Fit
from tracker.alignment.detector import overlap
from tracker.alignment.identity import embedding
from tracker.alignment.locator import OTHER_STARTS, Prediction
from tracker.errors import TrackerError
from tracker.geometry.picture import Picture
from tracker.geometry.window import MARGIN, side_of


class Acquired(NamedTuple):
    fit: Fit
    embedding: np.ndarray


def acquire(
    aligner: Aligner,
    picture: Picture,
    placement: np.ndarray,
    score: float = 0.0,
    thorough: bool = False,
    taken: Sequence[np.ndarray] = (),
) -> Acquired | None:
    """The face in a window, if there clearly is one and it is in none of the `taken` windows.

    `score` is the detector's. `thorough` tries other starts on a doubtful face, for a picture that gets
    no second chance.
    """
    if any(coincide(placement, other) for other in taken):
        return None
    limits, settle = aligner.models.thresholds, aligner.models.confirmation_net.settle
    sure = score >= limits.sure_score
    presence = limits.keep_presence if sure else limits.start_presence
    tries = [settle(picture, placement, presence)]
    if thorough and (tries[0] is None or tries[0].spread > limits.retry_spread):
        tries += [settle(picture, placement @ change, presence) for change in OTHER_STARTS]
    best = min(filter(None, tries), key=lambda prediction: prediction.spread, default=None)
    if best is None or best.spread > (limits.keep_spread if sure else limits.start_spread):
        return None
    return (
        None if any(coincide(best.placement, other) for other in taken) else _fitted(aligner, picture, best)
    )


def acquire_box(aligner: Aligner, picture: Picture, box: Sequence[float]) -> Acquired:
    """The best fit to a caller's box of x, y, width and height, whether or not it holds a face."""
    try:
        x, y, width, height = map(float, box)
    except (TypeError, ValueError):
        raise TrackerError(f"a box must be four numbers: x, y, width and height, not {box!r}") from None
    rows, columns = picture.shape[:2]
    inside = -width < x < columns and -height < y < rows and max(width, height) <= 4 * max(rows, columns)
    if not (inside and min(width, height) >= 1):
        raise TrackerError(f"the box {(x, y, width, height)} is empty, or is not on the picture")
    half = (width * height) ** 0.5 * MARGIN / 2
    placement = np.array([[half, 0, x + (width - 1) / 2], [0, half, y + (height - 1) / 2]])
    settle = aligner.models.confirmation_net.settle
    tries = [settle(picture, placement @ change, -np.inf) for change in (np.eye(3), *OTHER_STARTS)]
    # A start that wanders off to a clearer face nearby is no answer for this box.
    best = min(filter(None, tries), key=lambda one: (not coincide(one.placement, placement), one.spread))
    return _fitted(aligner, picture, best)


def coincide(placement: np.ndarray, other: np.ndarray) -> bool:
    """Whether two windows are on one face."""
    centres = [(one.item(2), one.item(5)) for one in (placement, other)]
    return overlap(centres[0], side_of(placement), centres[1], side_of(other))


def _fitted(aligner: Aligner, picture: Picture, prediction: Prediction) -> Acquired:
    vector = embedding(aligner.models.identity_net, picture, prediction.placement)
    return Acquired(aligner.first_fit(picture, prediction), vector)
