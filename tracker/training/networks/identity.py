"""The identity network's recipe: give the labeller's embedding, from a spoilt or turned view of the face.

It needs no names, only faces: real ones, morphs of them, and puppets, which get their photo's embedding.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from tracker.alignment.identity import HEAD_WINDOW
from tracker.geometry.window import SIZE
from tracker.training.augment.spoil import Spoiler
from tracker.training.augment.tensors import DEVICE, ON_GPU, batch_size, happens, tensor, uniform
from tracker.training.augment.windows import jitters, network_input, seen_through
from tracker.training.chunks import kept
from tracker.training.data.bank import VIEW
from tracker.training.data.pool import Pool, joined, morphs
from tracker.training.data.samples import Sample
from tracker.training.data.stock import pool_of
from tracker.training.labelling.recogniser import Recogniser
from tracker.training.networks.layers import IdentityNetwork
from tracker.training.networks.loop import Run, train_network

STEPS, BATCH = 24_000 if ON_GPU else 11_000, batch_size(640)
MORPHS = 750_000 if ON_GPU else 36_000
SHARES = (0.2, 0.62, 0.18) if ON_GPU else (0.42, 0.36, 0.22)  # real faces, morphs, puppets
LABELLED = 256 if ON_GPU else 4  # faces at once; a CPU is fastest on what fits its cache
_HEAD = tensor(HEAD_WINDOW)


def embeddings(recogniser: Recogniser, pool: Pool, rows: Tensor) -> Tensor:
    some = rows.split(LABELLED)
    return torch.cat([recogniser(pool.pictures[each], pool.shapes[each] / VIEW) for each in some])


def train_identity(
    real: Sample, puppets: Sample, recogniser: Recogniser, spoiler: Spoiler, run: Run
) -> tuple[IdentityNetwork, Callable[[], Tensor]]:
    """Returns the network, and a source of inputs like those it learned from."""
    torch.manual_seed(run.seed)
    numbers, firsts = np.unique(real.photo, return_index=True)  # a face's first sample is the plain one
    faces = pool_of(real, np.where(np.nan_to_num(real.visible, nan=1).mean(1) > 0.95, 1, 0.3))
    made_up = morphs(faces, run.scaled(MORPHS))

    def labels() -> list[np.ndarray]:
        own = embeddings(recogniser, faces, tensor(firsts).long()).cpu().numpy()
        new = embeddings(recogniser, made_up, torch.arange(len(made_up.pictures), device=DEVICE)).cpu()
        shot, drawn = (own[np.searchsorted(numbers, each.photo)] for each in (real, puppets))
        return [np.concatenate([shot, new.numpy(), drawn], dtype=np.float16)]

    vectors = tensor(kept(run.checkpoints / "embeddings.npz", labels)[0])
    # An acting puppet is one of many from its photo, and a profile shows little of whom the labeller saw.
    weights = np.where(np.isnan(puppets.expression[:, 0]), 1, 0.25)
    posed = pool_of(puppets, weights * (1.1 - np.abs(puppets.rotation[:, 2, 0])))
    pool = joined(*zip((faces, made_up, posed), SHARES, strict=True))
    faces = made_up = posed = pool  # frees the parts

    def batch() -> tuple[Tensor, Tensor]:
        rows, placements = pool.rows(BATCH), jitters(uniform(0.2, 0.8, BATCH)) @ _HEAD
        placements[..., 0] *= 1 - 2 * happens(0.5, BATCH, 1)
        pictures = seen_through(pool.pictures[rows], placements, SIZE)
        return network_input(spoiler.spoilt(pictures, 0.45)), vectors[rows]

    def loss_of(inputs: Tensor, wanted: Tensor) -> Tensor:
        return 10 * (network(inputs) - wanted).square().sum(1).mean()

    torch.manual_seed(run.seed)
    network = IdentityNetwork("large" if ON_GPU else "small")
    train_network("identity", network, batch, loss_of, STEPS, run)
    return network, lambda: batch()[0]
