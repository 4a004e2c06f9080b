"""The detector's recipe."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from tracker.alignment.detector import LOG_GREY, LOG_GREY_GAIN, LOG_GREY_ZERO
from tracker.training.augment.spoil import Spoiler
from tracker.training.augment.tensors import DEVICE, batch_size, tensor
from tracker.training.augment.windows import folded
from tracker.training.data.scenes import Crop
from tracker.training.networks.layers import DetectorNetwork
from tracker.training.networks.loop import Run, train_network

STEPS, BATCH = 10_000, batch_size(384)
_LEVELS = (tensor(LOG_GREY) - LOG_GREY_ZERO) * LOG_GREY_GAIN


def train_detector(crops: Crop, spoiler: Spoiler, run: Run) -> tuple[DetectorNetwork, Callable[[], Tensor]]:
    """Returns the network, and a source of inputs like those it learned from."""
    torch.manual_seed(run.seed)
    network = DetectorNetwork()
    pictures, targets, large = (torch.from_numpy(column).to(DEVICE) for column in crops)

    def batch() -> tuple[Tensor, Tensor]:
        rows = torch.randint(len(pictures), (BATCH,), device=DEVICE)
        some = pictures[rows].float()
        # Harm is sized for a face that fills the crop, and would wipe out a small one.
        some = torch.where(large[rows, None, None] > 0, spoiler.spoilt(some, 0.8), spoiler.spoilt(some, 0.15))
        return folded(_LEVELS[some.long()]), targets[rows]

    def loss_of(inputs: Tensor, target: Tensor) -> Tensor:
        output = network(inputs)
        logit, is_face, places, weight = output[..., 0], target[..., 0], target[..., 1:8], target[..., 8]
        entropy = functional.binary_cross_entropy_with_logits(logit, is_face, reduction="none")
        focal = weight * entropy * (is_face - logit.sigmoid()).abs()
        miss = (output[..., 1:8] - places.nan_to_num()).abs() * places.isfinite()
        return (focal.sum() + 1.5 * miss.sum()) / is_face.sum().clamp(min=BATCH)

    train_network("detector", network, batch, loss_of, STEPS, run)
    return network, lambda: batch()[0][:32]
