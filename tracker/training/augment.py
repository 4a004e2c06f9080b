"""Ways to bend and spoil a face, so that few labelled photos stand for real video."""

import cv2
import numpy as np

from tracker.geometry.kernel import kernel
from tracker.geometry.shapes import LOWER, UPPER, mirrored
from tracker.geometry.window import SIZE, placement_around, to_window
from tracker.training.faces import LabelledFace

_AXIS = ((np.arange(SIZE) + 0.5) * 2 / SIZE - 1).astype(np.float32)
COVER_CHANCE = 0.3
_SAME = np.eye(3)
_GRID = np.stack(np.meshgrid(_AXIS, _AXIS), -1).reshape(-1, 2)
# Smooth bumps as (x, y, width, typical shift in x, typical shift in y), in window units. The
# first moves the middle of the face against its outline, as a turn of the head does.
BUMPS = np.array([
    (0, 0, 0.55, 0.07, 0.05), (0, 0.05, 0.2, 0.02, 0.02), (0, 0.8, 0.35, 0.03, 0.04),
    (-0.7, 0.4, 0.35, 0.03, 0.02), (0.7, 0.4, 0.35, 0.03, 0.02),
    (-0.35, -0.7, 0.22, 0.015, 0.025), (0.35, -0.7, 0.22, 0.015, 0.025),
    (-0.3, 0.35, 0.2, 0.025, 0.025), (0.3, 0.35, 0.2, 0.025, 0.025),
])  # fmt: skip


@kernel
def warp_terms(points: np.ndarray) -> np.ndarray:
    terms = np.ones((len(points), 3 + len(BUMPS)), np.float32)
    for i in range(len(points)):
        terms[i, 0], terms[i, 1] = points[i, 0], points[i, 1]
        for j in range(len(BUMPS)):
            distance = (points[i, 0] - BUMPS[j, 0]) ** 2 + (points[i, 1] - BUMPS[j, 1]) ** 2
            terms[i, 3 + j] = np.exp(-distance / (2 * BUMPS[j, 2] ** 2))
    return terms


