"""Boosting and calibrating an evaluator."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from tracker.alignment.evaluator import (
    AVERAGING,
    FEATURES,
    PER_REGION,
    REGIONS,
    REPORTED,
    SHARED,
    SMALLNESS,
    SPREAD,
    Evaluator,
    classify,
)
from tracker.geometry.measures import USABLE_NME
from tracker.training.fitting.examples import Example

# A region is fitted well when its mean error, in % of the eye span, is under its bar. People who
# label faces disagree most about brows and jaw.
BARS = np.array([{"brows": 8.0, "jaw": 11.0}.get(name, USABLE_NME) for name in REGIONS])
QUANTILES = (0, 0.15, 0.4, 0.65, 0.8, 0.9, 0.96, 0.99, 1)  # where ramps start and end
SOFTNESS = 0.45  # in log error; soft labels teach the order among good fits as well as the bar
ROUNDS, RATE = 130, 0.1
JOIN_PENALTY = 0.01  # on the parts' say in the face's score
HIDDEN = 0.45  # share of a part's points under cover from which it counts as not seen


def train_evaluator(examples: list[Example], doubts: np.ndarray | float = 0.0) -> Evaluator:
    """`doubts` are how far people's labels would lie from those that the errors are against."""
    features, errors, covered = map(np.stack, zip(*examples, strict=True))
    errors = np.hypot(errors, doubts) @ AVERAGING.T
    # A hidden part may be guessed well, but nobody should take that guess for a measurement.
    errors[:, 1:][(covered @ AVERAGING.T)[:, 1:] > HIDDEN] = 100
    knots = np.quantile(features, QUANTILES, axis=0).T + 1e-9 * np.arange(len(QUANTILES))
    rises = ((features[..., None] - knots[:, :-1]) / np.diff(knots)).clip(0, 1).astype(np.float32)
    ramps = np.zeros((FEATURES, len(QUANTILES) - 1, len(REGIONS)))
    for region, bar in enumerate(BARS):
        # A part is judged by its own evidence, so that covering one leaves the others' scores alone.
        own = np.arange(PER_REGION) + PER_REGION * region
        shared = np.arange(FEATURES - SHARED, FEATURES)
        used = np.append(own, shared if region == 0 else SMALLNESS)  # a part sees only the eye span
        soft = expit(np.log(bar / errors[:, region]) / SOFTNESS)
        # Boosting starts from the log spread, which ranks good fits better than it would learn to.
        falls = -np.diff(np.log(knots[own[SPREAD]] + 1e-6))
        lead = rises[:, own[SPREAD]] @ falls
        weight, bias = _logistic(lead[:, None], soft)
        ramps[used, :, region] = _boost(rises[:, used], soft, weight * lead + bias)
        ramps[own[SPREAD], :, region] += weight * falls
    scores = np.stack([classify(row, knots, ramps) for row in features])
    join = np.zeros((REPORTED, len(REGIONS) + 1))
    for region in range(REPORTED):
        used = np.arange(len(REGIONS)) if region == 0 else np.array([region])
        join[region, [*used, -1]] = _logistic(scores[:, used], errors[:, region] < BARS[region])
    return Evaluator(knots, ramps, join)


def _boost(rises: np.ndarray, labels: np.ndarray, score: np.ndarray) -> np.ndarray:
    """LogitBoost from `score`. A weak learner is a run of one feature's ramps, and may only lower the score.

    That constraint, and small steps, are what let a few hundred faces suffice.
    """
    count = rises.shape[2]
    runs = np.array(
        [(np.arange(count) >= a) & (np.arange(count) <= b) for a in range(count) for b in range(a, count)]
    )
    learners = (rises @ runs.T.astype(np.float32)).reshape(len(rises), -1)
    learners -= learners.mean(0)
    norms = np.square(learners).sum(0) * 0.2 + 1
    weights = np.zeros(learners.shape[1])
    for _ in range(ROUNDS):
        slopes = np.minimum((labels - expit(score)).astype(np.float32) @ learners, 0)
        best = np.argmax(slopes**2 / norms)
        step = RATE * slopes[best] / norms[best]
        weights[best] += step
        score += step * learners[:, best]
    return weights.reshape(rises.shape[1], -1) @ runs


def _logistic(scores: np.ndarray, good: np.ndarray) -> np.ndarray:
    """Weights, none negative, then the bias. This is also the calibration."""
    design = np.column_stack([scores, np.ones(len(scores))])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, others = design @ weights, np.pad(weights[1:-1], 1)  # the first classifier leads
        value = np.mean(np.logaddexp(0, odds) - good * odds) + JOIN_PENALTY * others @ others
        return value, (expit(odds) - good) @ design / len(design) + 2 * JOIN_PENALTY * others

    bounds = [(0, None)] * scores.shape[1] + [(None, None)]
    return minimize(loss, np.zeros(design.shape[1]), jac=True, bounds=bounds).x
