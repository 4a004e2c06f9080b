"""Upright faces held on the training device, and new faces made from them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tracker.geometry import shapes
from tracker.training.augment.tensors import (
    DEVICE,
    ON_GPU,
    normal,
    pixel_grid,
    sampled,
    smooth_noise,
    tensor,
    uniform,
)
from tracker.training.data.bank import VIEW

MIRROR, UPPER, LOWER = (torch.from_numpy(p).to(DEVICE) for p in (shapes.MIRROR, shapes.UPPER, shapes.LOWER))
PARTNERS = 80  # a face is morphed with one of so many whose shapes are nearest
GAP_WEIGHT = 8  # in that nearness, since no warp can open a shut mouth or eye
# Making a pool takes three times the memory of its morphs.
MORPH_BYTES = torch.cuda.get_device_properties(0).total_memory // 8 if ON_GPU else 2**31
CHUNK = 500  # faces made at a time


class Pool(NamedTuple):
    pictures: Tensor  # (N, side, side) uint8
    shapes: Tensor  # (N, 68, 2) in window units
    doubts: Tensor  # (N, 68): how far people's labels are expected to lie from those points
    weights: Tensor  # (N,): how often to draw each; they sum to 1

    def rows(self, count: int) -> Tensor:
        draws = torch.searchsorted(self.weights.cumsum(0), uniform(0, 1, count))
        return draws.clamp(max=len(self.weights) - 1)


def joined(*parts: tuple[Pool, float]) -> Pool:
    """Pools, each with its share of the draws."""
    total = sum(share for _, share in parts)
    weighted = (pool._replace(weights=pool.weights * share / total) for pool, share in parts)
    return Pool(*map(torch.cat, zip(*weighted, strict=True)))


def morphs(pool: Pool, count: int) -> Pool:
    """Faces of no one: two like faces warped to a shape between theirs, with patches of each showing.

    A network learns a few thousand faces by heart, but cannot learn their combinations.
    """
    count = min(count, MORPH_BYTES // pool.pictures[0].numel())
    flipped = pool.shapes[:, MIRROR] * tensor([-1, 1])
    pool = joined((pool, 1), (Pool(pool.pictures.flip(2), flipped, pool.doubts[:, MIRROR], pool.weights), 1))
    gaps = (pool.shapes[:, UPPER] - pool.shapes[:, LOWER]).norm(dim=2)
    keys, side = torch.cat([pool.shapes.flatten(1), GAP_WEIGHT * gaps], 1), pool.pictures.shape[1]
    parts = []
    for first in pool.rows(count).split(CHUNK):
        partners = torch.cdist(keys[first], keys).topk(min(PARTNERS, len(keys)), largest=False).indices
        second = partners[:, 1:].gather(1, torch.randint_like(first[:, None], partners.shape[1] - 1))[:, 0]
        shape = pool.shapes[first].lerp(pool.shapes[second], uniform(0, 1, len(first), 1, 1))
        one, other = (
            sampled(pool.pictures[rows], grid, mode="bicubic")
            for rows, grid in zip(
                (first, second), _warps(shape, pool.shapes[first], pool.shapes[second], side), strict=True
            )
        )
        middle = np.s_[:, side // 3 : -side // 3, side // 3 : -side // 3]
        (spread, mean), (its_spread, its_mean) = (
            torch.std_mean(p[middle], (1, 2), keepdim=True) for p in (one, other)
        )
        other = (other - its_mean) * (spread + 5) / (its_spread + 5) + mean
        share = (6 * smooth_noise(len(first), 7, side) + normal(3, len(first), 1, 1) - 1).sigmoid()
        doubts = pool.doubts[first].lerp(pool.doubts[second], sampled(share, shape[:, None] / VIEW)[:, 0])
        picture = one.lerp(other, share).round().clamp(0, 255).byte()
        parts.append((Pool(picture, shape, doubts, torch.ones_like(doubts[:, 0]) / len(first)), len(first)))
    return joined(*parts)


def _warps(target: Tensor, first: Tensor, second: Tensor, side: int) -> tuple[Tensor, ...]:
    """For each of two sets of shapes, the sampling grids that bring them to the target shapes.

    A spline with the kernel r, which does not overshoot where lids or lips nearly touch.
    """
    count, points = target.shape[:2]

    def terms(places: Tensor) -> Tensor:
        distances = torch.cdist(places, target)
        return torch.cat([distances, places, torch.ones_like(places[..., :1])], 2)

    system = torch.zeros(count, points + 3, points + 3, device=DEVICE)
    system[:, :points] = terms(target)
    system[:, points:, :points] = system[:, :points, points:].mT
    system.diagonal(dim1=1, dim2=2)[:, :points] = -2e-3
    sources = torch.nn.functional.pad(torch.cat([first, second], 2), (0, 0, 0, 3))
    coarse = pixel_grid(side // 2).view(1, -1, 2).expand(count, -1, -1) * VIEW
    fields = (terms(coarse) @ torch.linalg.solve(system, sources) / VIEW).mT.unflatten(2, (side // 2, -1))
    return (
        torch.nn.functional.interpolate(fields, (side, side), mode="bilinear").permute(0, 2, 3, 1).split(2, 3)
    )
