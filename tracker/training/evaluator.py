"""Training the evaluators, on faces that no network or gallery has seen."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from tracker.alignment.aligner import Aligner
from tracker.alignment.evaluator import (
    AVERAGING,
    FEATURES,
    PER_REGION,
    REGIONS,
    REPORTED,
    SHARED,
    Evaluator,
    classify,
)
from tracker.alignment.models import Models
from tracker.geometry.measures import USABLE_NME, point_errors
from tracker.geometry.shapes import POINTS, eye_centres
from tracker.geometry.window import SIZE, placement_around
from tracker.tracking.tracker import FaceTracker
from tracker.training.augment import COVER_CHANCE, Augmenter
from tracker.training.faces import LabelledFace
from tracker.training.sequences import animated
from tracker.tuning import Tuning

# A region is fitted well when its mean error, in % of the eye span, is under its bar. People who
# label faces disagree most about brows and jaw.
BARS = np.array([{"brows": 8.0, "jaw": 11.0}.get(name, USABLE_NME) for name in REGIONS])
QUANTILES = (0, 0.15, 0.4, 0.65, 0.8, 0.9, 0.96, 0.99, 1)  # where ramps start and end
SOFTNESS = 0.45  # in log error; soft labels teach the order among good fits as well as the bar
ROUNDS, RATE = 130, 0.1
FRAMES, FRAME_SIZE = 48, 160

HIDDEN = 0.45  # share of a part's points under cover from which it counts as not seen
UNCOVERED = np.zeros(POINTS, bool)

Example = tuple[np.ndarray, np.ndarray, np.ndarray]  # features; each point's error; whether it is covered


def still_examples(aligner: Aligner, faces: list[LabelledFace], augmenter: Augmenter) -> Iterator[Example]:
    """Each face as it is, then bent, spoilt and started from ever worse windows."""
    locator = aligner.models.locator
    for face in faces:
        for harm in (0, 0, 0, 0.5, 0.5, 1, 1, 2, 2, 3):
            picture, truth, covered = _harmed(face, augmenter, harm)
            start = augmenter.jittered(placement_around(truth), 1.5 + harm)
            sighting = locator.settle(picture, start, -np.inf) if harm < 3 else locator.look(picture, start)
            assert sighting is not None
            fit = (
                aligner.first_fit(picture, sighting)
                if augmenter.rng.random() < 0.5
                else aligner.study(sighting)
            )
            yield fit.features, point_errors(fit.shape, truth), covered


def published_examples(models: Models, faces: list[LabelledFace], augmenter: Augmenter) -> Iterator[Example]:
    """Fits without a locator, from eyes that are off by 3 to 12 % of their distance."""
    for face in faces:
        for noise, harm in ((0.03, 0), (0.03, 0), (0.06, 1), (0.12, 0.5)):
            picture, truth, covered = _harmed(face, augmenter, harm)
            eyes = eye_centres(truth)
            eyes += augmenter.rng.normal(0, noise * np.linalg.norm(eyes[0] - eyes[1]), (2, 2))
            shape, features = models.published.fit(picture, eyes)
            yield features, point_errors(shape, truth), covered


def tracked_examples(models: Models, faces: list[LabelledFace], augmenter: Augmenter) -> Iterator[Example]:
    """Followed and rescued fits, from the real frame loop on animated stills with spoilt stretches."""
    rng = augmenter.rng
    for index, face in enumerate(faces * 2):
        # Rescue as it really happens, or on every frame, so that both kinds of fit are well seen.
        tuning = Tuning(rescue_below=2.0 if index % 4 == 3 else 0.0, other_person=-1.0, after_jump=-1.0)
        tracker, harm, seed = (
            FaceTracker(1, models=models, tuning=tuning),
            rng.uniform(0.7, 2.5),
            rng.integers(2**32),
        )
        for number, (frame, truth) in enumerate(animated(face.picture, face.shape, FRAMES, FRAME_SIZE, rng)):
            covered = UNCOVERED
            if number % 16 >= 10:  # the same harm for six frames
                augmenter.rng = np.random.default_rng((int(seed), number // 16))
                frame, covered = _spoilt_face(frame, truth, augmenter, harm)
            followed = list(tracker.tracks)
            tracker.update((frame + rng.normal(0, 2, frame.shape)).clip(0, 255).astype(np.uint8))
            for track in (track for track in followed if track in tracker.tracks):
                yield track.fit.features, point_errors(track.fit.shape, truth), covered


def _harmed(
    face: LabelledFace, augmenter: Augmenter, harm: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if not harm:
        return face.picture, face.shape, UNCOVERED
    picture, truth = next(animated(face.picture, face.shape, 60, FRAME_SIZE, augmenter.rng))
    picture, covered = _spoilt_face(picture, truth, augmenter, harm)
    return picture, truth, covered


def _spoilt_face(
    frame: np.ndarray, truth: np.ndarray, augmenter: Augmenter, harm: float
) -> tuple[np.ndarray, np.ndarray]:
    """The frame with harm done in a square a little larger than the window, and the points covered."""
    reach = int(0.62 * SIZE)
    left, top = (truth.mean(0).astype(int) - reach).clip(0, len(frame) - 2 * reach)
    square, spoilt = np.s_[top : top + 2 * reach, left : left + 2 * reach], frame.copy()
    if augmenter.rng.random() < COVER_CHANCE * harm:
        spoilt[square] = augmenter.covered(frame[square])
    x, y = truth.round().astype(int).clip(0, len(frame) - 1).T
    covered = (spoilt != frame)[y, x]
    inner = augmenter.spoilt(spoilt[square], harm, may_cover=False)
    spoilt[:] = frame * min(1.0, inner.mean() / (frame[square].mean() + 1))
    spoilt[square] = inner
    return spoilt, covered


def train_evaluator(examples: list[Example]) -> Evaluator:
    features, errors, covered = map(np.stack, zip(*examples, strict=True))
    errors = errors @ AVERAGING.T
    # A hidden part may be guessed well, but nobody should take that guess for a measurement.
    errors[:, 1:][(covered @ AVERAGING.T)[:, 1:] > HIDDEN] = 100
    knots = np.quantile(features, QUANTILES, axis=0).T + 1e-9 * np.arange(len(QUANTILES))
    rises = ((features[..., None] - knots[:, :-1]) / np.diff(knots)).clip(0, 1).astype(np.float32)
    ramps = np.zeros((FEATURES, len(QUANTILES) - 1, len(REGIONS)))
    for region, bar in enumerate(BARS):
        # A part is judged by its own evidence, so that covering one leaves the others' scores alone.
        own = np.arange(PER_REGION) + PER_REGION * region
        shared = np.arange(FEATURES - SHARED, FEATURES)
        used = np.append(own, shared if region == 0 else shared[1])  # a part sees only the eye span
        soft = expit(np.log(bar / errors[:, region]) / SOFTNESS)
        ramps[used, :, region] = _boost(rises[:, used], soft)
    scores = np.stack([classify(row, knots, ramps) for row in features])
    join = np.zeros((REPORTED, len(REGIONS) + 1))
    for region in range(REPORTED):
        used = np.arange(len(REGIONS)) if region == 0 else np.array([region])
        join[region, [*used, -1]] = _logistic(scores[:, used], errors[:, region] < BARS[region])
    return Evaluator(knots, ramps, join)


def _boost(rises: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """LogitBoost. A weak learner is a run of one feature's ramps, and may only lower the score.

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
    score = np.full(len(labels), np.log(labels.mean() / (1 - labels.mean())))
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
        value = np.mean(np.logaddexp(0, odds) - good * odds) + 0.01 * others @ others
        return value, (expit(odds) - good) @ design / len(design) + 0.02 * others

    bounds = [(0, None)] * scores.shape[1] + [(None, None)]
    return minimize(loss, np.zeros(design.shape[1]), jac=True, bounds=bounds).x
