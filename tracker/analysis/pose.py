"""Head pose and 3D points, by fitting a deformable 3D face to the landmarks through a pinhole camera.

The camera's frame has x right, y down and z away, in mm. R = Rx·Ry·Rz.
"""

from dataclasses import dataclass
from math import isfinite

import numpy as np

from tracker.errors import TrackerError
from tracker.geometry.kernel import kernel
from tracker.geometry.shapes import PARTS, POINTS
from tracker.geometry.solver import dot, solve_in_place
from tracker.results import Intrinsics, Pose, projected

STEPS = 5  # of Gauss-Newton
PADDED = 144  # 68 × 2 residuals, then zeros to fill whole SIMD registers
_PART_OF = np.array([
    next(i for i, part in enumerate(PARTS.values()) if part.start <= point < part.stop)
    for point in range(POINTS)
])  # fmt: skip


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels. Any left out is guessed from the frame's size, as OpenFace does."""

    fx: float | None = None
    fy: float | None = None
    cx: float | None = None
    cy: float | None = None

    def __post_init__(self) -> None:
        if not all(value is None or isfinite(value) for value in (self.fx, self.fy, self.cx, self.cy)):
            raise TrackerError("camera intrinsics must be finite numbers")
        if any(focal is not None and focal <= 0 for focal in (self.fx, self.fy)):
            raise TrackerError("focal lengths must be above 0")

    def intrinsics(self, width: int, height: int) -> Intrinsics:
        fx = self.fx or self.fy or (500 * width / 640 + 500 * height / 480) / 2
        cx, cy = (width / 2 if self.cx is None else self.cx, height / 2 if self.cy is None else self.cy)
        return float(fx), float(self.fy or fx), float(cx), float(cy)


@dataclass(frozen=True)
class Head:
    """The 3D face, seen through one camera."""

    mean: np.ndarray  # (68, 3) mm
    modes: np.ndarray  # (68, 3, M) mm for one standard deviation
    noise: np.ndarray  # (68,) mm by which each point misses the model
    intrinsics: Intrinsics

    def place(self, landmarks: np.ndarray, part_confidence: np.ndarray) -> tuple[Pose, np.ndarray]:
        pose, points = _place(landmarks, part_confidence, self.mean, self.modes, self.noise, *self.intrinsics)
        return Pose(*pose.tolist()), points

    def project(self, points: np.ndarray) -> np.ndarray:
        return projected(points, self.intrinsics)


@kernel
def rotation(rx: float, ry: float, rz: float) -> np.ndarray:
    sx, cx, sy, cy, sz, cz = np.sin(rx), np.cos(rx), np.sin(ry), np.cos(ry), np.sin(rz), np.cos(rz)
    return np.array((
        (cy * cz, -cy * sz, sy),
        (cx * sz + sx * sy * cz, cx * cz - sx * sy * sz, -sx * cy),
        (sx * sz - cx * sy * cz, sx * cz + cx * sy * sz, cx * cy),
    ))  # fmt: skip


