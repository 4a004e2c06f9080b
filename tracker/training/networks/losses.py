"""What the networks are judged by. `points` are (N, 68, 3): x, y and log spread."""

from torch import Tensor
from torch.nn import functional

from tracker.training.data.pool import LOWER, UPPER


def _squared_distances(points: Tensor, truth: Tensor) -> Tensor:
    return (points[..., :2] - truth).square().sum(2) + 1e-6


def point_error(points: Tensor, truth: Tensor) -> Tensor:
    eye_span = (truth[:, 36] - truth[:, 45]).norm(dim=1).clamp(min=0.85)  # a profile has next to none
    return 30 * (_squared_distances(points, truth).sqrt().mean(1) / eye_span).mean()


def gap_error(points: Tensor, truth: Tensor) -> Tensor:
    """Of the openings of lids and lips, which matter to users far beyond their share of the points."""
    miss = points[..., 1] - truth[..., 1]
    return 10 * (miss[:, UPPER] - miss[:, LOWER]).abs().mean()


def spread_error(points: Tensor, truth: Tensor, doubts: Tensor) -> Tensor:
    """A Laplace likelihood. A network agrees with model-made labels better than with people's, so the
    labels' own doubts are added to its errors.
    """
    distance = (_squared_distances(points, truth).detach() + doubts.square()).sqrt()
    return 0.3 * (distance / points[..., 2].exp() + points[..., 2]).mean()


def known_entropy(logits: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy, summed over each row's values that are not NaN."""
    entropy = functional.binary_cross_entropy_with_logits(logits, truth.nan_to_num(), reduction="none")
    return (entropy * truth.isfinite()).sum(1).mean()
