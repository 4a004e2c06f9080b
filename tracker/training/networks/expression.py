"""The expression network's recipe.

Puppets give exact shapes. Real faces give only what is ruled out, and on that alone the last layers learn to
read every real face as faint. So those are learnt again from the puppets' shapes, over the first layers as
they are; that teacher's mean over several views labels the real faces; and all layers then learn from both.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tracker.analysis.blendshapes import CHANNELS, MEASURED, MIRRORED, channels
from tracker.analysis.reading import OWN
from tracker.geometry.window import SIZE
from tracker.training.augment.spoil import Spoiler
from tracker.training.augment.tensors import DEVICE, batch_size, tensor, uniform
from tracker.training.augment.windows import jitters, network_input, windows
from tracker.training.data.pool import Pool
from tracker.training.data.samples import Sample
from tracker.training.data.stock import levelling, pool_of
from tracker.training.networks.layers import ExpressionNetwork
from tracker.training.networks.loop import RATE, Run, train_network
from tracker.training.networks.losses import known_entropy

TEACHER_VIEWS = 3
SHARES = (0.4, 0.48, 0.12)  # of a batch: real faces, puppets that act, puppets that keep their photo's face
BATCH = batch_size(384)  # faces, each shown twice
_PARTS = (OWN, len(CHANNELS), MEASURED)
_LOOKS = channels("eyeLook")  # the eye network's business


class Course(NamedTuple):
    steps: int
    rate: float
    agreement: float  # weight of the gap between two views' shapes


COURSES = {
    "trunk": Course(16_000, RATE, 0.6),
    "teacher": Course(1400, RATE, 0.0),
    "expression": Course(2400, RATE / 3, 0.6),
    "sides": Course(1300, RATE / 3, 0.6),
}
LOPSIDED = 12  # times as often in the last course; from a fair draw, one raised brow is read as next to none


class Faces(NamedTuple):
    pool: Pool
    facing: Tensor
    expression: Tensor
    peer: Tensor
    twin: Tensor  # the row that shows the same expression: a puppet's photo, or its own


def interest(puppets: Sample) -> np.ndarray:
    """How often to draw each: more for rare and lopsided shapes, and less for profiles, which show little."""
    shapes = np.nan_to_num(puppets.expression)
    shapes[:, _LOOKS] = 0
    rarity = (shapes / (shapes.mean(0) + 1e-3)).mean(1) + 3 * np.abs(shapes - shapes[:, MIRRORED]).max(1) ** 2
    return np.where(np.abs(puppets.rotation[:, 2, 0]) < 0.75, 1, 0.4) * (0.8 + 0.4 * rarity)


def train_expression(
    real: Sample, puppets: Sample, spoiler: Spoiler, run: Run
) -> tuple[ExpressionNetwork, Callable[[], Tensor]]:
    """Returns the network, and a source of inputs like those it learned from."""
    both = Sample(*map(np.concatenate, zip(real, puppets, strict=True)))
    kinds = np.concatenate([np.zeros(len(real.photo), int), 1 + np.isnan(puppets.expression[:, 0])])
    weights = np.concatenate([1 + 2 * _is_lively(real), interest(puppets)])
    weights /= np.bincount(kinds, weights)[kinds]
    numbers, firsts = np.unique(real.photo, return_index=True)  # a face's first sample is the plain one
    twins = np.where(kinds == 2, firsts[np.searchsorted(numbers, both.photo)], np.arange(len(kinds)))
    both.expression[:, _LOOKS] = np.nan
    faces = Faces(
        pool_of(both),
        tensor(-both.rotation[..., 2]),
        tensor(both.expression),
        tensor(both.peer),
        tensor(twins).long(),
    )
    shares = weights * np.take(SHARES, kinds)
    faces = faces._replace(pool=faces.pool._replace(weights=tensor(shares / shares.sum())))
    torch.manual_seed(run.seed)
    _train("trunk", first := ExpressionNetwork(), faces, spoiler, run)
    torch.manual_seed(run.seed)
    network = ExpressionNetwork()
    for number, layer in enumerate(first.layers[:-1]):
        network.layers[number] = layer.requires_grad_(False)
    acted = torch.where(tensor(kinds)[:, None] == 1, faces.expression, torch.nan)
    _train("teacher", network, faces._replace(expression=acted), spoiler, run)
    faces = _labelled(faces, network, len(real.photo), spoiler)
    _train("expression", network.requires_grad_(), faces, spoiler, run)
    shares = np.where(kinds == 1, shares * (1 + LOPSIDED * _is_lopsided(both.expression)), shares)
    shares *= np.take(SHARES / np.bincount(kinds, shares, len(SHARES)).clip(1e-12), kinds)
    faces = faces._replace(pool=faces.pool._replace(weights=tensor(shares / shares.sum())))
    _train("sides", network, faces, spoiler, run)
    return network, lambda: _view(faces, faces.pool.rows(BATCH), spoiler, 0.5, 0.4)[0]


def _is_lopsided(shapes: np.ndarray) -> np.ndarray:
    """In the brows, the nose or the lips' corners. Winks are common enough already."""
    apart = np.abs(np.nan_to_num(shapes - shapes[:, MIRRORED]))
    pairs = channels("brow", "nose", "mouthSmile", "mouthFrown", "mouthDimple", "mouthStretch")
    return (apart[:, pairs].max(1) > 0.3) & (apart[:, channels("eyeBlink")].max(1) == 0)


