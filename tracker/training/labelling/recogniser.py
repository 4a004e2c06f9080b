"""Intel's face recogniser, a labeller, run by PyTorch from its OpenVINO files.

So it can label every made-up face as it is drawn, on whatever device trains.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tracker.errors import TrackerError
from tracker.geometry.shapes import LEFT_EYE, RIGHT_EYE
from tracker.training.augment.tensors import ON_GPU, half_precision, pixel_grid, sampled, tensor

SIZE = 128  # pixels
# Where it wants the eyes' centres, the nose's tip and the mouth's corners, from -1 to 1 across its picture.
_WANTED = 2 * tensor([(0.316, 0.462), (0.683, 0.462), (0.5, 0.641), (0.349, 0.825), (0.653, 0.825)]) - 1


def _convolved(settings: dict[str, str], values: Tensor, weights: Tensor) -> Tensor:
    stride, padding = (int(settings[name].split(",")[0]) for name in ("strides", "pads_begin"))
    groups = len(weights) if weights.dim() == 5 else 1
    return functional.conv2d(values, weights.flatten(0, weights.dim() - 4), None, stride, padding, 1, groups)


_OPERATIONS: dict[str, Callable[..., Tensor]] = {
    "Convolution": _convolved,
    "GroupConvolution": _convolved,
    "Add": lambda _, values, other: values + other.to(values.dtype),
    "Multiply": lambda _, values, other: values * other.to(values.dtype),
    "PReLU": lambda _, values, slope: functional.prelu(values, slope.flatten().to(values.dtype)),
    "Sigmoid": lambda _, values: values.sigmoid(),
    "AvgPool": lambda _, values: values.mean((2, 3), keepdim=True),  # each is over the whole map
    "Result": lambda _, values: values.flatten(1),
}


class Recogniser:
    def __init__(self, path: Path) -> None:
        root, stored = ElementTree.parse(path), path.with_suffix(".bin").read_bytes()
        edges = sorted(root.iterfind("edges/edge"), key=lambda edge: int(edge.attrib["to-port"]))
        self._constants: dict[str, Tensor] = {}
        self._steps: list[tuple[str, Callable[..., Tensor], list[str]]] = []
        for layer in root.iterfind("layers/layer"):
            name, kind = layer.attrib["id"], layer.attrib["type"]
            settings = next((data.attrib for data in layer.iterfind("data")), {})
            inputs = [edge.attrib["from-layer"] for edge in edges if edge.attrib["to-layer"] == name]
            if kind == "Const":
                values = np.frombuffer(
                    stored, np.float16, int(settings["size"]) // 2, int(settings["offset"])
                )
                self._constants[name] = tensor(values.reshape([int(n) for n in settings["shape"].split(",")]))
            elif kind == "Convert":
                self._constants[name] = self._constants[inputs[0]]
            elif kind == "Parameter":
                self._input = name
            elif kind in _OPERATIONS:
                self._steps.append((name, partial(_OPERATIONS[kind], settings), inputs))
            else:
                raise TrackerError(f"{path}: not face-reidentification-retail-0095")
        self._last_use = {source: name for name, _, inputs in self._steps for source in inputs}

    @torch.no_grad()
    def __call__(self, pictures: Tensor, shapes: Tensor) -> Tensor:
        """Unit vectors for grey faces, whose shapes run from -1 to 1 across their pictures."""
        crops = sampled(pictures, _aligning(shapes))[:, None].expand(-1, 3, -1, -1)
        values = self._constants | {self._input: crops.contiguous(memory_format=torch.channels_last)}
        with half_precision(torch.float16 if ON_GPU else torch.bfloat16):
            for name, operation, inputs in self._steps:
                values[name] = operation(*(values[source] for source in inputs))
                for source in {source for source in inputs if self._last_use[source] == name}:
                    del values[source]
        return functional.normalize(values[name].float())


def _aligning(shapes: Tensor) -> Tensor:
    """The sampling grids of the similarities that best take the wanted places to these shapes'."""
    marks = [shapes[:, RIGHT_EYE].mean(1), shapes[:, LEFT_EYE].mean(1), *(shapes[:, k] for k in (30, 48, 54))]
    points, wanted = torch.view_as_complex(torch.stack(marks, 1)), torch.view_as_complex(_WANTED)
    centred = wanted - wanted.mean()
    turn = (centred.conj() * points).sum(1) / centred.abs().square().sum()
    grid = torch.view_as_complex(pixel_grid(SIZE)) - wanted.mean()
    return torch.view_as_real(turn[:, None, None] * grid + points.mean(1)[:, None, None])
