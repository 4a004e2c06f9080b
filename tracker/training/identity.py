"""The identity network's recipe."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker.alignment.identity import HEAD_WINDOW
from tracker.geometry.window import SIZE
from tracker.training.augment import jitters, network_input, windows
from tracker.training.faces import LabelledFace
from tracker.training.locator import SIDE
from tracker.training.loop import Run, train_network
from tracker.training.networks import IDENTITY_WIDTH, IdentityNetwork
from tracker.training.pool import Pool, pool_of
from tracker.training.spoil import HARM, Spoiler
from tracker.training.tensors import happens, pixel_grid, tensor, uniform

STEPS, BATCH = 14_000, 128
MARGIN, SHARPNESS = 0.25, 24.0  # of the CosFace loss (Wang et al., 2018)
_HEAD = tensor(HEAD_WINDOW)


def _head_windows(pool: Pool, rows: Tensor, spoiler: Spoiler) -> Tensor:
    """Spoilt views of heads, often on another background: a room is not who someone is."""
    count = len(rows)
    placements = jitters(uniform(0.5, 1.5, count), 0.044) @ _HEAD
    pictures = windows(pool, rows, SIZE, placements, bend=1.1)[0]
    x, y = pixel_grid(SIZE).unbind(-1)
    outside = (x / uniform(0.75, 1, count, 1, 1)) ** 2 + (y / uniform(1.05, 1.3, count, 1, 1)) ** 2 > 1
    pictures = torch.where(outside & happens(0.5, count, 1, 1), spoiler.textures(count, SIZE), pictures)
    return spoiler.spoilt(pictures, HARM)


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
        return network_input(_head_windows(pool, rows, spoiler)), labels[rows]

    def loss_of(inputs: Tensor, who: Tensor) -> Tensor:
        cosines = (functional.normalize(network(inputs)) @ functional.normalize(centres.weight).T).float()
        margins = torch.zeros_like(cosines).scatter_(1, who[:, None], MARGIN)
        return functional.cross_entropy(SHARPNESS * (cosines - margins), who)

    train_network("identity", nn.ModuleList([network, centres]), batch, loss_of, STEPS, run)
    return network, lambda: batch()[0]
