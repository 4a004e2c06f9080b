"""From a trained network to an 8-bit ONNX file."""

import base64
import contextlib
import io
import logging
import tempfile
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from tracker.alignment.network import ARRAYS, INPUTS
from tracker.training.networks.layers import LocatorNetwork

RANGE_SAMPLES = 300  # inputs from which the 8-bit ranges are chosen


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, samples: Iterable[dict[str, np.ndarray]]) -> None:
        self._samples = iter(samples)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._samples, None)


class _Attending(nn.Module):
    def __init__(self, network: LocatorNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, folded: Tensor) -> tuple[Tensor, ...]:
        return self.network.attended(folded)


def export_locator(network: LocatorNetwork, inputs: Callable[[], Tensor], path: Path) -> None:
    """The read-out's arrays go in the same file, as metadata."""
    export(_Attending(network), inputs, path)
    attach(path, network.read_out()._asdict())


def attach(path: Path, arrays: dict[str, np.ndarray]) -> None:
    stored, model = io.BytesIO(), onnx.load(path)
    np.savez(stored, allow_pickle=False, **arrays)
    onnx.helper.set_model_props(model, {ARRAYS: base64.b64encode(stored.getvalue()).decode()})
    onnx.save(model, path)


def export(
    network: nn.Module,
    inputs: Callable[[], Tensor | tuple[Tensor, ...]],
    path: Path,
    any_size: bool = False,
    together: int = 1,
) -> None:
    """Quantise the convolutions, with ranges from batches of `inputs`. The rest stays in float.

    The file runs on `together` samples at a time.
    """
    torch.manual_seed(0)
    samples: list[dict[str, np.ndarray]] = []
    while len(samples) < RANGE_SAMPLES:
        batch = inputs()
        columns = batch if isinstance(batch, tuple) else [batch]
        parts = (one.cpu().contiguous().split(together)[: len(one) // together] for one in columns)
        samples += [
            dict(zip(INPUTS, map(Tensor.numpy, row), strict=False)) for row in zip(*parts, strict=True)
        ]
    logging.getLogger().setLevel(logging.ERROR)
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore"),
        contextlib.redirect_stdout(io.StringIO()),  # the quantiser narrates its work
    ):
        exact = Path(folder) / "exact.onnx"
        torch.onnx.export(
            network.cpu().eval(),
            tuple(map(torch.from_numpy, samples[0].values())),
            exact,
            input_names=list(samples[0]),
            dynamic_axes={INPUTS[0]: {1: "rows", 2: "columns"}} if any_size else None,
            opset_version=17,
            dynamo=False,
        )
        quantization.quant_pre_process(exact, exact, skip_symbolic_shape=True)
        nodes = onnx.load(exact).graph.node
        rectified = {node.input[0] for node in nodes if node.op_type == "Relu"}
        blocks = {n.output[0]: n.name for n in nodes if n.op_type == "Conv" and n.output[0] in rectified}
        names = [*blocks.values(), *(n.name for n in nodes if n.input and n.input[0] in blocks)]
        names += [n.name for n in nodes if n.op_type == "Concat"][:1]  # the one that joins scales
        quantization.quantize_static(
            exact,
            path,
            _Samples(samples),
            nodes_to_quantize=names,
            per_channel=True,
            reduce_range=True,  # 7-bit weights cannot overflow on CPUs without VNNI
            activation_type=quantization.QuantType.QUInt8,
            calibrate_method=quantization.CalibrationMethod.Percentile,
            extra_options={"CalibPercentile": 99.999},
        )