@kernel
def _solve(rows: np.ndarray, damping: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Damped least squares; the last of `rows` is the residual, the others are its derivatives."""
    n = len(rows) - 1
    size = (n + 3) // 4 * 4  # as the solver wants
    system = np.zeros((size, size + 1), np.float32)
    for i in range(n):
        for j in range(i, n):
            system[i, j] = dot(rows[i], rows[j])
        system[i, i] += damping[i]
        system[i, size] = dot(rows[i], rows[n]) - (state[i] if i >= 6 else 0)  # the modes' prior
    return solve_in_place(system)[:n]


@kernel
def _first_guess(rays: np.ndarray, mean: np.ndarray) -> tuple[float, ...]:
    """Facing the camera, at the roll and distance that the rays' spread suggests."""
    x, y = rays[:, 0].mean(), rays[:, 1].mean()
    turn, seen, real = 0j, 1e-12, 0.0
    for i in range(POINTS):
        ray = complex(rays[i, 0] - x, rays[i, 1] - y)
        turn += ray * complex(mean[i, 0], -mean[i, 1])
        seen, real = seen + abs(ray) ** 2, real + mean[i, 0] ** 2 + mean[i, 1] ** 2
    depth = np.sqrt(real / seen)
    return x * depth, y * depth, depth, -np.arctan(y), np.arctan(x), np.arctan2(turn.imag, turn.real)


@kernel
def _place(
    landmarks: np.ndarray,
    part_confidence: np.ndarray,
    mean: np.ndarray,
    modes: np.ndarray,
    noise: np.ndarray,
    fx: float,
    fy: float,
    cx: float,
    cy: float,
) -> tuple[np.ndarray, np.ndarray]:
    count, rays = modes.shape[2], np.empty((POINTS, 2))
    for i in range(POINTS):
        rays[i, 0], rays[i, 1] = (landmarks[i, 0] - cx) / fx, (landmarks[i, 1] - cy) / fy
    state, damping = np.zeros(6 + count), np.ones(6 + count)
    state[0], state[1], state[2], state[3], state[4], state[5] = _first_guess(rays, mean)
    damping[:3] = 1e-9
    rows, points = np.zeros((7 + count, PADDED), np.float32), np.empty((POINTS, 3))
    for step in range(STEPS + 1):
        turn = rotation(state[3], state[4], state[5])
        sine, cosine = np.sin(state[3]), np.cos(state[3])
        axes = ((1.0, 0.0, 0.0), (0.0, cosine, sine), (turn[0, 2], turn[1, 2], turn[2, 2]))
        for i in range(POINTS):
            a, b, c = mean[i, 0], mean[i, 1], mean[i, 2]
            for m in range(count):
                a, b, c = (
                    a + modes[i, 0, m] * state[6 + m],
                    b + modes[i, 1, m] * state[6 + m],
                    c + modes[i, 2, m] * state[6 + m],
                )
            x = turn[0, 0] * a + turn[0, 1] * b + turn[0, 2] * c
            y = turn[1, 0] * a + turn[1, 1] * b + turn[1, 2] * c
            z = turn[2, 0] * a + turn[2, 1] * b + turn[2, 2] * c
            depth = max(z + state[2], 1.0)
            # The reported point lies on its landmark's ray, at the model's depth.
            points[i, 0], points[i, 1], points[i, 2] = rays[i, 0] * depth, rays[i, 1] * depth, depth
            weight = (0.2 + 0.8 * part_confidence[_PART_OF[i]]) / noise[i] * state[2] / depth
            for axis in range(2):
                column, ray = 2 * i + axis, ((y if axis else x) + state[axis]) / depth
                gx, gy, gz = weight * (1 - axis), weight * axis, -weight * ray
                rows[0, column], rows[1, column], rows[2, column] = gx, gy, gz
                for k in range(3):
                    u, v, w = axes[k]
                    rows[3 + k, column] = gx * (v * z - w * y) + gy * (w * x - u * z) + gz * (u * y - v * x)
                ga = gx * turn[0, 0] + gy * turn[1, 0] + gz * turn[2, 0]
                gb = gx * turn[0, 1] + gy * turn[1, 1] + gz * turn[2, 1]
                gc = gx * turn[0, 2] + gy * turn[1, 2] + gz * turn[2, 2]
                for m in range(count):
                    rows[6 + m, column] = ga * modes[i, 0, m] + gb * modes[i, 1, m] + gc * modes[i, 2, m]
                rows[-1, column] = weight * depth * (rays[i, axis] - ray)
        if step < STEPS:
            damping[6:] = 1e4 if step == 0 else 1  # turn first, then deform
            for k, change in enumerate(_solve(rows, damping, state)):
                state[k] += change
    state[5] = (state[5] + np.pi) % (2 * np.pi) - np.pi
    return state[:6], points
