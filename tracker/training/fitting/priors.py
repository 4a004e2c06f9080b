"""The fixed matrices of the shape prior."""

import numpy as np

from tracker.alignment.aligner import Aligner
from tracker.alignment.prior import padded, similarity_modes
from tracker.geometry.picture import SAME
from tracker.geometry.shapes import LOWER, POINTS, UPPER, aligned, mirrored
from tracker.geometry.window import SIZE
from tracker.training.augment.spoil import Spoiler
from tracker.training.augment.tensors import tensor
from tracker.training.augment.windows import jitters, windows
from tracker.training.data.pool import Pool

SHRINKAGE = 0.05  # of the errors' correlation towards none
# The locator's error in a lid or lip gap is mostly far smaller than its variance, which a few
# covered faces inflate. This is added to each gap's precision, so that shut stays shut.
GAP_PRECISION = 40.0
MOTION_MODES = 24
# How far a face changes from one frame to the next:
MOTION_SHARE = 0.25  # along the main modes of shape, as a share of their spread over all faces
GAP_MOTION = 0.1  # lids and lips, in window units; loose, so that no blink or syllable is held back
TURN_MOTION = 0.06  # radians
LIP_MOTION = 0.008  # each lip point on its own
OTHER_MOTION = 0.004  # in any other way, in window units


def whitening(aligner: Aligner, unseen: Pool, spoiler: Spoiler) -> np.ndarray:
    """C⁻¹, for the covariance C of the errors in units of their spreads, over both kinds of prediction
    that it is used with: the frame network's, and refined ones.
    """
    errors, picks = [], tensor([*range(len(unseen.shapes))] * 6).long()
    pictures, shapes, _ = windows(unseen, picks, SIZE, jitters(tensor([0.7] * len(picks))), bend=0.5)
    spoilt = spoiler.spoilt(pictures, 0.4).byte().cpu().numpy()
    for window, truth in zip(spoilt, shapes.cpu().numpy(), strict=True):
        quick = aligner.models.frame_net.read(window, SAME)
        for located in (quick.located, aligner.refined(quick).located):
            errors.append(((located[:, :2] - truth) / np.exp(located[:, 2:])).clip(-4, 4))
    rows = np.concatenate([errors, mirrored(np.array(errors))]).reshape(-1, 2 * POINTS)
    covariance = rows.T @ rows / len(rows)
    shrunk = (1 - SHRINKAGE) * covariance + SHRINKAGE * np.diag(covariance.diagonal())
    gaps = np.eye(2 * POINTS)[2 * UPPER + 1] - np.eye(2 * POINTS)[2 * LOWER + 1]
    return padded(np.linalg.inv(shrunk) + GAP_PRECISION * gaps.T @ gaps)


def shape_covariance(shapes: np.ndarray) -> np.ndarray:
    mean = shapes.mean(0)
    return np.cov(np.stack([aligned(shape, mean).ravel() for shape in shapes]), rowvar=False)


def stiffness(shapes: np.ndarray, head: np.ndarray) -> np.ndarray:
    """The precision of a face's change between frames. Rigid motion costs nothing, and a turn little.

    `head` is the (3, 68) mean in mm.
    """
    variances, axes = np.linalg.eigh(shape_covariance(shapes))
    main = axes[:, -MOTION_MODES:] * np.sqrt(variances[-MOTION_MODES:]) * MOTION_SHARE
    gaps = np.zeros((POINTS, 2, 6))
    gaps[UPPER[:2], 1, 0] = gaps[UPPER[2:4], 1, 1] = GAP_MOTION
    gaps[LOWER[4:], 1, 2] = gaps[56:59, 1, 3] = gaps[UPPER[4:], 1, 4] = GAP_MOTION
    gaps[:17, 1, 5] = GAP_MOTION / 2 * np.sin(np.linspace(0, np.pi, 17)) ** 2  # the jaw drops
    own = np.repeat([OTHER_MOTION, LIP_MOTION], [2 * 48, 2 * 20])
    # Seen from any side, a turn moves each point across or down by some mix of its three coordinates.
    turns = np.einsum(
        "cp,ab->pacb", head * np.ptp(shapes.mean(0)[:, 0]) / np.ptp(head[0]), TURN_MOTION * np.eye(2)
    )
    loose = np.column_stack(
        [main, gaps.reshape(-1, 6), turns.reshape(-1, 6), 10 * similarity_modes(shapes.mean(0)).T]
    )
    return padded(np.linalg.inv(loose @ loose.T + np.diag(own**2)))
