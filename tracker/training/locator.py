"""The locator's recipe."""

from fractions import Fraction
from math import ceil
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tracker.alignment.locator import Locator
from tracker.alignment.network import load_network
from tracker.geometry.measures import nme
from tracker.geometry.shapes import LOWER, UPPER
from tracker.geometry.window import cut, placement_around, standardised, to_window
from tracker.training.augment import Augmenter
from tracker.training.export import RANGE_SAMPLES, export
from tracker.training.faces import LabelledFace, mean_shape, rarity
from tracker.training.loop import tensor, train_network
from tracker.training.networks import LocatorNetwork
from tracker.training.unlabelled import SUREST, Found, model_labelled

STEPS, QUICK_STEPS = 46_000, 24_000
RELABEL_AT = (Fraction(14, 46), Fraction(30, 46))  # of the steps
FINISH, FINISH_RATE = 0.07, 6e-4  # as a share of the steps, and its learning rate
MODEL_LABELLED = 0.4  # share of the labelled samples from then on
LABELLED, OPENINGS_ONLY, NO_FACE = 112, 10, 6  # samples of each kind in a batch


def train_locator(
    faces: list[LabelledFace],
    openings: list[LabelledFace],
    validation: list[LabelledFace],
    augmenter: Augmenter,
    checkpoint: Path,
    steps: int,
    seed: int,
    found: list[Found],
    teacher: Path | None,
) -> LocatorNetwork:
    """`openings` are model-labelled faces, trusted only for the gaps between lids and lips.

    The full network soon learns the labelled faces by heart, so part-way it labels the `found`
    faces itself, from several clean views, and goes on to learn those from spoilt ones. Given a
    `teacher` to label them instead, this trains the quick form, the follower.
    """
    torch.manual_seed(seed)
    network = LocatorNetwork(mean_shape(faces), quick=teacher is not None)
    pool, weights, finishing = faces, rarity(faces), False
    # The follower's windows are well placed, and it alone sees most blinks and winks.
    looseness, lids, winks = (0.75, 0.22, 0.5) if teacher else (1, 0.14, 0.25)

    def loss_of_batch(rng: np.random.Generator) -> Tensor:
        augmenter.rng = rng
        picks = rng.choice(len(pool), LABELLED, p=weights)
        teaches_spread = picks < len(faces) if finishing else np.ones(LABELLED)
        samples = [
            augmenter.window(pool[i], (3 if rng.random() < 0.2 else 1) * looseness, lids=lids, winks=winks)
            for i in picks
        ]
        if openings:
            picks = rng.integers(len(openings), size=OPENINGS_ONLY)
            samples += [augmenter.window(openings[i], looseness=1, lids=0) for i in picks]
        windows = [window for window, _ in samples]
        windows += [_no_face(faces, augmenter) for _ in range(NO_FACE)]
        batch = np.concatenate([standardised(augmenter.spoilt(window)) for window in windows])
        points, is_face = network(tensor(batch))
        return _loss(points, is_face[:, 0], tensor([shape for _, shape in samples]), tensor(teaches_spread))

    def report() -> str:
        seen = faces[:: max(1, len(faces) // 300)]
        return f"NME {_error(network, seen):.2f}, on validation {_error(network, validation):.2f}"

    def learn_from(labeller: Path) -> None:
        nonlocal pool, weights
        if extra := model_labelled(found, Locator(load_network(labeller)), SUREST):
            pool = faces + extra
            weights = np.append((1 - MODEL_LABELLED) * rarity(faces), MODEL_LABELLED * rarity(extra))

    if teacher is not None:
        learn_from(teacher)
    for until in () if teacher else (ceil(share * steps) for share in RELABEL_AT):
        snapshot = checkpoint.with_name(f"teacher-{until}.onnx")
        if not snapshot.exists():
            train_network(network, loss_of_batch, steps, checkpoint, seed, report, until)
            export_locator(network, faces, augmenter, snapshot)
        learn_from(snapshot)
    train_network(network, loss_of_batch, steps, checkpoint, seed, report)
    # A network agrees with model-made labels better than with people's, which makes its spreads too
    # hopeful. So it finishes by learning them from people's labels alone.
    finishing, last_steps = True, ceil(FINISH * steps)
    finish = checkpoint.with_stem(checkpoint.stem + "-finish")
    train_network(network, loss_of_batch, last_steps, finish, seed + 1, report, rate=FINISH_RATE)
    return network


def export_locator(
    network: LocatorNetwork, faces: list[LabelledFace], augmenter: Augmenter, path: Path
) -> None:
    augmenter.rng = np.random.default_rng(0)
    windows = (augmenter.window(face, 1)[0] for face in faces[:: 1 + len(faces) // RANGE_SAMPLES])
    export(network, [standardised(augmenter.spoilt(window, 0.5)) for window in windows], path)


def _no_face(faces: list[LabelledFace], augmenter: Augmenter) -> np.ndarray:
    """Scenery, or what a track is left looking at when its face moves off: hair, neck, an ear."""
    rng = augmenter.rng
    if rng.random() < 0.5:
        return augmenter.texture()
    face = faces[rng.integers(len(faces))]
    angle, scale = rng.uniform(0, 2 * np.pi), rng.uniform(0.3, 1)
    x, y = (0.8 + 0.7 * scale) * np.array([np.cos(angle), np.sin(angle)])
    beside = placement_around(face.shape) @ np.array([[scale, 0, x], [0, scale, y], [0, 0, 1]])
    return cut(face.picture, augmenter.jittered(beside, 2))


def _loss(output: Tensor, is_face: Tensor, truth: Tensor, teaches_spread: Tensor) -> Tensor:
    miss = output[: len(truth), :, :2] - truth
    distance = (miss[:LABELLED].square().sum(2) + 1e-6).sqrt()
    eye_span = (truth[:LABELLED, 36] - truth[:LABELLED, 45]).norm(dim=1).clamp(min=0.6)
    gaps = (miss[:, UPPER, 1] - miss[:, LOWER, 1]).abs()
    log_spread = output[:LABELLED, :, 2]
    laplace = distance.detach() / log_spread.exp() + log_spread
    present = (torch.arange(len(is_face), device=is_face.device) < len(truth)).float()
    return (
        30 * (distance.mean(1) / eye_span).mean()
        + 6 * gaps[:LABELLED].mean()
        + 3 * gaps[LABELLED:].sum() / (OPENINGS_ONLY * len(UPPER))
        + 0.3 * (laplace.mean(1) * teaches_spread).sum() / teaches_spread.sum()
        + 0.5 * functional.binary_cross_entropy_with_logits(is_face, present)
    )


def _error(network: LocatorNetwork, faces: list[LabelledFace]) -> float:
    """NME from true windows, to watch training by."""
    placed = [(face, placement_around(face.shape)) for face in faces]
    batch = np.concatenate([standardised(cut(face.picture, place)) for face, place in placed])
    truth = np.stack([to_window(face.shape, place) for face, place in placed])
    return float(nme(network(tensor(batch))[0][..., :2].cpu().numpy(), truth).mean())