@kernel
def unbent(points: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Solve p + bumps(p) · shifts = points for p."""
    result = points.copy()
    for _ in range(4):
        terms = warp_terms(result)
        result[:] = points
        for i in range(len(points)):
            for j in range(len(shifts)):
                result[i, 0] -= terms[i, 3 + j] * shifts[j, 0]
                result[i, 1] -= terms[i, 3 + j] * shifts[j, 1]
    return result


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


def motion_blur(picture: np.ndarray, length: float, angle: float) -> np.ndarray:
    reach = int(length / 2) + 1
    axis = np.arange(-reach, reach + 1, dtype=np.float32)
    along = np.abs(axis * np.cos(angle) + axis[:, None] * np.sin(angle))
    across = np.abs(axis * np.sin(angle) - axis[:, None] * np.cos(angle))
    streak = np.clip(length / 2 + 0.5 - along, 0, 1) * np.maximum(1 - across, 0)
    used = streak[streak.any(1)][:, streak.any(0)]
    return cv2.filter2D(picture, -1, used / used.sum(), borderType=cv2.BORDER_REPLICATE)


class Augmenter:
    """Random windows of labelled faces. All chance comes from `rng`."""

    def __init__(self, backgrounds: list[np.ndarray], rng: np.random.Generator) -> None:
        self.rng = rng
        self._backgrounds = backgrounds
        self._terms = warp_terms(_GRID)
        self._noise = np.random.default_rng(0).standard_normal((384, 384), np.float32)

    def window(
        self,
        face: LabelledFace,
        looseness: float,
        bend: float = 1.0,
        lids: float = 0.14,
        winks: float = 0.25,
        frame: np.ndarray = _SAME,
    ) -> tuple[np.ndarray, np.ndarray]:
        """A clean window and its shape. Looseness 1 is a tracked window, 3 a detected one.

        `lids` is the chance that the eyes are lowered, and `winks` that it is then only one.
        """
        rng = self.rng
        picture = face.planes[rng.integers(len(face.planes))] if rng.random() < 0.5 else face.picture
        shape = face.shape
        if rng.random() < lids:
            amount = rng.uniform(0.88, 1) if rng.random() < 0.6 else rng.uniform(0.2, 0.9)
            wink = rng.integers(round(2 / winks))
            amounts = (amount * (wink != 0), amount * (wink != 1))
            picture, shape = shut_eyes(picture, shape, amounts, rng.uniform(0.04, 0.1))
        placement = self.jittered(placement_around(shape) @ frame, looseness, 0.04 * bend)
        shifts = rng.standard_normal((len(BUMPS), 2)) * BUMPS[:, 3:] * (bend * rng.uniform(0, 1.2))
        weights = np.concatenate([placement.T, shifts @ placement[:, :2].T]).astype(np.float32)
        source = (self._terms @ weights).reshape(SIZE, SIZE, 2)
        window = cv2.remap(picture, source, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        shape = unbent(to_window(shape, placement), shifts)
        if rng.random() < 0.5:
            return cv2.flip(window, 1), mirrored(shape)
        return window, shape

    def jittered(self, placement: np.ndarray, looseness: float, shear: float = 0) -> np.ndarray:
        x, y, size, angle, stretch, slant = self.rng.standard_normal(6).clip(-2.5, 2.5)
        turn = np.exp(looseness * complex(0.035 * size, 0.05 * angle))
        change = [
            [turn.real * (1 + 1.5 * shear * stretch), shear * slant - turn.imag, 0.04 * looseness * x],
            [turn.imag, turn.real, 0.04 * looseness * y],
            [0, 0, 1],
        ]
        return placement @ np.array(change)

    def texture(self, size: int = SIZE) -> np.ndarray:
        """A random square of a picture with no face in it."""
        rng = self.rng
        picture = self._backgrounds[rng.integers(len(self._backgrounds))]
        side = max(2, int(min(picture.shape) * 2 ** rng.uniform(-3.5, 0)))
        top, left = (rng.integers(extent - side + 1) for extent in picture.shape)
        return cv2.resize(picture[top : top + side, left : left + side], (size, size))

    def covered(self, window: np.ndarray) -> np.ndarray:
        """Behind a hand-like or object-like blob."""
        rng, size = self.rng, len(window)
        mask = np.zeros_like(window)
        centre, angle = rng.uniform(0.15, 0.9, 2) * size, rng.uniform(0, 180)
        axes = rng.uniform(0.12, 0.6, 2) * size
        if rng.random() < 0.25:  # fingers
            step = 0.11 * size * np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
            for finger in range(rng.integers(1, 5)):
                box = (centre + finger * step, (0.09 * size, 0.2 * size + axes[1]), angle)
                cv2.ellipse(mask, box, 255, -1)
        else:
            cv2.ellipse(mask, (centre.tolist(), axes.tolist(), angle), 255, -1)
        texture = self.texture(size).astype(np.float32)
        if rng.random() < 0.65:
            skin = window[size // 3 : -size // 3, size // 3 : -size // 3].mean()
            texture = (texture - texture.mean()) * rng.uniform(0, 0.6) + skin * rng.uniform(0.7, 1.3)
            if rng.random() < 0.4:
                grain = int(rng.integers(size // 12, size))
                texture += cv2.resize(self._grain(grain), (size, size)) * rng.uniform(3, 25)
        alpha = cv2.blur(mask, (3, 3)) * np.float32(1 / 255)
        return cv2.convertScaleAbs(window + alpha * (texture.clip(0) - window))

    def spoilt(self, window: np.ndarray, chance: float = 1.0, may_cover: bool = True) -> np.ndarray:
        """As a poor camera would see it. `chance` scales how often each harm is done."""
        rng, size = self.rng, len(window)
        cover, edge, blur, small, dark, noisy, packed = rng.random(7) / chance
        if cover < COVER_CHANCE and may_cover:
            window = self.covered(window)
        if edge < 0.04:  # the face is partly outside the frame
            window = window.copy()
            side, depth = np.rot90(window, int(rng.integers(4))), rng.integers(size // 3)
            side[:depth] = side[depth]
        if blur < 0.14:
            angle = rng.normal(0, 0.12) if rng.random() < 0.6 else rng.uniform(0, np.pi)
            window = motion_blur(window, rng.uniform(3, 14), angle)
        if small < 0.2:
            low = int(size * rng.uniform(0.25, 0.8))
            window = cv2.resize(cv2.resize(window, (low, low), None, 0, 0, cv2.INTER_AREA), (size, size))
        values = self._lit(window)
        if dark < 0.12:
            values *= rng.uniform(0.1, 0.35)
        if dark < 0.12 or noisy < 0.25:
            grain = size if rng.random() < 0.7 else int(size * rng.uniform(0.5, 1))
            values += cv2.resize(self._grain(grain), (size, size)) * rng.uniform(0.5, 5)
        window = cv2.convertScaleAbs(np.maximum(values, 0))
        if packed < 0.08:
            quality = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(15, 70)))
            window = np.asarray(cv2.imdecode(cv2.imencode(".jpg", window, quality)[1], 0))
        return window

    def _lit(self, window: np.ndarray) -> np.ndarray:
        rng = self.rng
        curve = 255 * (np.arange(256, dtype=np.float32) / 255) ** float(np.exp(rng.normal(0, 0.3)))
        cells = int(rng.integers(2, 6))
        shading = np.exp(self._grain(cells) * np.float32(rng.uniform(0, 0.35)))
        return cv2.LUT(window, curve) * cv2.resize(shading, window.shape)

    def _grain(self, size: int) -> np.ndarray:
        top, left = self.rng.integers(len(self._noise) - size, size=2)
        return self._noise[top : top + size, left : left + size]
