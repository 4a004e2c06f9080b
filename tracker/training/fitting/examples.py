"""Good and bad fits for the evaluators to learn from, of faces that no network or gallery has seen."""

from collections.abc import Iterator

import numpy as np
import torch

from tracker.alignment.aligner import Aligner
from tracker.alignment.models import Models
from tracker.geometry.measures import sized_errors
from tracker.geometry.shapes import POINTS, eye_centres
from tracker.geometry.window import placement_around
from tracker.tracking.tracker import FaceTracker
from tracker.training.augment.sequences import animated
from tracker.training.augment.spoil import COVER_CHANCE, Spoiler, on_picture
from tracker.training.augment.tensors import numpy_rng, tensor
from tracker.training.augment.windows import jitters
from tracker.training.data.bank import Pictured
from tracker.tuning import Tuning

FRAMES, FRAME_SIZE = 48, 200
REACH = round(0.39 * FRAME_SIZE)  # pixels either side of a face that are harmed; just past its window
UNCOVERED = np.zeros(POINTS, bool)

Example = tuple[np.ndarray, np.ndarray, np.ndarray]  # features; each point's error; whether it is covered


def still_examples(aligner: Aligner, faces: list[Pictured], spoiler: Spoiler) -> Iterator[Example]:
    """Each face as it is, then bent, spoilt and started from ever worse windows."""
    models, rng = aligner.models, numpy_rng()
    for face in faces:
        for harm in (0, 0, 0, 0.5, 0.5, 1, 1, 2, 2, 3):
            picture, truth, covered = _harmed(face, spoiler, harm, rng)
            jitter = jitters(tensor([1.5 + harm]))[0].cpu().numpy()
            start = placement_around(truth) @ np.vstack([jitter, (0, 0, 1)])
            prediction = (
                models.settle(picture, start, -np.inf)
                if harm < 3
                else models.keyframe_net.predict(picture, start)
            )
            assert prediction is not None
            if rng.random() < 0.5:
                fit = aligner.first_fit(picture, prediction)
            else:
                fit = aligner.keyframe_fit(
                    aligner.refined(models.frame_net.read(prediction.window, prediction.placement))
                )
            yield fit.features, sized_errors(fit.shape, truth), covered


def published_examples(models: Models, faces: list[Pictured], spoiler: Spoiler) -> Iterator[Example]:
    """Fits without a locator, from eyes that are off by 3 to 12 % of their distance."""
    rng = numpy_rng()
    for face in faces:
        for noise, harm in ((0.03, 0), (0.03, 0), (0.06, 1), (0.12, 0.5)):
            picture, truth, covered = _harmed(face, spoiler, harm, rng)
            eyes = eye_centres(truth)
            eyes += rng.normal(0, noise * np.linalg.norm(eyes[0] - eyes[1]), (2, 2))
            shape, features = models.published.fit(picture, eyes)
            yield features, sized_errors(shape, truth), covered


def tracked_examples(models: Models, faces: list[Pictured], spoiler: Spoiler) -> Iterator[Example]:
    """Followed and rescued fits, from the real frame loop on animated stills with spoilt stretches."""
    rng = numpy_rng()
    models.odds = models.odds | {"even": np.array([-10.0, 0.0])}  # every face is the same person's
    for index, face in enumerate(faces * 2):
        # Rescue as it really happens, or on every frame, so that both kinds of fit are well seen.
        tuning = Tuning(rescue_below=2.0 if index % 4 == 3 else 0.0)
        tracker = FaceTracker(1, models=models, tuning=tuning, analyse=False)
        harm, seed = rng.uniform(0.7, 2.5), int(rng.integers(2**32))
        for number, (frame, truth) in enumerate(animated(*face, FRAMES, FRAME_SIZE, rng)):
            covered = UNCOVERED
            if number % 16 >= 10:  # the same harm for six frames
                torch.manual_seed(seed + number // 16)
                frame, covered = _spoilt_face(frame, truth, spoiler, harm)
            followed = list(tracker.tracks)
            tracker.update((frame + rng.normal(0, 2, frame.shape)).clip(0, 255).astype(np.uint8))
            for track in (track for track in followed if track in tracker.tracks):
                yield track.step.fit.features, sized_errors(track.step.fit.shape, truth), covered


def _harmed(
    face: Pictured, spoiler: Spoiler, harm: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if not harm:
        return *face, UNCOVERED
    picture, truth = next(animated(*face, 60, FRAME_SIZE, rng))
    picture, covered = _spoilt_face(picture, truth, spoiler, harm)
    return picture, truth, covered


def _spoilt_face(
    frame: np.ndarray, truth: np.ndarray, spoiler: Spoiler, harm: float
) -> tuple[np.ndarray, np.ndarray]:
    """The frame with harm done round the face, and the points covered."""
    left, top = (truth.mean(0).astype(int) - REACH).clip(0, len(frame) - 2 * REACH)
    square, spoilt = np.s_[top : top + 2 * REACH, left : left + 2 * REACH], frame.copy()
    if torch.rand(()) < COVER_CHANCE * harm:
        spoilt[square] = on_picture(spoiler.covered, frame[square])
    x, y = truth.round().astype(int).clip(0, len(frame) - 1).T
    covered = (spoilt != frame)[y, x]
    inner = on_picture(lambda one: spoiler.spoilt(one, harm, may_cover=False), spoilt[square])
    spoilt[:] = frame * min(1.0, inner.mean() / (frame[square].mean() + 1))
    spoilt[square] = inner
    return spoilt, covered
