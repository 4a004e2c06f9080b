"""Glasses, sunglasses and masks, drawn in 3D on a puppet or on a real face."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

# From (N, 3) mm in ICT's frame to (N, 2) pixels.
Project = Callable[[np.ndarray], np.ndarray]
GLASSES, SUNGLASSES, MASK = range(3)
_ROUND = np.linspace(0, 2 * np.pi, 24, endpoint=False)


class Outfit(NamedTuple):
    """It draws the same thing each time, so that it can stay on through a video."""

    kind: int
    seed: int

    def draw(
        self, picture: np.ndarray, project: Project, rotation: np.ndarray, points: np.ndarray, skin: float
    ) -> np.ndarray:
        """Draw on a float32 picture, in which the landmarks are at `points`. Returns which are now hidden."""
        rng = np.random.default_rng(self.seed)
        if self.kind == MASK:
            opacity = _mask(picture, project, points, skin, rng)
        else:
            opacity = _glasses(picture, project, rotation, skin, self.kind == SUNGLASSES, rng)
        x, y = np.rint(points).astype(int).clip(0, np.array(picture.shape[::-1]) - 1).T
        return opacity[y, x] > 0.5


def _stencil(
    picture: np.ndarray, outlines: list[np.ndarray], thickness: float = 0, closed: bool = True
) -> np.ndarray:
    stencil, fixed = (
        np.zeros(picture.shape, np.uint8),
        [np.rint(16 * one).astype(np.int32) for one in outlines],
    )
    for outline in fixed:
        if thickness:
            cv2.polylines(
                stencil,
                [outline],
                closed,
                int(255 * min(thickness / 1.5, 1)),
                max(round(thickness), 1),
                cv2.LINE_AA,
                4,
            )
        else:
            cv2.fillPoly(stencil, [outline], 255, cv2.LINE_AA, 4)
    return stencil.astype(np.float32) / 255


def _blotches(picture: np.ndarray, cells: int, rng: np.random.Generator) -> np.ndarray:
    return cv2.resize(
        rng.standard_normal((cells, cells), np.float32), picture.shape[::-1], interpolation=cv2.INTER_CUBIC
    )


def _per_mm(project: Project) -> float:
    top, bottom = project(np.array([(0, -40.0, -100), (0, 40, -100)]))
    return float(np.linalg.norm(bottom - top)) / 80


def _glasses(
    picture: np.ndarray,
    project: Project,
    rotation: np.ndarray,
    skin: float,
    dark: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    wide, high = rng.uniform(22, 29), rng.uniform(15, 25) if dark else rng.uniform(12, 22)
    middle, squareness, wrap = (
        rng.uniform(-37, -28),
        rng.uniform(0.45, 1),
        rng.uniform(0.002, 0.006 if dark else 0.004),
    )
    across, down = (np.sign(wave) * np.abs(wave) ** squareness for wave in (np.cos(_ROUND), np.sin(_ROUND)))
    x = wide + rng.uniform(5, 9) + wide * across
    rim = np.column_stack([x, middle + high * down, -113 + wrap * x**2])
    lenses = [project(rim * (side, 1, 1)) for side in (1, -1)]
    glass = _stencil(picture, lenses)
    glare = np.maximum(
        _blotches(picture, int(rng.integers(6, 24)), rng) - rng.uniform(0.3, 2), 0
    ) * rng.uniform(0, 70)
    if dark:
        tint = skin * rng.uniform(0, 0.3 if rng.random() < 0.8 else 0.9) + rng.uniform(0, 0.07) * picture
        picture += glass * (tint + glare - picture)
    else:
        picture += glass * (glare + rng.uniform(0, 15) - rng.uniform(0, 0.25) * picture)
    thickness = rng.uniform(0.6, 2.1) ** 2 * _per_mm(project)
    bars = [project(np.array([rim[13], (0, middle - 0.45 * high, -114), rim[13] * (-1, 1, 1)]))]
    for side in (1, -1):
        if side * rotation[2, 0] < 0.1:
            bars.append(
                project(np.array([rim[22], (70, middle - 6, rim[22, 2] + 8), (77, -36, -25)]) * (side, 1, 1))
            )
    frame = np.maximum(_stencil(picture, lenses, thickness), _stencil(picture, bars, thickness, False))
    picture += frame * (skin * rng.uniform(0.2, 1.25) ** 2 - picture)
    return glass * dark


def _mask(
    picture: np.ndarray, project: Project, points: np.ndarray, skin: float, rng: np.random.Generator
) -> np.ndarray:
    per_mm, ear = _per_mm(project), rng.integers(1, 4)
    top = points[27] + rng.uniform(0.25, 0.8 if rng.random() < 0.85 else 1.5) * (points[30] - points[27])
    front = project(np.array([(0, 35.0, -126), (0, 62, -118)]))
    corners = np.vstack(
        [points[ear : 17 - ear], top, front, *([points[30]] if top[1] < points[30, 1] else [])]
    )
    corners += 0.04 * (corners - corners.mean(0))
    cloth = _stencil(picture, [cv2.convexHull(corners.astype(np.float32))[:, 0]])
    rows = np.arange(len(picture), dtype=np.float32)[:, None] / per_mm + 3 * _blotches(picture, 4, rng)
    pleats = np.sin(rows * rng.uniform(0.25, 0.6)) * max(rng.uniform(-0.08, 0.12), 0)
    pattern = _blotches(picture, 30, rng) * max(rng.uniform(-0.8, 0.3), 0.015)
    tone = rng.choice(
        [rng.uniform(8, 70), skin * rng.uniform(0.8, 1.3), min(skin + rng.uniform(20, 120), 240)]
    )
    strings = [
        np.array([points[side], project(np.array([(way * 76.0, -22, -35)]))[0]])
        for side, way in ((ear, -1), (16 - ear, 1))
    ]
    worn = np.maximum(cloth, 0.7 * _stencil(picture, strings, per_mm, False))
    picture += worn * (tone * np.exp(pleats + pattern + 0.08 * _blotches(picture, 6, rng)) - picture)
    return cloth
