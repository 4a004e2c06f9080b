"""The networks that ship. Plain convolutions only: they train fast on a CPU and quantise well."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker.alignment.read_out import ReadOut
from tracker.analysis.blendshapes import MIRRORED
from tracker.analysis.eyes import EYE_OUTPUTS
from tracker.analysis.reading import LABELLER, OWN
from tracker.geometry.shapes import POINTS
from tracker.geometry.window import FOLD

IDENTITY_WIDTH = 256
OFFSET_UNIT = 0.2  # window units; keeps offsets near 1 inside the locator
READ_GAIN, CORRECTION_GAIN = 0.4, 0.2  # so that attention alone places the points at first
OTHER_SIDE = np.concatenate([np.arange(OWN), OWN + MIRRORED, LABELLER + MIRRORED[:-1]])  # of each logit

Layers = Sequence[tuple[int, ...]]  # each is inputs, outputs, and optionally stride and kernel
# Fine, coarse and merging layers, then the widths of the read-out, and how many numbers of rotation.
# They take 9, 27 and 106 million multiplies.
LOCATORS: dict[str, tuple[Layers, Layers, Layers, tuple[int, ...]]] = {
    "frame": (
        [(16, 16), (16, 32, 2), (32, 32)], [(32, 64, 2), (64, 64)], [(48, 32)], (32, 64, 16, 96, 5, 0),
    ),
    "keyframe": (
        [(16, 32), (32, 64, 2), (64, 64)], [(64, 96, 2), (96, 96), (96, 96)], [(96, 64, 1, 1), (64, 64)],
        (64, 128, 32, 192, 7, 9),
    ),
    "large keyframe": (  # the research pack's
        [(16, 64), (64, 64), (64, 96, 2), (96, 96), (96, 96)], [(96, 160, 2), (160, 160), (160, 160)],
        [(160, 96, 1, 1), (96, 96), (96, 96)], (96, 192, 64, 256, 9, 9),
    ),
}  # fmt: skip
IDENTITIES: dict[str, tuple[Layers, int]] = {  # 20 and 72 million multiplies
    "small": ([(16, 32), (32, 64, 2), (64, 64), (64, 96, 2), (96, 96), (96, 96), (96, 160, 2)], 384),
    "large": (
        [
            (16, 48),
            (48, 48),
            (48, 96, 2),
            (96, 96),
            (96, 96),
            (96, 160, 2),
            (160, 160),
            (160, 160),
            (160, 224, 2),
        ],
        512,
    ),
}


def convolution(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def _stack(layers: Layers) -> nn.Sequential:
    return nn.Sequential(*(convolution(*layer) for layer in layers))


class LocatorNetwork(nn.Module):
    """Folded window (N, 24, 24, 16) → (x, y, log spread) of each point, and the rest: a face logit, each
    point's logit of being in view, and from the keyframe network the head's rotation.

    Each point attends to a 12 × 12 feature map, which generalises from a few thousand faces far
    better than a dense read-out does. A last layer corrects all points together, which is what
    places the covered ones.
    """

    grid: Tensor
    nearness: Tensor
    rest: Tensor
    units: Tensor
    origin: Tensor

    def __init__(self, mean_shape: np.ndarray, name: str) -> None:
        super().__init__()
        fine, coarse, merge, (top, whole, context, mixed, read, rotation) = LOCATORS[name]
        self.fine, self.coarse = _stack(fine), _stack(coarse)
        self.whole = nn.Sequential(
            convolution(coarse[-1][1], top, 2), nn.Flatten(), nn.Linear(9 * top, whole), nn.ReLU()
        )
        self.spread_out = convolution(coarse[-1][1], 4 * context, kernel=1)
        self.merge = _stack(merge)
        self.attend = nn.Parameter(torch.randn(POINTS, merge[-1][1]) * 0.02)
        self.read = nn.Parameter(torch.randn(POINTS, merge[-1][1], read) * 0.02)
        self.mix = nn.Sequential(nn.Linear(POINTS * read + whole, mixed), nn.ReLU())
        self.correct = nn.Linear(mixed, POINTS * 3)
        self.is_face = nn.Linear(mixed, 1 + POINTS + rotation)
        centres = (torch.arange(12) + 0.5) / 6 - 1
        grid = torch.cartesian_prod(centres, centres).flip(1)
        mean = torch.from_numpy(mean_shape).float()
        self.register_buffer("grid", functional.pad(grid, (0, read - 2)) / OFFSET_UNIT)
        self.register_buffer("nearness", -torch.cdist(mean, grid).square() / (2 * 0.25**2))
        self.register_buffer("rest", functional.pad(mean, (0, read - 2)) / OFFSET_UNIT)
        self.register_buffer("units", torch.tensor([OFFSET_UNIT, OFFSET_UNIT, 1.0]))
        self.register_buffer("origin", functional.pad(mean, (0, 1), value=-3.5))

    def attended(self, folded: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The features and the place that each point attends to, and the coarsest map.

        ONNX Runtime runs the network this far.
        """
        count = len(folded)
        fine = self.fine(folded.permute(0, 3, 1, 2))
        coarse = self.coarse(fine)
        context = self.spread_out(coarse).permute(0, 2, 3, 1).reshape(count, 6, 6, 2, -1)
        context = context.transpose(2, 3).reshape(count, 12, 12, -1).permute(0, 3, 1, 2)
        cells = self.merge(torch.cat([fine, context], 1)).permute(0, 2, 3, 1).reshape(count, 144, -1)
        attention = ((self.attend @ cells.transpose(1, 2)).float() + self.nearness).softmax(2)
        with torch.autocast(folded.device.type, enabled=False):  # positions need all their bits
            places = attention @ self.grid
        return (attention @ cells).transpose(1, 2), places, self.whole[0](coarse).permute(0, 2, 3, 1)

    def forward(self, folded: Tensor) -> tuple[Tensor, Tensor]:
        seen, places, top = self.attended(folded)
        local = READ_GAIN * torch.einsum("ncp,pcr->npr", seen, self.read).float() + places - self.rest
        whole = self.whole[1:](top.permute(0, 3, 1, 2))
        mixed = self.mix(torch.cat([local.flatten(1), whole.float()], 1))
        each = local[..., :3] + CORRECTION_GAIN * self.correct(mixed).float().reshape(-1, POINTS, 3)
        rest = self.is_face(mixed).float()
        rest = rest + functional.pad(local[..., -1], (1, rest.shape[1] - 1 - POINTS))
        return each * self.units + self.origin, rest

    @torch.no_grad()
    def read_out(self) -> ReadOut:
        """The layers after `attended`, for the kernel that runs them while tracking."""
        whole, mix = cast(nn.Linear, self.whole[2]), cast(nn.Linear, self.mix[0])
        units = CORRECTION_GAIN * self.units.repeat(POINTS)
        local, others = mix.weight.tensor_split([self.rest.numel()], 1)
        parts = (
            READ_GAIN * self.read.permute(2, 1, 0).flatten(1),
            self.rest[:, :2],
            *in_bytes(whole.weight.unflatten(1, (-1, 9)).mT.flatten(1), whole.bias),
            *in_bytes(torch.cat([local.unflatten(1, (POINTS, -1)).mT.flatten(1), others], 1), mix.bias),
            *in_bytes(
                torch.cat([self.correct.weight * units[:, None], self.is_face.weight]),
                torch.cat([self.correct.bias * units + self.origin.flatten(), self.is_face.bias]),
            ),
            self.units,
        )  # fmt: skip
        return ReadOut(*(part.detach().cpu().contiguous().numpy() for part in parts))


