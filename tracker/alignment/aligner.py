"""One face in one picture: locate it, fit LC-AAM, score the fit."""

from typing import NamedTuple

import numpy as np

from tracker.alignment import lcaam
from tracker.alignment.evaluator import (
    REGIONS,
    Evaluator,
    cap_by_visibility,
    confidences,
    describe_fit,
    mean_spread,
)
from tracker.alignment.locator import Locator, Prediction, consensus
from tracker.alignment.models import Models
from tracker.alignment.prior import locator_prior
from tracker.geometry.kernel import kernel
from tracker.geometry.picture import Picture
from tracker.geometry.shapes import POINTS
from tracker.geometry.window import to_picture
from tracker.tuning import Tuning

REACH = 3  # pixels; the contrast filter's scale for fits that start from a locator
PROFILE_SPAN, FRONTAL_SPAN = 0.6, 0.76  # window units across the eyes, at about 55° and 40° of yaw
_NO_CORRECTION = np.zeros((POINTS, 3), np.float32)
_INNER = [list(REGIONS).index(part) for part in ("eye_left", "eye_right", "nose", "mouth")]


class Fit(NamedTuple):
    prediction: Prediction
    points: np.ndarray  # (68, 2) in window units
    shape: np.ndarray  # (68, 2) in picture pixels
    features: np.ndarray  # what the evaluator saw
    scores: np.ndarray  # confidence in the face, then in each part
    bases: np.ndarray  # the appearances it was fitted with, nearest first
    excess: float  # of the locator's log spread over this person's usual

    @property
    def confidence(self) -> float:
        return self.scores.item(0)

    @property
    def spread(self) -> float:
        """The locator's mean spread, in window units: how far off it expects to be."""
        return mean_spread(self.features)


class Terms(NamedTuple):
    """The weights of a fit's energy, and how it is solved."""

    weight: float  # λ, of the appearance
    noise: float
    pull: float  # of the expected shape
    give: float
    steps: int = 1
    solve_blend: bool = True


class Known(NamedTuple):
    """What like frames of the same person say of a prediction."""

    correction: np.ndarray  # (68, 3), to add to it
    usual: np.ndarray  # (68, 3), with the log spreads that it should then have
    novelty: float  # how unlike them it is


def unknown(prediction: Prediction, novelty: float) -> Known:
    return Known(_NO_CORRECTION, prediction.located, novelty)