def _is_lively(real: Sample) -> np.ndarray:
    """Photos are mostly of smiles and of rest, so the others are drawn more often."""
    peer = np.nan_to_num(real.peer)
    strong = peer[:, channels("browDown", "browInnerUp", "mouthPucker")].max(1) > 0.6
    odd = peer[:, channels("mouthFrown", "mouthLeft", "mouthRight", "mouthFunnel", "eyeWide")].max(1) > 0.12
    wide = peer[:, channels("jawOpen", "mouthShrugLower", "mouthRoll")].max(1) > 0.35
    return (strong | odd | wide) & (peer[:, channels("mouthSmile")].max(1) < 0.5)


def _view(
    faces: Faces, rows: Tensor, spoiler: Spoiler, looseness: float, harm: float
) -> tuple[Tensor, Tensor]:
    """Inputs, and where the head points in each. The network is symmetric, so none is mirrored."""
    placements, unflipped = jitters(uniform(0.4 * looseness, 1.3 * looseness, len(rows)), 0.015), rows < 0
    pictures = windows(faces.pool, rows, SIZE, placements, 0.6 * looseness, unflipped)[0]
    facing = (levelling(placements) @ faces.facing[rows, :, None])[..., 0]
    return network_input(spoiler.spoilt(pictures, harm, may_cover=harm > 0.5)), facing


def _train(name: str, network: ExpressionNetwork, faces: Faces, spoiler: Spoiler, run: Run) -> None:
    def batch() -> tuple[Tensor, ...]:
        rows = faces.pool.rows(BATCH)
        views = _view(faces, faces.twin[rows], spoiler, 0.4, 0.15), _view(faces, rows, spoiler, 0.7, 0.7)
        inputs, facing = map(torch.cat, zip(*views, strict=True))
        return (
            inputs,
            facing,
            *(label[faces.twin[rows]].repeat(2, 1) for label in (faces.expression, faces.peer)),
        )

    def loss_of(inputs: Tensor, facing: Tensor, expression: Tensor, peer: Tensor) -> Tensor:
        output = network(inputs)
        ahead, own, labeller = output.split(_PARTS, 1)
        clear, spoilt = output[:, OWN:].sigmoid().split(BATCH)
        # Where nothing is known, the spoilt view learns from the clear one.
        unknown = expression[BATCH:].isnan() & (COURSES[name].agreement > 0)
        guess = torch.where(unknown, clear[:, : len(CHANNELS)].detach(), torch.nan)
        return (
            known_entropy(own, expression) + 0.4 * known_entropy(labeller, peer)
            + 0.5 * known_entropy(own[BATCH:], guess) + 1.5 * functional.l1_loss(ahead, facing)
            + COURSES[name].agreement * functional.huber_loss(clear, spoilt, "none", 0.05).sum(1).mean() / 0.2
        )  # fmt: skip

    train_network(name, network, batch, loss_of, COURSES[name].steps, run, rate=COURSES[name].rate)


@torch.no_grad()
def _labelled(faces: Faces, teacher: ExpressionNetwork, count: int, spoiler: Spoiler) -> Faces:
    """With the teacher's reading of the first `count`, wherever nothing else is known."""
    torch.manual_seed(0)
    expression, peer = faces.expression.clone(), faces.peer.clone()
    for rows in torch.arange(count, device=DEVICE).split(BATCH):
        views = [teacher(_view(faces, rows, spoiler, 0.35, 0)[0]).sigmoid() for _ in range(TEACHER_VIEWS)]
        for known, read in zip(
            (expression, peer), torch.stack(views).mean(0).split(_PARTS, 1)[1:], strict=True
        ):
            known[rows] = torch.where(known[rows].isnan(), read, known[rows])
    expression[:, _LOOKS] = 0
    return faces._replace(expression=expression, peer=peer)