def in_bytes(weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    scale = weight.abs().amax(1) / 127
    return (weight.T / scale).round().to(torch.int8), torch.stack([scale, bias])


class DetectorNetwork(nn.Module):
    """Folded picture (N, H/4, W/4, 16) → (N, H/8, W/8, 8): logit, centre, log size, two eyes."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(convolution(16, 16), convolution(16, 32, 2), convolution(32, 32))
        self.coarse = nn.Sequential(
            convolution(32, 48, 2), convolution(48, 48), convolution(48, 48),
            convolution(48, 32, kernel=1),
        )  # fmt: skip
        self.merge = convolution(64, 32, kernel=1)
        self.head = nn.Conv2d(32, 8, 3, padding=1)
        self.head.bias.data[0] = -5.0  # type: ignore[union-attr]  # faces are rare

    def forward(self, folded: Tensor) -> Tensor:
        fine = self.fine(folded.permute(0, 3, 1, 2))
        context = functional.interpolate(self.coarse(fine), scale_factor=2.0)
        return self.head(self.merge(torch.cat([fine, context], 1))).permute(0, 2, 3, 1).float()


class ExpressionNetwork(nn.Module):
    """Folded window (N, 24, 24, 16) → where the head points, and then the logits of shapes.

    One set of layers reads the face's right half and the mirror image of its left, for the cost of reading
    the whole once. So a mirrored window gives exactly the mirrored answer.
    """

    other_side: Tensor
    signs: Tensor

    def __init__(self) -> None:
        super().__init__()
        a, b, c, half, whole = 32, 48, 72, 128, 192
        layers = [(16, a), (a, b, 2), (b, b), (b, b), (b, c, 2), (c, b)]
        last = nn.Sequential(
            nn.Conv2d(b, half, (6, 3), bias=False), nn.BatchNorm2d(half), nn.ReLU(inplace=True)
        )
        self.layers = nn.Sequential(*_stack(layers), last)
        self.own, self.other = nn.Linear(half, whole), nn.Linear(half, whole, bias=False)
        self.last = nn.Linear(whole, len(OTHER_SIDE))
        self.last.bias.data[OWN:] = -2.5  # most shapes are at rest
        self.register_buffer("other_side", torch.from_numpy(OTHER_SIDE))
        self.register_buffer("signs", 1 - 2 * (torch.arange(len(OTHER_SIDE)) == 0).float())

    def forward(self, folded: Tensor) -> Tensor:
        columns = folded.unflatten(3, (FOLD, FOLD))
        halves = torch.cat([columns[:, :, 2:14], columns[:, :, 10:22].flip(2, 4)]).flatten(3)
        seen = self.layers(halves.permute(0, 3, 1, 2)).view(2, len(folded), -1).transpose(0, 1)
        # The shared weights are laid out as two plain layers, which is what the exported file then holds.
        own, other, last = self.own.weight, self.other.weight, self.last
        both = torch.cat([torch.cat([own, other], 1), torch.cat([other, own], 1)])[..., None, None]
        mixed = functional.conv2d(seen.reshape(len(folded), -1, 1, 1), both, self.own.bias.repeat(2)).relu()
        weights = torch.cat([last.weight, last.weight[self.other_side] * self.signs[:, None]], 1) / 2
        bias = (last.bias + last.bias[self.other_side] * self.signs) / 2
        return functional.linear(mixed.flatten(1), weights, bias).float()


class EyeNetwork(nn.Module):
    """Folded right eyes (N, 16, 24, 4) and where their heads point (N, 3) → (N, EYE_OUTPUTS)."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = _stack([(4, 16), (16, 32, 2), (32, 32), (32, 48, 2), (48, 48), (48, 64, 2)])
        self.seen, self.facing = nn.Linear(6 * 64, 128), nn.Linear(3, 128)
        self.last = nn.Sequential(nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, EYE_OUTPUTS))

    def forward(self, folded: Tensor, facing: Tensor) -> Tensor:
        top = self.layers(folded.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(1)
        return self.last(self.seen(top) + self.facing(2 * facing)).float()


class IdentityNetwork(nn.Module):
    """Folded window (N, 24, 24, 16) → a vector whose direction tells people apart.

    It is the mean of the unit vectors that the face may have, so it is the shorter the less the window shows.
    """

    def __init__(self, size: str) -> None:
        super().__init__()
        layers, width = IDENTITIES[size]
        whole = nn.Sequential(
            nn.Conv2d(layers[-1][1], width, 3, bias=False), nn.BatchNorm2d(width), nn.ReLU()
        )
        self.layers, self.last = nn.Sequential(*_stack(layers), whole), nn.Linear(width, IDENTITY_WIDTH)

    def forward(self, folded: Tensor) -> Tensor:
        return self.last(self.layers(folded.permute(0, 3, 1, 2)).flatten(1)).float() / IDENTITY_WIDTH**0.5