@kernel
def corrected(
    located: np.ndarray, correction: np.ndarray, usual: np.ndarray, doubt: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Take off a network's known bias for this person, and doubt the points it is unusually unsure of.

    Returns the corrected answer, the same with widened spreads, each point's visibility, and the
    mean excess of log spread.
    """
    result, doubted, visible, total = located.copy(), located.copy(), np.empty(POINTS, np.float32), 0.0
    for i in range(POINTS):
        for axis in range(3):
            result[i, axis] = doubted[i, axis] = located[i, axis] + correction[i, axis]
        excess = max(result[i, 2] - usual[i, 2], 0.0)
        doubted[i, 2] += doubt * excess
        visible[i] = np.exp(-excess)
        total += excess
    return result, doubted, visible, total / POINTS


@kernel
def _fitted(
    seen: tuple[np.ndarray, np.ndarray, np.ndarray, float],
    visibility: np.ndarray,
    known: tuple[np.ndarray, np.ndarray, float],
    bases: np.ndarray,
    expected: np.ndarray,
    terms: tuple[float, float, float, float, int, bool],
    wariness: tuple[float, float],
    model: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    evaluator: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    """All of a fit in one call. The tuples are plain, since Numba is slow to take named ones."""
    placement, window, located, presence = seen
    (correction, usual, novelty), (doubt, hold) = known, wariness
    weight, noise, pull, give, steps, solve_blend = terms
    whitening, stiffness, corners, push, area = model
    located, doubted, visible, excess = corrected(located, correction, usual, doubt)
    start, prior = locator_prior(doubted, whitening, expected, stiffness, pull, give * (1 + hold * excess))
    trust = visible.copy()
    for i in range(POINTS):
        trust[i] *= visibility[i]
    image = lcaam.contrast(window, REACH)
    points, misfit = lcaam.fit(
        image, start, prior, bases, trust, corners, push, area, weight, noise, steps, solve_blend
    )
    features = describe_fit(located, points, misfit, visible, presence, novelty, excess)
    return located, points, to_picture(points, placement), features, confidences(features, *evaluator), excess


class Aligner:
    """Fits that use the locator and the gallery, and nothing that is known about the person."""

    def __init__(self, models: Models, tuning: Tuning) -> None:
        self.models, self.tuning = models, tuning

    def is_good(self, fit: Fit) -> bool:
        """Fit to learn from: confident, and with eyes, nose and mouth in view."""
        tuning = self.tuning
        cap_by_visibility(scores := fit.scores.copy(), fit.prediction.visibility)
        return bool(fit.confidence >= tuning.admit_above and scores[_INNER].min() >= tuning.admit_parts_above)

    def first_fit(self, picture: Picture, prediction: Prediction) -> Fit:
        """The best fit that one picture allows, from eight views of the face."""
        views: list[Prediction] = []
        shares: list[float] = []
        for network, share in self._careful(prediction):
            own = [network.read(prediction.window, prediction.placement)]
            own += network.other_views(picture, prediction)
            views, shares = [*views, *own, *map(network.mirrored, own)], shares + [share / 8] * 8
        # A keyframe network may know nothing of cover, so the confirmation network has its say on that.
        second = self.models.confirmation_net.mirrored(prediction)
        return self.keyframe_fit(consensus([*views, prediction, second], [*shares, 0, 0]))

    def refined(self, quick: Prediction) -> Prediction:
        """The frame network's prediction, with a larger network's from the mirrored window.

        Mirroring makes the two err apart.
        """
        careful, total = self._careful(quick), self.tuning.keyframe_share
        views = [network.mirrored(quick) for network, _ in careful]
        return consensus([*views, quick], [*(total * share for _, share in careful), 1 - total])

    def _careful(self, prediction: Prediction) -> list[tuple[Locator, float]]:
        """The larger networks, with their shares. A pack that has two has one for profiles."""
        if self.models.confirmation_net is self.models.keyframe_net:
            return [(self.models.keyframe_net, 1.0)]
        span = prediction.located.item(45, 0) - prediction.located.item(36, 0)
        share = min(max((span - PROFILE_SPAN) / (FRONTAL_SPAN - PROFILE_SPAN), 0.0), 1.0)
        networks = (self.models.keyframe_net, share), (self.models.confirmation_net, 1 - share)
        return [pair for pair in networks if pair[1] > 0]

    def keyframe_fit(self, prediction: Prediction) -> Fit:
        """Fit against the gallery."""
        return self.fit_still(prediction, self.gallery_bases(prediction), prediction.located, 0.0)

    def gallery_bases(self, prediction: Prediction) -> np.ndarray:
        gallery, tuning = self.models.gallery, self.tuning
        rows = gallery.nearest(
            self.appearance(prediction.window, prediction.located[:, :2].copy()), tuning.gallery_neighbours
        )
        return np.concatenate([gallery.appearances(rows), gallery.components(tuning.global_components)])

    def fit_still(self, prediction: Prediction, bases: np.ndarray, expected: np.ndarray, pull: float) -> Fit:
        terms = Terms(self.tuning.gallery_weight, self.tuning.gallery_noise, pull, 1.0)
        known, evaluator = unknown(prediction, prediction.scatter), self.models.still_evaluator
        return self.fit(prediction, lcaam.ALL_VISIBLE, known, bases, expected, terms, evaluator)

    def fit(
        self,
        seen: Prediction,
        visibility: np.ndarray,
        known: Known,
        bases: np.ndarray,
        expected: np.ndarray,
        terms: Terms,
        evaluator: Evaluator,
    ) -> Fit:
        """Fit LC-AAM from a prediction, towards an `expected` shape, and score it."""
        limits = self.models.thresholds
        located, points, shape, features, scores, excess = _fitted(
            seen[:4], visibility, known[:], bases, expected, terms[:],
            (limits.doubt, limits.hold), self.models.appearance_model, evaluator[:],
        )  # fmt: skip
        return Fit(
            seen.moved(located, seen.placement, seen.window), points, shape, features, scores, bases, excess
        )

    def appearance(self, window: np.ndarray, points: np.ndarray) -> np.ndarray:
        mesh = self.models.mesh
        return lcaam.warp(lcaam.contrast(window, REACH), points, mesh.corners, mesh.push)[0][0]
