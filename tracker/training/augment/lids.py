"""Shutting the eyes of a face, because labelled photos have almost no blinks."""

import numpy as np

from tracker.geometry.kernel import kernel
from tracker.geometry.shapes import LOWER, UPPER


@kernel
def _draw_lid(picture: np.ndarray, eye: np.ndarray, target: np.ndarray, lash: float) -> None:
    """Slide the lash line of one eye down to the target outline, stretching skin behind it."""
    source = picture.copy()
    width = np.hypot(eye[3, 0] - eye[0, 0], eye[3, 1] - eye[0, 1]) + 1e-6
    ux, uy = (eye[3, 0] - eye[0, 0]) / width, (eye[3, 1] - eye[0, 1]) / width
    along = (eye[:4, 0] - eye[0, 0]) * ux + (eye[:4, 1] - eye[0, 1]) * uy
    down = (eye[:4, 1] - eye[0, 1]) * ux - (eye[:4, 0] - eye[0, 0]) * uy
    goal = (target[:4, 1] - eye[0, 1]) * ux - (target[:4, 0] - eye[0, 0]) * uy
    height, breadth = picture.shape
    cx, cy, reach = int(eye[:, 0].mean()), int(eye[:, 1].mean()), int(width) + 1
    cheek_x = min(max(int(cx - 0.55 * width * uy), 0), breadth - 1)
    cheek_y = min(max(int(cy + 0.55 * width * ux), 0), height - 1)
    for y in range(max(cy - reach, 0), min(cy + reach, height)):
        for x in range(max(cx - reach, 0), min(cx + reach, breadth)):
            u = (x - eye[0, 0]) * ux + (y - eye[0, 1]) * uy
            v = (y - eye[0, 1]) * ux - (x - eye[0, 0]) * uy
            if not 0 < u < width:
                continue
            k = 0 if u < along[1] else 1 if u < along[2] else 2
            t = min(max((u - along[k]) / max(along[k + 1] - along[k], 1e-3), 0.0), 1.0)
            old = down[k] + t * (down[k + 1] - down[k])
            new = goal[k] + t * (goal[k + 1] - goal[k])
            band, top = lash * width, old - 0.3 * width
            if v <= top or v > new + 1.2 or new <= old:
                continue
            skin = 0.0
            if v > new - band:
                origin = min(v - (new - old), old - 0.3)
            else:
                share = (v - top) / (new - band - top)
                origin = top + share * (old - 1.5 * band - top)
                skin = min(1.0, (new - old) / (0.25 * width)) * 2.2 * share * (1 - share)
            sx = min(max(eye[0, 0] + u * ux - origin * uy, 0.0), breadth - 1.001)
            sy = min(max(eye[0, 1] + u * uy + origin * ux, 0.0), height - 1.001)
            ix, iy = int(sx), int(sy)
            fx, fy = sx - ix, sy - iy
            value = (source[iy, ix] * (1 - fx) + source[iy, ix + 1] * fx) * (1 - fy)
            value += (source[iy + 1, ix] * (1 - fx) + source[iy + 1, ix + 1] * fx) * fy
            value += skin * (0.9 * source[cheek_y, cheek_x] - value)
            cover = min(1.0, new + 1.2 - v)
            picture[y, x] = cover * value + (1 - cover) * source[y, x]


def shut_eyes(
    picture: np.ndarray, shape: np.ndarray, amounts: tuple[float, float], lash: float = 0.07
) -> tuple[np.ndarray, np.ndarray]:
    """Lower the right and left lids by these shares of their openings."""
    picture, moved = picture.copy(), shape.copy()
    upper, lower = UPPER[:4], LOWER[:4]
    moved[upper] += np.repeat(amounts, 2)[:, None] * (shape[lower] - shape[upper])
    for first, amount in zip((36, 42), amounts, strict=True):
        if amount > 0:
            _draw_lid(picture, shape[first : first + 6], moved[first : first + 6], lash)
    return picture, moved
