"""The training device, and the random draws and resampling that augmentation is built from.

Nothing here waits for the device or copies to it during a step, so a step can be replayed as a CUDA graph.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
ON_GPU = DEVICE.type == "cuda"


def batch_size(on_gpu: int) -> int:
    """A CPU gains nothing from large batches, and has time for far fewer samples."""
    return on_gpu if ON_GPU else on_gpu // 6


def tensor(values: object) -> Tensor:
    return torch.from_numpy(np.asarray(values, np.float32)).to(DEVICE)


def half_precision(kind: torch.dtype = torch.bfloat16) -> torch.autocast:
    # Without native bfloat16 a CPU emulates it, far more slowly than it does float32.
    native = ON_GPU or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(DEVICE.type, kind, native, cache_enabled=False)


def numpy_rng() -> np.random.Generator:
    """A generator that follows PyTorch's seed."""
    return np.random.default_rng(int(torch.randint(2**62, ())))


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape, device=DEVICE).uniform_(low, high)


def normal(spread: float, *shape: int) -> Tensor:
    return torch.empty(shape, device=DEVICE).normal_(0, spread)


def happens(chance: float, *shape: int) -> Tensor:
    return uniform(0, 1, *shape) < chance


def any_of(rows: Tensor, count: int) -> Tensor:
    return rows[torch.randint(len(rows), (count,), device=DEVICE)]


def smooth_noise(count: int, cells: int, size: int) -> Tensor:
    """(count, size, size), with a spread near 1 and `cells` random values across."""
    return resized(normal(1, count, cells, cells), size)


def resized(pictures: Tensor, size: int, mode: str = "bilinear") -> Tensor:
    return functional.interpolate(pictures[:, None], (size, size), mode=mode)[:, 0]


@cache
def pixel_grid(size: int) -> Tensor:
    """(size, size, 2): x and y of each pixel's centre, from -1 to 1 across the picture."""
    axis = (torch.arange(size, device=DEVICE) + 0.5) * 2 / size - 1
    return torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1)


def turned(points: Tensor, angles: Tensor) -> Tensor:
    """(..., H, W, 2) points turned by (N, 1, 1) angles."""
    x, y, cos, sin = points[..., 0], points[..., 1], angles.cos(), angles.sin()
    return torch.stack([cos * x - sin * y, sin * x + cos * y], -1)


def sampled(pictures: Tensor, grid: Tensor, outside: str = "border", mode: str = "bilinear") -> Tensor:
    """(N, H, W) pictures at (N, h, w, 2) places."""
    return functional.grid_sample(pictures[:, None].float(), grid, mode, outside, align_corners=False)[:, 0]
