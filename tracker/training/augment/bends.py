"""Smooth random bends of a face. These work alike on NumPy arrays and on tensors."""

from math import e
from typing import Any

import numpy as np

# Smooth bumps as (x, y, width, typical shift in x, typical shift in y), in window units. The
# first moves the middle of the face against its outline, as a turn of the head does.
BUMPS = np.array([
    (0, 0, 0.55, 0.07, 0.05), (0, 0.05, 0.2, 0.02, 0.02), (0, 0.8, 0.35, 0.03, 0.04),
    (-0.7, 0.4, 0.35, 0.03, 0.02), (0.7, 0.4, 0.35, 0.03, 0.02),
    (-0.35, -0.7, 0.22, 0.015, 0.025), (0.35, -0.7, 0.22, 0.015, 0.025),
    (-0.3, 0.35, 0.2, 0.025, 0.025), (0.3, 0.35, 0.2, 0.025, 0.025),
])  # fmt: skip


def bump_heights(points: Any, bumps: Any) -> Any:
    """(..., 2) points → (..., bumps)."""
    distance = (points[..., :1] - bumps[:, 0]) ** 2 + (points[..., 1:] - bumps[:, 1]) ** 2
    return e ** (-distance / (2 * bumps[:, 2] ** 2))


def unbent(points: Any, shifts: Any, bumps: Any) -> Any:
    """Solve p + heights(p) · shifts = points for p."""
    result = points
    for _ in range(4):
        result = points - bump_heights(result, bumps) @ shifts
    return result
