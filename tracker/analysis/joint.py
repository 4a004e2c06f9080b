"""One head for all of a person's photos, and what it says of the points that a photo shows badly.

About each photo's own fit the model is linear and Gaussian. Its points are the person's head, in that photo's
pose and expression, plus what no head explains, plus the networks' error where they are less sure than usual.
The head is solved for from all photos, and each photo's likeliest error is then taken off.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.alignment.aligner import Fit
from tracker.alignment.lcaam import UNKNOWNS
from tracker.alignment.models import Models
from tracker.analysis.analyser import HIDDEN_SAY
from tracker.analysis.head_fit import HeadModel, fit_head
from tracker.analysis.pose import USUAL_DISTANCE
from tracker.geometry.shapes import POINTS

OWN_SHAPE, OWN_REACH = 2.0, 18.0  # mm by which a person departs from the identity modes, and over how far
OWN_ALONE = 0.2  # share of that variance which each point has to itself
UNEXPLAINED = 0.5  # mm for each point
USUAL_SHARE = 30  # percentile of a point's spreads that counts as usual for this person
ERROR, HIDDEN_ERROR = 0.6, 1.2  # for each unit of spread beyond that; and more where the point is hidden
SPOILT = 0.1  # mean log spread over the usual, from which a photo is mended; few clear ones reach it
FREE = 50.0  # mm; the prior on position, which is as good as none


class _View(NamedTuple):
    """All in the window's units, flattened."""

    offset: np.ndarray  # of the points from the mean head
    modes: np.ndarray  # (136, unknowns of the head)
    error: np.ndarray  # covariance of the networks' unusual error
    precision: np.ndarray  # of all that is this photo's own


def corrections(models: Models, fits: Sequence[Fit]) -> list[np.ndarray | None]:
    """(68, 2) window units to add to each fit's points, or None for a clear photo."""
    spreads = np.exp([fit.prediction.located[:, 2] for fit in fits])
    usual = np.percentile(spreads, USUAL_SHARE, 0)
    spoilt = np.log(spreads / usual).mean(1) > SPOILT
    if not spoilt.any():
        return [None] * len(fits)
    head = HeadModel.of(models.head)
    errors = np.linalg.inv(models.priors["whitening"][:, :UNKNOWNS].astype(float))
    apart = np.square(head.mean.T[:, None] - head.mean.T).sum(2)
    together = (1 - OWN_ALONE) * np.exp(-apart / (2 * OWN_REACH**2)) + OWN_ALONE * np.eye(POINTS)
    own = np.einsum("pm,ab->mabp", OWN_SHAPE * np.linalg.cholesky(together), np.eye(3))
    modes = np.concatenate([head.identity, own.reshape(-1, 3, POINTS)])
    system, evidence = np.eye(len(modes)), np.zeros(len(modes))
    for fit in fits:  # one at a time, since a view takes half a megabyte
        view = _view(head, modes, errors, usual, fit)
        weighted = view.modes.T @ view.precision
        system, evidence = system + weighted @ view.modes, evidence + weighted @ view.offset
    weights = np.linalg.solve(system, evidence)

    def correction(view: _View) -> np.ndarray:
        return (view.error @ (view.precision @ (view.modes @ weights - view.offset))).reshape(POINTS, 2)

    return [
        correction(_view(head, modes, errors, usual, fit)) if is_spoilt else None
        for fit, is_spoilt in zip(fits, spoilt, strict=True)
    ]


def _view(head: HeadModel, modes: np.ndarray, errors: np.ndarray, usual: np.ndarray, fit: Fit) -> _View:
    points, visibility = fit.points.astype(float), fit.prediction.visibility
    sureness = (HIDDEN_SAY + (1 - HIDDEN_SAY) * visibility) / head.noise
    both = np.concatenate([head.identity, head.expression])
    posed = fit_head(points, sureness, head.mean, both, head.slide, USUAL_DISTANCE)
    solid = posed.shape.T.astype(float)
    gain = posed.scale / (1 + solid[:, 2:] / USUAL_DISTANCE)

    def seen(moves: np.ndarray) -> np.ndarray:
        return ((posed.rotation[:2] @ moves).mT * gain).reshape(len(moves), -1).T

    shifts = np.broadcast_to(FREE * np.eye(3)[:2, None], (2, POINTS, 3))
    rigid = np.concatenate([np.cross(np.eye(3)[:, None], solid), solid[None], shifts])[..., :2] * gain
    loose = np.column_stack([seen(head.expression), rigid.reshape(len(rigid), -1).T])
    excess = np.sqrt(np.maximum(np.exp(2 * fit.prediction.located[:, 2]) - usual**2, 0))
    error, ordinary = (
        errors * np.outer(*[np.repeat(spread, 2)] * 2)
        for spread in (excess * (ERROR + HIDDEN_ERROR * (1 - visibility)), usual)
    )
    total = error + ordinary + loose @ loose.T + (UNEXPLAINED * posed.scale) ** 2 * np.eye(UNKNOWNS)
    offset = (points - posed.centre - gain * solid[:, :2]).ravel() + seen(both) @ posed.weights
    return _View(offset, seen(modes), error, np.linalg.inv(total))
