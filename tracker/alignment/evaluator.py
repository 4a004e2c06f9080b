"""Scoring a fit: boosted classifiers for the face and its parts, joined by a logistic.

Zhao et al., joint face alignment, eq. 7. The weak learners are ramps on single features, so a
boosted classifier folds into one table and its score moves smoothly from frame to frame.
"""

from typing import NamedTuple

import numpy as np

from tracker.geometry.kernel import kernel
from tracker.geometry.shapes import PARTS, POINTS

# One classifier each. The first seven are reported; the mouth's three only inform the others.
REGIONS = {
    "face": np.arange(POINTS),
    **{name: np.arange(POINTS)[part] for name, part in PARTS.items()},
    "mouth_corner_left": np.array([53, 54, 55, 64]),
    "mouth_corner_right": np.array([48, 49, 59, 60]),
    "mouth_centre": np.array([51, 57, 62, 66]),
}
REPORTED = 1 + len(PARTS)
AVERAGING = np.stack([np.isin(np.arange(POINTS), points) / len(points) for points in REGIONS.values()])
# Features of a region: the locator's spread, the fit's residual, how far the fit is from the
# locator, and how far the spread is above the person's usual. Then the residual and that excess less
# the whole face's: cover is local, where blur and dim light are not.
PER_REGION = 6
SHARED = 4  # features: presence, eye span, and two that the caller knows
FEATURES = PER_REGION * len(REGIONS) + SHARED


class Evaluator(NamedTuple):
    knots: np.ndarray  # (FEATURES, R + 1): where each ramp starts and ends
    ramps: np.ndarray  # (FEATURES, R, regions): what each adds to each classifier
    join: np.ndarray  # (REPORTED, regions + 1): the logistics' weights, bias last

    @classmethod
    def constant(cls, log_odds: float) -> "Evaluator":
        """Stands in while the real one is being trained."""
        join = np.zeros((REPORTED, len(REGIONS) + 1))
        join[:, -1] = log_odds
        return cls(np.tile([0.0, 1.0], (FEATURES, 1)), np.zeros((FEATURES, 1, len(REGIONS))), join)


@kernel
def describe_fit(
    located: np.ndarray,
    points: np.ndarray,
    misfit: np.ndarray,
    visible: np.ndarray,
    presence: float,
    first: float,
    second: float,
) -> np.ndarray:
    """The features of a fit. Each is larger the worse the fit is likely to be."""
    span = np.hypot(points[36, 0] - points[45, 0], points[36, 1] - points[45, 1]) + 1e-3
    features = np.zeros(FEATURES)
    for i in range(POINTS):
        spread = np.exp(located[i, 2]) / span
        apart = np.sqrt((points[i, 0] - located[i, 0]) ** 2 + (points[i, 1] - located[i, 1]) ** 2) / span
        for region in range(len(AVERAGING)):
            share = AVERAGING[region, i]
            features[PER_REGION * region] += share * spread
            features[PER_REGION * region + 1] += share * misfit[i]
            features[PER_REGION * region + 2] += share * apart
            features[PER_REGION * region + 3] += share * (1 - visible[i])
    for first_of_region in range(0, PER_REGION * len(AVERAGING), PER_REGION):
        features[first_of_region + 4] = features[first_of_region + 1] - features[1]
        features[first_of_region + 5] = features[first_of_region + 3] - features[3]
    features[-4], features[-3], features[-2], features[-1] = -presence, -span, first / span, second
    return features


def mean_spread(features: np.ndarray) -> float:
    return -features.item(0) * features.item(-3)  # the first is in eye spans; the other is −span


def local_excess(features: np.ndarray) -> float:
    """How much more the worst part's spread has risen over the person's usual than the face's has."""
    return float(features[PER_REGION - 1 : PER_REGION * REPORTED : PER_REGION].max())


@kernel
def classify(features: np.ndarray, knots: np.ndarray, ramps: np.ndarray) -> np.ndarray:
    scores = np.zeros(ramps.shape[2])
    for f in range(len(features)):
        for r in range(ramps.shape[1]):
            rise = min((features[f] - knots[f, r]) / (knots[f, r + 1] - knots[f, r]), 1.0)
            if rise <= 0:
                break
            for region in range(len(scores)):
                scores[region] += rise * ramps[f, r, region]
    return scores


@kernel
def confidences(features: np.ndarray, knots: np.ndarray, ramps: np.ndarray, join: np.ndarray) -> np.ndarray:
    """(REPORTED,): the chance that the face, then each of its parts, is fitted well."""
    scores, result = classify(features, knots, ramps), join[:, -1].copy()
    for i in range(len(result)):
        for region in range(len(scores)):
            result[i] += join[i, region] * scores[region]
        result[i] = 1 / (1 + np.exp(min(-result[i], 50.0)))
    return result
