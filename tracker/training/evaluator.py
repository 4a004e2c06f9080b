"""Training the evaluators, on faces that no network or gallery has seen."""

from collections.abc import Iterator
from dataclasses import replace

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
from tracker.geometry.shapes import eye_centres
from tracker.geometry.window import SIZE, placement_around
from tracker.tracking.tracker import FaceTracker
from tracker.training.augment import Augmenter
from tracker.training.faces import LabelledFace
from tracker.training.sequences import animated
from tracker.tuning import Tuning

# A region is fitted well when its mean error, in % of the eye span, is under its bar. People who
# label faces disagree most about brows and jaw.
BARS = np.array([{"brows": 8.0, "jaw": 11.0}.get(name, USABLE_NME) for name in REGIONS])
QUANTILES = (0, 0.15, 0.4, 0.65, 0.8, 0.9, 0.96, 0.99, 1)  # where ramps start and end
SOFTNESS = 0.45  # in log error; soft labels teach the order among good fits as well as the bar
ROUNDS, RATE = 150, 0.1
FRAMES, FRAME_SIZE = 48, 160

Example = tuple[np.ndarray, np.ndarray]  # features, and each point's error


def still_examples(
    aligner: Aligner, faces: list[LabelledFace], augmenter: Augmenter
) -> Iterator[Example]:
    """Each face as it is, then bent, spoilt and started from ever worse windows."""
    for face in faces:
        for harm in (0, 0, 0, 0.5, 0.5, 1, 1, 2, 2, 3):
            picture, truth = face.picture, face.shape
            if harm:
                picture, truth = next(
                    animated(picture, truth, 60, FRAME_SIZE, lambda _, f, __: f, augmenter.rng)
                )
                picture = spoilt_face(picture, truth, augmenter, harm)
            start = augmenter.jittered(placement_around(truth), 1.5 + harm)
            sighting = (
                aligner.models.locator.settle(picture, start, -np.inf)
                if harm < 3
                else aligner.models.locator.look(picture, start)
            )
            assert sighting is not None
            fit = (
                aligner.first_fit(picture, sighting)
                if augmenter.rng.random() < 0.5
                else aligner.study(sighting)
            )
            yield fit.features, point_errors(fit.shape, truth)


def published_examples(
    models: Models, faces: list[LabelledFace], augmenter: Augmenter
) -> Iterator[Example]:
    """Fits without a locator, from eyes that are off by 3 to 12 % of their distance."""
    for face in faces:
        eyes = eye_centres(face.shape)
        for noise in (0.03, 0.03, 0.06, 0.12):
            start = eyes + augmenter.rng.normal(
                0, noise * np.linalg.norm(eyes[0] - eyes[1]), (2, 2)
            )
            picture = (
                face.picture
                if noise < 0.05
                else augmenter.spoilt(
                    face.picture[: min(face.picture.shape), : min(face.picture.shape)], 0.5
                )
            )
            shape, features = models.published.fit(picture, start)
            yield features, point_errors(shape, face.shape)


def tracked_examples(
    models: Models, faces: list[LabelledFace], augmenter: Augmenter
) -> Iterator[Example]:
    """Followed and rescued fits, from the real frame loop on animated stills with spoilt stretches."""
    rng = augmenter.rng
    for face in faces:
        seeds, harm = rng.integers(2**32, size=FRAMES), rng.uniform(1, 3)

        def spoil(number: int, frame: np.ndarray, truth: np.ndarray) -> np.ndarray:
            if number % 16 >= 10:  # the same harm for three frames at a time
                augmenter.rng = np.random.default_rng(seeds[number // 3])  # noqa: B023
                frame = spoilt_face(frame, truth, augmenter, harm)  # noqa: B023
            return (frame + rng.normal(0, 2, frame.shape)).clip(0, 255).astype(np.uint8)

        for rescue_below in (0.0, 2.0):  # never and always
            tuning = replace(Tuning(), rescue_below=rescue_below, other_person=-1.0)
            tracker = FaceTracker(1, models=models, tuning=tuning)
            for frame, truth in animated(face.picture, face.shape, FRAMES, FRAME_SIZE, spoil, rng):
                followed = list(tracker.tracks)
                tracker.update(frame)
                for track in followed:
                    yield track.fit.features, point_errors(track.fit.shape, truth)
    augmenter.rng = rng


def spoilt_face(
    frame: np.ndarray, truth: np.ndarray, augmenter: Augmenter, harm: float
) -> np.ndarray:
    """Harm sized for the face, in a square a little larger than its window."""
    reach = int(0.62 * SIZE)
    left, top = (truth.mean(0).astype(int) - reach).clip(0, len(frame) - 2 * reach)
    square, frame = np.s_[top : top + 2 * reach, left : left + 2 * reach], frame.copy()
    spoilt = augmenter.spoilt(frame[square], harm)
    frame[:] = frame * min(1.0, spoilt.mean() / (frame[square].mean() + 1))
    frame[square] = spoilt
    return frame


def train_evaluator(examples: list[Example]) -> Evaluator:
    features = np.stack([row for row, _ in examples])
    errors = np.stack([row for _, row in examples]) @ AVERAGING.T
    knots = np.quantile(features, QUANTILES, axis=0).T + 1e-9 * np.arange(len(QUANTILES))
    rises = ((features[..., None] - knots[:, :-1]) / np.diff(knots)).clip(0, 1).astype(np.float32)
    ramps = np.zeros((FEATURES, len(QUANTILES) - 1, len(REGIONS)))
    for region, bar in enumerate(BARS):
        # A part is judged by its own evidence, so that covering one leaves the others' scores alone.
        own = np.arange(PER_REGION) + PER_REGION * region
        used = np.arange(FEATURES) if region == 0 else np.append(own, FEATURES - SHARED + 1)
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
        [
            (np.arange(count) >= a) & (np.arange(count) <= b)
            for a in range(count)
            for b in range(a, count)
        ]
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
