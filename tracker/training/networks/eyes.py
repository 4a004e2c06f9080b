"""The eye network's recipe: puppets give exact irises and gaze, and real eyes keep it honest."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from tracker.analysis.eyes import EYE_FOLD, EYE_SIZE, EYE_STEP, EYE_UNIT, GAP, GAZE, IRIS, LIDS
from tracker.geometry.window import CONTRAST_FLOOR
from tracker.training.augment.spoil import Spoiler
from tracker.training.augment.tensors import DEVICE, batch_size, pixel_grid, resized, sampled, tensor
from tracker.training.augment.windows import folded, inverted, jitters
from tracker.training.data.samples import EYE_PATCH, EYE_PATCH_STEP, EyeSample
from tracker.training.networks.layers import EyeNetwork
from tracker.training.networks.loop import Run, train_network
from tracker.training.networks.losses import known_entropy

STEPS = 14_000
PUPPETS, REAL = batch_size(448), batch_size(320)  # in a batch
REAL_TRUST = 0.7  # of a labeller's gaze, beside a puppet's exact one
WIDTH, HEIGHT = EYE_SIZE
_REACH = WIDTH / 2 * EYE_STEP  # window units from a crop's centre to its side
_TO_PATCH = tensor([2 * _REACH / EYE_PATCH_STEP / side for side in EYE_PATCH])


def _drawn(eyes: list[Tensor], count: int) -> tuple[Tensor, ...]:
    """Square crops that are a little misplaced, and their labels in the network's units."""
    rows = torch.randint(len(eyes[0]), (count,), device=DEVICE)
    patches, facing, iris, gaze, gap, lids = (column[rows] for column in eyes)
    change = jitters(torch.full((count,), 1.5, device=DEVICE), 0.02)
    linear, shift = change[..., :2], change[..., 2]
    grid = pixel_grid(WIDTH).view(1, -1, 2) @ linear.mT + shift[:, None]
    crops = sampled(patches, (grid * _TO_PATCH).view(count, WIDTH, WIDTH, 2))
    turn, units = functional.normalize(linear, dim=1), WIDTH / 2 / EYE_UNIT

    def turned(vectors: Tensor) -> Tensor:
        return torch.cat([(vectors[:, None, :2] @ turn)[:, 0], vectors[:, 2:]], 1)

    iris = ((iris / _REACH - shift)[:, None] @ inverted(linear).mT)[:, 0] * units
    return (
        crops,
        turned(facing.nan_to_num()),
        iris,
        turned(gaze),
        gap / _REACH / linear[:, 1, 1] * units,
        lids,
    )


def _misses(values: Tensor, truth: Tensor) -> Tensor:
    return ((values - truth.nan_to_num()).square().sum(1) + 1e-5).sqrt() * truth[:, 0].isfinite()


def train_eyes(
    puppets: EyeSample, real: EyeSample, spoiler: Spoiler, run: Run
) -> tuple[EyeNetwork, Callable[[], tuple[Tensor, ...]]]:
    """Returns the network, and a source of inputs like those it learned from."""
    torch.manual_seed(run.seed)
    network = EyeNetwork()
    drawn, shot = ([torch.from_numpy(column).to(DEVICE) for column in eyes] for eyes in (puppets, real))
    trust = tensor([1] * PUPPETS + [REAL_TRUST] * REAL)

    def batch() -> tuple[Tensor, ...]:
        crops, facing, *labels = map(torch.cat, zip(_drawn(drawn, PUPPETS), _drawn(shot, REAL), strict=True))
        for number, side in enumerate((17, 22, 28, 36)):  # most faces in video are small
            crops[number:PUPPETS:9] = resized(resized(crops[number:PUPPETS:9], side, "area"), WIDTH)
        crops = spoiler.spoilt(crops, 0.45, may_cover=False)[:, (WIDTH - HEIGHT) // 2 : (WIDTH + HEIGHT) // 2]
        variance, mean = torch.var_mean(crops, (1, 2), correction=0, keepdim=True)
        inputs = folded((crops - mean) * (variance + CONTRAST_FLOOR**2).rsqrt(), EYE_FOLD)
        return inputs, facing + 0.04 * torch.randn_like(facing), *labels  # the head's pose is an estimate

    def loss_of(
        inputs: Tensor, facing: Tensor, iris: Tensor, gaze: Tensor, gap: Tensor, lids: Tensor
    ) -> Tensor:
        output = network(inputs, facing)
        misses = _misses(output[:, IRIS], iris) + 1.5 * trust * _misses(output[:, GAZE], gaze)
        return (misses + 0.6 * (output[:, GAP] - gap).abs()).mean() + 0.3 * known_entropy(
            output[:, LIDS], lids
        )

    train_network("eyes", network, batch, loss_of, STEPS, run)
    return network, lambda: batch()[:2]
