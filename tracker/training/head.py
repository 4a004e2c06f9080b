"""The deformable 3D face, learned from 2D shapes by non-rigid factorisation.

Expectation-maximisation over a probabilistic PCA of 3D shape seen by scaled orthographic cameras,
after Torresani, Hertzmann and Bregler (2008).
"""

import numpy as np
from scipy.spatial.transform import Rotation

from tracker.geometry.shapes import LEFT_EYE, MIRROR, POINTS, RIGHT_EYE, aligned

MODES = 14
EYE_DISTANCE = 63.0  # mm between the eyes' centres, the adult mean
# Flat pictures barely tell a deep face turned a little from a shallow one turned a lot, so the
# depth of the outer eye corners behind the nose tip is held, in mm. With this one, turns on the
# tuning clips come out as large as MediaPipe's 3D mesh makes them.
NOSE_DEPTH = 38.0
RIGID_ROUNDS, DEFORMING_ROUNDS = 25, 25
# Points that expression leaves alone. They set each face's turn before any deformation is learned,
# so that an open mouth is learned as an open mouth, not as a nod.
STEADY = [0, 1, 2, 14, 15, 16, *range(27, 37), 39, 42, 45]


def learn_head(shapes: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """From (N, 68, 2) upright shapes that include their mirror images."""
    flat = shapes.mean(0)
    shapes = np.stack([aligned(shape, flat) for shape in shapes]).astype(float)
    depth = 0.8 * np.linalg.norm(flat - flat[30], axis=1)  # to start with, a cone with the nose at its tip
    depth -= depth.mean()
    model = np.column_stack([flat, depth])[..., None]  # (68, 3, 1 + modes)
    turns, scales = Rotation.identity(len(shapes)), np.ones(len(shapes))
    shifts, noise = np.zeros((len(shapes), 1, 2)), np.full(POINTS, 0.1)
    noise[STEADY] = 0.02
    for step in range(RIGID_ROUNDS + DEFORMING_ROUNDS):
        if step == RIGID_ROUNDS:
            start = np.random.default_rng(seed).normal(0, 1e-3, (POINTS, 3, MODES))
            model = np.concatenate([model, start], 2)
        cameras = scales[:, None, None] * turns.as_matrix()[:, :2]
        change, moments = _expect(shapes - shifts, cameras, model, noise)
        turns, scales = turns * Rotation.from_rotvec(change[:, :3]), scales * np.exp(change[:, 3])
        shifts = shifts + change[:, None, 4:6]
        cameras = scales[:, None, None] * turns.as_matrix()[:, :2]
        model, miss = _maximise(shapes - shifts, cameras, moments, model[:, 2, 0])
        model[:, 2] *= NOSE_DEPTH / _millimetres(model) / (model[[36, 45], 2, 0].mean() - model[30, 2, 0])
        if step > RIGID_ROUNDS + 8:
            noise = np.maximum(miss, 0.008)
    model = np.einsum("ab,pbm->pam", turns.mean().as_matrix(), model)  # the mean pose is zero
    mean = (model[..., 0] + model[MIRROR, :, 0] * (-1, 1, 1)) / 2
    unit = _millimetres(mean[..., None])
    noise[:17] *= 2  # the jaw's points slide round the head as it turns
    modes = np.ascontiguousarray(model[..., 1:] - model[..., 1:].mean(0))
    return {"mean": (mean - mean.mean(0)) * unit, "modes": modes * unit, "noise": noise * unit}


def _millimetres(model: np.ndarray) -> float:
    """In one unit of the model."""
    return EYE_DISTANCE / float(
        np.linalg.norm(model[LEFT_EYE, :, 0].mean(0) - model[RIGHT_EYE, :, 0].mean(0))
    )


def _expect(
    shapes: np.ndarray, cameras: np.ndarray, model: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each camera's correction (turn, scale, shift), and E[zzᵀ] for z = (1, deformation)."""
    mean, count = model[..., 0], len(shapes)
    rigid = np.stack([*(np.cross(axis, mean) for axis in np.eye(3)), mean], 2)
    seen = cameras[:, None] @ np.concatenate([rigid, model[..., 1:]], 2)
    shift = np.broadcast_to(np.eye(2), (count, POINTS, 2, 2))
    slopes = np.concatenate([seen[..., :4], shift, seen[..., 4:]], 3) / noise[:, None, None]
    slopes = slopes.reshape(count, 2 * POINTS, -1)
    residual = ((shapes - seen[..., 3]) / noise[:, None]).reshape(count, -1, 1)
    prior = np.diag(np.arange(slopes.shape[2]) >= 6)
    covariance = np.linalg.inv(slopes.transpose(0, 2, 1) @ slopes + prior)
    estimate = (covariance @ (slopes.transpose(0, 2, 1) @ residual))[..., 0]
    z = np.column_stack([np.ones(count), estimate[:, 6:] - estimate[:, 6:].mean(0)])
    moments = z[:, :, None] * z[:, None]
    moments[:, 1:, 1:] += covariance[:, 6:, 6:]
    return estimate[:, :6], moments


def _maximise(
    shapes: np.ndarray, cameras: np.ndarray, moments: np.ndarray, depth: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and modes that best explain the shapes, and each point's typical miss."""
    z, size = moments[:, 0], 3 * moments.shape[1]
    left = np.einsum("nab,nij->aibj", cameras.transpose(0, 2, 1) @ cameras, moments, optimize=True)
    right = np.einsum("npa,ni->aip", shapes @ cameras, z, optimize=True)
    # Few photos are turned far, so the modes' depths are kept small unless the data insist.
    ridge = np.full((3, moments.shape[1]), 1e-6)
    ridge[2, 1:] = 0.01 * len(shapes)
    ridge[2, 0] = 0.005 * len(shapes)  # and the mean's depths move from `depth` only as far as they do
    right[2, 0] += ridge[2, 0] * depth
    solved = np.linalg.solve(left.reshape(size, size) + np.diag(ridge.ravel()), right.reshape(size, -1))
    model = solved.T.reshape(POINTS, 3, -1)
    miss = shapes - np.einsum("pam,nm->npa", model, z, optimize=True) @ cameras.transpose(0, 2, 1)
    return model, np.sqrt(np.square(miss).mean((0, 2)))
