"""The small 3D head that ships: ICT's at the landmarks, moved to where our labels put them."""

import numpy as np

from tracker.analysis.blendshapes import channels
from tracker.analysis.head_fit import HeadModel, fit_head
from tracker.geometry.shapes import LEFT_EYE, MIRROR, PARTS, POINTS, RIGHT_EYE
from tracker.training.data.bank import Bank
from tracker.training.puppets.acting import any_expression
from tracker.training.puppets.puppet import PHOTO_DISTANCE, ROTATION_NOISE, SURENESS, seen_from
from tracker.training.puppets.rig import Rig

IDENTITIES, EXPRESSIONS = 17, 14  # modes
EYE_DISTANCE = 63.0  # mm between the eyes' centres, the adult mean
ASKEW = np.radians(3.0)  # by which one person's landmarks may seem turned from their head
EXPRESSION_FREEDOM = 2.5  # widens that prior: a grimace that is held back would move the pose instead
MOST_FACES, ROUNDS = 3000, 3
LID_POINTS = [37, 38, 40, 41, 43, 44, 46, 47]


def _principal(modes: np.ndarray, count: int) -> np.ndarray:
    _, sizes, axes = np.linalg.svd(modes.reshape(len(modes), -1), full_matrices=False)
    return (sizes[:count, None] * axes[:count]).reshape(count, 3, POINTS)


def _floats(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array, np.float32)


def build_head(rig: Rig, faces: Bank, seed: int) -> HeadModel:
    """Where the faces have a labeller's rotations, zero pitch comes to agree with those."""
    rng, mean = np.random.default_rng(seed), rig.at_landmarks(rig.mean)
    shapes = np.array([any_expression(rng) for _ in range(2000)])
    shapes[:, channels("eye")] = 0  # lids are given little say instead
    moves = np.tensordot(shapes, rig.at_landmarks(rig.expression), 1) / len(shapes) ** 0.5
    expression = EXPRESSION_FREEDOM * _principal(moves, EXPRESSIONS)
    identity = rig.at_landmarks(rig.identity)
    identity = identity - identity.mean(2, keepdims=True)
    # A picture does not show a head's size, so every head has the same distance between the eyes.
    identity -= _eye_distance(identity)[:, None, None] / _eye_distance(mean) * mean
    turns = ASKEW * np.cross(np.eye(3)[:, None], mean.T).mT
    identity = np.concatenate([_principal(identity, IDENTITIES - 3), turns])
    modes, noise = _floats(np.concatenate([identity, expression])), 1 / SURENESS
    rows = rng.permutation(np.flatnonzero(np.abs(faces.rotation[:, 2, 0]) < 0.5))[:MOST_FACES]
    for _ in range(ROUNDS if len(rows) else 0):
        misses, weights = [], []
        for points, turn in zip(faces.shape[rows].astype(float), faces.rotation[rows], strict=True):
            fit = fit_head(
                points, 1 / noise, mean, modes, rig.slide, PHOTO_DISTANCE, turn / ROTATION_NOISE**2
            )
            seen = seen_from(fit.shape.T, np.eye(3), PHOTO_DISTANCE)[:, :2]
            misses.append(((points - fit.centre) / fit.scale - seen) @ fit.rotation[:2])
            weights.append(fit.weights[:IDENTITIES])
        moved = mean + np.median(misses, 0).T + np.tensordot(np.mean(weights, 0), identity, 1)
        moved = (moved + moved[:, MIRROR] * [[-1], [1], [1]]) / 2
        mean = _floats((moved - moved.mean(1, keepdims=True)) * EYE_DISTANCE / _eye_distance(moved))
        # Neighbouring points err together, so each counts for less than its miss alone would say.
        noise = 1.5 * np.sqrt(np.square(misses).sum(2).mean(0) / 2)
        noise = np.maximum((noise + noise[MIRROR]) / 2, 0.9)
    # What moves with expression has less say in the pose.
    noise[: PARTS["brows"].stop] *= 1.5
    noise[PARTS["mouth"]] *= 2.5
    noise[LID_POINTS] *= 3
    return HeadModel(mean, _floats(identity), _floats(expression), rig.slide, noise)


def _eye_distance(shapes: np.ndarray) -> np.ndarray:
    return shapes[..., 0, LEFT_EYE].mean(-1) - shapes[..., 0, RIGHT_EYE].mean(-1)
