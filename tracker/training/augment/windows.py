"""Random windows on a pool's faces, so that photos stand for a face that moves in video."""

from functools import cache

import torch
from torch import Tensor

from tracker.geometry.window import CONTRAST_FLOOR, FOLD
from tracker.training.augment import bends
from tracker.training.augment.tensors import happens, normal, pixel_grid, sampled, tensor, uniform
from tracker.training.data.pool import MIRROR, VIEW, Pool

_BUMPS = tensor(bends.BUMPS)


def jitters(looseness: Tensor, shear: float = 0.0) -> Tensor:
    """(N, 2, 3) changes to a window. Looseness 1 is that of a tracked window, 3 of a detected one."""
    x, y, size, angle, stretch, slant = normal(1, 6, len(looseness)).clamp(-2.5, 2.5)
    scale, angle = (0.035 * looseness * size).exp(), 0.05 * looseness * angle
    cos, sin = scale * angle.cos(), scale * angle.sin()
    entries = [cos * (1 + 1.5 * shear * stretch), shear * slant - sin, 0.04 * looseness * x]
    return torch.stack([*entries, sin, cos, 0.04 * looseness * y], 1).view(-1, 2, 3)


@cache
def _terms(size: int) -> Tensor:
    """What a sampling grid is a weighted sum of: x, y, 1 and the bumps, as (terms, size²)."""
    grid = pixel_grid(size).view(-1, 2)
    return torch.cat([grid, torch.ones_like(grid[:, :1]), bends.bump_heights(grid, _BUMPS)], 1).T.contiguous()


def seen_through(pictures: Tensor, weights: Tensor, size: int, outside: str = "border") -> Tensor:
    """Windows of a pool's pictures. `weights` are (N, 2, 3) placements, then any bumps' shifts."""
    grid = (weights / VIEW).flatten(0, 1) @ _terms(size)[: weights.shape[2]]
    return sampled(pictures, grid.view(-1, 2, size, size).permute(0, 2, 3, 1), outside)


def inverted(linear: Tensor) -> Tensor:
    """Of (N, 2, 2). PyTorch's own would wait for the device."""
    a, b, c, d = linear.flatten(1).unbind(1)
    return (torch.stack([d, -b, -c, a], 1) / (a * d - b * c)[:, None]).view(-1, 2, 2)


def windows(
    pool: Pool, rows: Tensor, size: int, placements: Tensor, bend: float = 1.0, flip: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Bent windows on these faces, with their shapes and doubts. Half are mirrored, or those in `flip`."""
    count, flip = len(rows), happens(0.5, len(rows), 1, 1) if flip is None else flip[:, None, None]
    linear, offset = placements[..., :2].clone(), placements[..., 2:]
    linear[..., :1] *= 1 - 2 * flip
    shifts = normal(bend, count, len(_BUMPS), 2) * _BUMPS[:, 3:] * uniform(0, 1.2, count, 1, 1)
    pictures = seen_through(pool.pictures[rows], torch.cat([linear, offset, linear @ shifts.mT], 2), size)
    shapes = bends.unbent((pool.shapes[rows] - offset.mT) @ inverted(linear).mT, shifts, _BUMPS)
    doubts = pool.doubts[rows]
    return (
        pictures,
        torch.where(flip, shapes[:, MIRROR], shapes),
        torch.where(flip[:, 0], doubts[:, MIRROR], doubts),
    )


def levelled(pictures: Tensor) -> Tensor:
    """Each window scaled so that its middle has mean 0 and spread 1."""
    edge = pictures.shape[1] // 6
    variance, mean = torch.var_mean(pictures[:, edge:-edge, edge:-edge], (1, 2), correction=0, keepdim=True)
    return (pictures - mean) * (variance + CONTRAST_FLOOR**2).rsqrt()


def folded(pictures: Tensor, side: int = FOLD) -> Tensor:
    """With square blocks of pixels as channels."""
    return pictures.unflatten(2, (-1, side)).unflatten(1, (-1, side)).transpose(2, 3).flatten(3)


def network_input(pictures: Tensor) -> Tensor:
    """`standardise`, for a batch."""
    return folded(levelled(pictures))
