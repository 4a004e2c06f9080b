"""Clips with known landmarks, made by moving and bending a labelled still."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from tracker.geometry.window import placement_around, to_window
from tracker.training.augment.bends import BUMPS, bump_heights, unbent
from tracker.training.augment.lids import shut_eyes
from tracker.training.data.bank import VIEW
from tracker.training.puppets.film import wander


def animated(
    picture: np.ndarray, shape: np.ndarray, count: int, size: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Grey frames of `size` pixels with their true shapes: the head sways, the face works, the eyes blink."""

    smooth = partial(wander, rng, count)
    axis = ((np.arange(size) + 0.5) * 2 / size - 1) * VIEW
    grid = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2).astype(np.float32)
    heights = bump_heights(grid, BUMPS).astype(np.float32)
    bends = smooth(len(BUMPS), 2, pace=5) * BUMPS[:, 3:] * 0.55
    placement, blink = placement_around(shape), rng.integers(count)
    for number, (bend, (x, y, zoom, roll)) in enumerate(zip(bends, smooth(4, pace=7), strict=True)):
        shut = min(0.95, max(0.0, 1.3 - abs(number - blink) / 2.5))
        face, points = shut_eyes(picture, shape, (shut, shut)) if shut else (picture, shape)
        source = grid + heights @ bend.astype(np.float32)
        source = cv2.transform(source.reshape(size, size, 2), placement)
        frame = cv2.remap(face, source, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        points = (unbent(to_window(points, placement), bend, BUMPS) / VIEW + 1) * size / 2 - 0.5
        sway = cv2.getRotationMatrix2D((size / 2, size / 2), 5 * roll, np.exp(0.04 * zoom))
        sway[:, 2] += 0.035 * size * np.array([x, y])
        frame = cv2.warpAffine(frame, sway, (size, size), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
        truth = points @ sway[:, :2].T + sway[:, 2]
        yield frame, truth
