"""One face in one picture: locate it, fit LC-AAM, score the fit."""

from typing import NamedTuple

import numpy as np

from tracker.alignment import lcaam
from tracker.alignment.evaluator import REGIONS, Evaluator, confidences, describe_fit, mean_spread
from tracker.alignment.locator import OTHER_STARTS, Sighting, consensus
from tracker.alignment.models import Models
from tracker.alignment.prior import locator_prior
from tracker.geometry.picture import Picture
from tracker.geometry.window import to_picture
from tracker.tuning import Tuning

REACH = 3  # pixels; the contrast filter's scale for fits that start from a locator
_INNER = [list(REGIONS).index(part) for part in ("eye_left", "eye_right", "nose", "mouth")]


class Fit(NamedTuple):
    sighting: Sighting
    points: np.ndarray  # (68, 2) in window units
    shape: np.ndarray  # (68, 2) in picture pixels, with the labels' handedness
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


class Aligner:
    """Fits that use the locator and the gallery, and nothing that is known about the person."""

    def __init__(self, models: Models, tuning: Tuning) -> None:
        self.models, self.tuning = models, tuning

    def confirm(
        self, picture: Picture, placement: np.ndarray, score: float = 0.0, thorough: bool = False
    ) -> Sighting | None:
        """The face in a rough window, if there clearly is one. `score` is the detector's.

        `thorough` tries other starts on a doubtful face, for a picture that gets no second chance.
        """
        tuning, sure, settle = self.tuning, score >= self.tuning.sure_score, self.models.locator.settle
        presence = tuning.keep_presence if sure else tuning.start_presence
        tries = [settle(picture, placement, presence)]
        if thorough and (tries[0] is None or tries[0].spread > tuning.puzzled_above):
            tries += [settle(picture, placement @ change, presence) for change in OTHER_STARTS]
        best = min(filter(None, tries), key=lambda sighting: sighting.spread, default=None)
        return best if best and best.spread <= (tuning.keep_spread if sure else tuning.start_spread) else None

    def is_good(self, fit: Fit) -> bool:
        """Fit to learn from: confident, and with eyes, nose and mouth in view."""
        tuning = self.tuning
        return bool(
            fit.confidence >= tuning.admit_above and fit.scores[_INNER].min() >= tuning.admit_parts_above
        )

    def first_fit(self, picture: Picture, sighting: Sighting) -> Fit:
        """The best fit that one picture allows, from the expert's eight views of the face."""
        expert = self.models.expert
        views = [expert.read(sighting.window, sighting.placement), *expert.other_views(picture, sighting)]
        return self.study(consensus([*views, *map(expert.mirrored, views)]))

    def closer_look(self, quick: Sighting) -> Sighting:
        """The expert's view of the follower's window. It sees the mirror image, so the two err apart."""
        share = self.tuning.expert_share
        return consensus([self.models.expert.mirrored(quick), quick], [share, 1 - share])

    def study(self, sighting: Sighting) -> Fit:
        """Fit against the gallery."""
        return self.fit_still(sighting, self.gallery_bases(sighting), sighting.located, 0.0)

    def gallery_bases(self, sighting: Sighting) -> np.ndarray:
        gallery, tuning = self.models.gallery, self.tuning
        rows = gallery.nearest(
            self.appearance(sighting.window, sighting.located[:, :2].copy()), tuning.gallery_neighbours
        )
        return np.concatenate([gallery.appearances(rows), gallery.components(tuning.global_components)])

    def fit_still(self, sighting: Sighting, bases: np.ndarray, expected: np.ndarray, pull: float) -> Fit:
        models, tuning = self.models, self.tuning
        start, prior = locator_prior(
            sighting.located, models.priors["whitening"], expected, models.priors["stiffness"], pull, 1.0
        )
        points, misfit = lcaam.fit(
            lcaam.contrast(sighting.window, REACH), start, prior, bases, lcaam.ALL_VISIBLE, *models.mesh,
            tuning.gallery_weight, tuning.gallery_noise, tuning.gallery_steps, True,
        )  # fmt: skip
        context = (sighting.scatter, 0.0)
        return self.scored(
            sighting, points, misfit, lcaam.ALL_VISIBLE, bases, models.still_evaluator, context
        )

    def scored(
        self,
        sighting: Sighting,
        points: np.ndarray,
        misfit: np.ndarray,
        visible: np.ndarray,
        bases: np.ndarray,
        evaluator: Evaluator,
        context: tuple[float, float],
    ) -> Fit:
        features = describe_fit(sighting.located, points, misfit, visible, sighting.presence, *context)
        shape = to_picture(points + self.models.priors["handedness"], sighting.placement)
        return Fit(sighting, points, shape, features, confidences(features, *evaluator), bases, context[1])

    def appearance(self, window: np.ndarray, points: np.ndarray) -> np.ndarray:
        mesh = self.models.mesh
        return lcaam.warp(lcaam.contrast(window, REACH), points, mesh.corners, mesh.push)[0][0]
