"""The identity network's recipe."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker.alignment.identity import HEAD_WINDOW
from tracker.geometry.window import SIZE
from tracker.training.augment import jitters, network_input, windows
from tracker.training.bends import bump_heights
from tracker.training.faces import LabelledFace
from tracker.training.locator import SIDE
from tracker.training.loop import Run, train_network
from tracker.training.networks import IDENTITY_WIDTH, IdentityNetwork
from tracker.training.pool import Pool, pool_of
from tracker.training.spoil import HARM, Spoiler
from tracker.training.tensors import happens, normal, pixel_grid, sampled, smooth_noise, tensor, uniform

STEPS, BATCH = 16_000, 128
MARGIN, SHARPNESS = 0.25, 24.0  # of the CosFace loss (Wang et al., 2018)
TURN = 0.085  # about 12°
PATCHED = 0.5  # share of the heads
_HEAD = tensor(HEAD_WINDOW)
_MIDDLE = (0, -HEAD_WINDOW[1, 2] / HEAD_WINDOW[1, 1])  # of the face, in a head window
_DOME, _NOSE = bump_heights(pixel_grid(SIZE), tensor([(*_MIDDLE, 0.6), (*_MIDDLE, 0.14)])).unbind(-1)


def _head_windows(pool: Pool, rows: Tensor, spoiler: Spoiler) -> Tensor:
    """Views of heads, often on another background: a room is not who someone is."""
    count = len(rows)
    placements = jitters(uniform(0.5, 1.5, count), 0.044) @ _HEAD
    pictures = windows(pool, rows, SIZE, placements, bend=1.1)[0]
    x, y = pixel_grid(SIZE).unbind(-1)
    outside = (x / uniform(0.75, 1, count, 1, 1)) ** 2 + (y / uniform(1.05, 1.3, count, 1, 1)) ** 2 > 1
    return torch.where(outside & happens(0.5, count, 1, 1), spoiler.textures(count, SIZE), pictures)


def _nodded_and_turned(heads: Tensor) -> Tensor:
    """Each head as a dome with a nose, seen from another side. Photos of people are nearly all level."""
    count, grid = len(heads), pixel_grid(SIZE)
    depth = 1.6 * _DOME + 0.4 * _NOSE - 0.9
    turns = normal(TURN, count, 1, 1, 2).clamp(-2 * TURN, 2 * TURN) * happens(0.6, count, 1, 1, 1)
    return sampled(heads, grid + depth[..., None] * turns)


def _patched(heads: Tensor) -> tuple[Tensor, Tensor]:
    """Some heads with patches of the one before, and how much of each is left."""
    count = len(heads)
    patches = (6 * smooth_noise(count, 4, SIZE) + normal(2, count, 1, 1)).sigmoid()
    mask = patches * happens(PATCHED, count, 1, 1)
    brightness = heads.mean((1, 2), keepdim=True) + 1
    others = (heads / brightness).roll(1, 0) * brightness
    return heads.lerp(others, mask), 1 - (mask * _DOME).sum((1, 2)) / _DOME.sum()


def train_identity(
    people: list[list[LabelledFace]], spoiler: Spoiler, run: Run
) -> tuple[IdentityNetwork, Callable[[], Tensor]]:
    """`people` holds each person's photos. Those with a single photo still teach what differs.

    Returns the network, and a source of inputs like those it learned from.
    """
    torch.manual_seed(run.seed)
    network, centres = IdentityNetwork(), nn.Linear(IDENTITY_WIDTH, len(people), bias=False)
    labels = tensor([label for label, faces in enumerate(people) for _ in faces]).long()
    weights = tensor([1 if len(faces) > 1 else 0.6 for faces in people])[labels]
    pool = pool_of([face for faces in people for face in faces], SIDE)._replace(
        weights=weights / weights.sum()
    )

    def batch() -> tuple[Tensor, Tensor]:
        rows = pool.rows(BATCH)
        heads, own = _patched(_head_windows(pool, rows, spoiler))
        who = torch.zeros(BATCH, len(people), device=own.device).scatter_(1, labels[rows, None], 1.0)
        heads = spoiler.spoilt(_nodded_and_turned(heads), HARM)
        return network_input(heads), who.roll(1, 0).lerp(who, own[:, None])

    def loss_of(inputs: Tensor, who: Tensor) -> Tensor:
        cosines = (functional.normalize(network(inputs)) @ functional.normalize(centres.weight).T).float()
        return functional.cross_entropy(SHARPNESS * (cosines - MARGIN * who), who)

    train_network("identity", nn.ModuleList([network, centres]), batch, loss_of, STEPS, run)
    return network, lambda: batch()[0]
