"""The furrows, folds and dimples that expressions make, which people read them by and a mesh lacks."""

import cv2
import numpy as np

from tracker.analysis.blendshapes import CHANNELS

HALF_WIDTH, TOP, BOTTOM = 72, -104, 88  # mm of the face, in ICT's frame, that a map covers at 1 mm a pixel
# For each channel, curves on the person's left: three points in mm, a width in mm and a depth.
Curve = tuple[float, ...]
_CROWS_FEET: list[Curve] = [
    (48, -36, 54, -38, 60, -42, 1, 0.5),
    (48, -34, 55, -33, 62, -33, 1, 0.6),
    (47, -31, 54, -28, 59, -23, 1, 0.5),
]
CURVES: dict[str, list[Curve]] = {
    "browDown": [(6, -72, 4, -61, 6, -50, 1.5, 1), (11, -74, 10, -68, 10, -62, 1, 0.4),
        (0, -45, 4, -45, 9, -43, 1, 0.5), (1, -68, 0, -60, 1, -52, 1.2, 0.4),
        (12, -48, 22, -47, 36, -48, 6, 0.35)],
    "browInnerUp": [(0, y, 12, y - 1, 26, y + 2, 1.3, 0.7) for y in (-72, -79, -86, -93)],
    "browOuterUp": [
        *((14, y, 36, y - 4, 55, y + 6, 1.3, 0.65) for y in (-73, -80, -87)),
        (20, -47, 35, -50, 50, -45, 6, -0.25),
    ],
    "noseSneer": [(0, -42, 4, -42, 9, -39, 1.3, 0.9), (3, -36, 8, -32, 14, -25, 1.2, 0.7),
        (3, -29, 8, -24, 13, -19, 1, 0.5), (13, -9, 21, -2, 27, 12, 2.5, 0.9),
        (17, -28, 26, -23, 38, -23, 1.3, 0.5)],
    "mouthUpperUp": [(16, -4, 26, 6, 31, 24, 2.4, 1)],
    "mouthSmile": [(18, 0, 29, 13, 34, 32, 2.4, 0.9), (34, 30, 34, 40, 29, 52, 1.6, 0.45),
        (24, 35, 26, 35, 28, 34, 2.5, 0.6), (36, -12, 42, -6, 44, 2, 12, -0.15)],
    "cheekSquint": [*_CROWS_FEET, (19, -28, 31, -23, 46, -27, 1.8, 0.85),
        (22, -20, 34, -15, 48, -19, 1.5, 0.3)],
    "eyeSquint": [(21, -30, 32, -27, 44, -30, 1.2, 0.7), _CROWS_FEET[1]],
    "mouthDimple": [(28, 28, 31, 35, 28, 42, 1.8, 0.9), (24, 35, 27, 35, 29, 35, 3, 0.8),
        (38, 27, 40, 34, 38, 41, 2.5, 0.35)],
    "mouthFrown": [(24, 35, 29, 42, 32, 54, 2, 0.9), (20, 4, 29, 18, 35, 38, 2, 0.35),
        (10, 48, 18, 47, 25, 48, 3, 0.35)],
    "mouthShrugLower": [(0, 48, 10, 49, 21, 56, 2.6, 1)],
    "mouthStretch": [(30, 26, 33, 38, 30, 52, 1.8, 0.7), (38, 32, 40, 46, 35, 60, 1.5, 0.35)],
    "mouthPress": [(0, 34, 12, 34, 25, 35, 1.5, 0.6), (26, 31, 28, 35, 27, 41, 1.5, 0.5),
        (0, 50, 10, 50, 20, 48, 3, 0.35)],
    "mouthPucker": [
        *((x, 30, x * 1.15, 25, x * 1.35, 19, 0.8, 0.35) for x in (4, 10, 16)),
        (42, 14, 44, 26, 40, 40, 10, 0.2),
    ],
    "lipsTight": [
        *((x, y, x * 1.1, y + d, x * 1.3, y + 2 * d, 0.8, 0.4)
          for x in (4, 10, 16) for y, d in ((30, -4), (39, 4))),
        (0, 34, 12, 34, 24, 35, 1.5, 0.6),
    ],
}  # fmt: skip
_STEPS = np.linspace(0, 1, 9)[:, None]
_THROUGH_THREE = np.hstack(
    [(1 - _STEPS) * (1 - 2 * _STEPS), 4 * _STEPS * (1 - _STEPS), _STEPS * (2 * _STEPS - 1)]
)
_SIZE = (BOTTOM - TOP, 2 * HALF_WIDTH)


def wrinkle_maps(rng: np.random.Generator) -> dict[int, np.ndarray]:
    """One person's lines: for some channels, the change in log brightness at full strength."""
    age, maps = rng.uniform(0.12, 0.62), {}
    for channel, name in enumerate(CHANNELS):
        stem = name.removesuffix("Left").removesuffix("Right")
        if stem not in CURVES:
            continue
        depth = np.zeros(_SIZE, np.float32)
        for *points, width, strength in CURVES[stem]:
            for side in {"Left": [1], "Right": [-1], "": [1, -1]}[name[len(stem) :]]:
                curve = _THROUGH_THREE @ (
                    np.reshape(points, (3, 2)) + rng.normal(0, 0.8, (3, 2)) + rng.normal(0, 0.7, 2)
                )
                _groove(
                    depth,
                    curve * (side, 1) + (HALF_WIDTH, -TOP),
                    width * rng.uniform(0.7, 1.4),
                    strength * rng.uniform(0.2, 1.4),
                )
        if stem == "mouthShrugLower":  # the chin puckers
            pits = cv2.GaussianBlur(rng.standard_normal(_SIZE, np.float32), (0, 0), rng.uniform(0.9, 1.6))
            chin = cv2.ellipse(np.zeros(_SIZE, np.float32), ((HALF_WIDTH, 62 - TOP), (36, 20), 0), 1, -1)
            depth += rng.uniform(0.4, 1.8) * pits * cv2.blur(chin, (7, 7))
        ridges = 0.6 * np.roll(
            cv2.blur(depth, (5, 5)), 2, 0
        )  # light from above catches a groove's lower side
        maps[channel] = age * (ridges - 1.3 * depth)
    return maps


def _groove(depth: np.ndarray, curve: np.ndarray, width: float, strength: float) -> None:
    reach = int(1.5 * width) + 3
    left, top = np.maximum(curve.min(0).astype(int) - reach, 0)
    right, bottom = curve.max(0).astype(int) + reach
    patch = depth[top:bottom, left:right]
    line = np.zeros(patch.shape, np.uint8)
    cv2.polylines(line, [np.rint((curve - (left, top)) * 16).astype(np.int32)], False, 255, 1, cv2.LINE_AA, 4)
    soft = cv2.GaussianBlur(line.astype(np.float32), (0, 0), width / 2)
    patch += soft * (strength / (soft.max() + 1e-6))
