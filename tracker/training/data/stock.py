"""Samples on the training device, and windows drawn from them with their labels."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tracker.geometry.window import SIZE
from tracker.training.augment.tensors import DEVICE, happens, tensor
from tracker.training.augment.windows import jitters, windows
from tracker.training.data.bank import Bank
from tracker.training.data.pool import MIRROR, Pool
from tracker.training.data.samples import Sample

_FLIP = tensor([-1, 1, 1])


def pool_of(samples: Sample | Bank, weights: np.ndarray | None = None) -> Pool:
    weights = np.ones(len(samples.picture)) if weights is None else weights
    pictures, shapes, doubts = (torch.from_numpy(column).to(DEVICE) for column in samples[:3])
    return Pool(pictures, shapes, doubts, tensor(weights / weights.sum()))


def levelling(placements: Tensor) -> Tensor:
    """(N, 3, 3): the turn from a pool's axes to those of windows that are so placed."""
    level = functional.pad(functional.normalize(placements[..., :2], dim=1).mT, (0, 1, 0, 1))
    level[:, 2, 2] = 1
    return level


class Stock(NamedTuple):
    """What a landmark network learns from."""

    pool: Pool
    visible: Tensor
    rotation: Tensor

    @classmethod
    def of(cls, samples: Sample, weights: np.ndarray | None = None) -> Stock:
        return cls(pool_of(samples, weights), tensor(samples.visible), tensor(samples.rotation))

    @classmethod
    def of_points(cls, pool: Pool) -> Stock:
        return cls(pool, pool.doubts * torch.nan, pool.doubts[:, :9].view(-1, 3, 3) * torch.nan)

    def drawn(self, count: int, looseness: float, bend: float) -> tuple[Tensor, ...]:
        """Windows, and their shapes, doubts, visibility and rotation."""
        rows, flip = self.pool.rows(count), happens(0.5, count)
        placements = jitters(looseness * (1 + 2 * happens(0.17, count)), 0.04 * bend)
        visible, signs = self.visible[rows], torch.where(flip[:, None], _FLIP, 1)
        return (
            *windows(self.pool, rows, SIZE, placements, bend, flip),
            torch.where(flip[:, None], visible[:, MIRROR], visible),
            levelling(placements) @ self.rotation[rows] * signs[:, None] * signs[..., None],
        )
