"""From a shipped 8-bit network back to one that can learn more."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx.numpy_helper import to_array
from torch import Tensor, nn

from tracker.alignment.network import Network
from tracker.alignment.read_out import ReadOut
from tracker.errors import TrackerError
from tracker.geometry.shapes import POINTS
from tracker.training.networks.layers import (
    CORRECTION_GAIN,
    LOCATORS,
    OFFSET_UNIT,
    READ_GAIN,
    LocatorNetwork,
)


def restore_convolutions(network: nn.Module, path: Path) -> dict[str, Tensor]:
    """Batch norms go, since the file has them folded in. Returns the file's constants."""
    graph = onnx.load(path).graph
    stored = {one.name: torch.from_numpy(to_array(one).astype(np.float32)) for one in graph.initializer}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in stored:
            values, scale = stored[node.input[0]], stored[node.input[1]]
            stored[node.output[0]] = values * scale.view(-1, *[1] * (values.dim() - 1))
    nodes = {node.name.split("/")[-2]: node for node in graph.node if node.op_type == "Conv"}
    for name, block in list(network.named_modules()):
        if isinstance(block, nn.Sequential) and isinstance(block[0], nn.Conv2d):
            block[1] = nn.Identity()
        elif isinstance(block, nn.Conv2d):
            block.weight, block.bias = (nn.Parameter(stored[key]) for key in nodes[name].input[1:])
    return stored


@torch.no_grad()
def restored_locator(path: Path) -> LocatorNetwork:
    """It gives the file's points and presence at first; what the file lacks starts small and at random."""
    old = ReadOut(**Network(path).arrays)
    sizes = {widths[1]: name for name, (*_, widths) in LOCATORS.items()}
    if not (name := sizes.get(old.whole.shape[1])):
        raise TrackerError(f"{path}: not a network that this recipe made")
    network = LocatorNetwork(old.rest * np.float32(OFFSET_UNIT), name)
    whole, mix, last = (
        (torch.from_numpy((weights * terms[0]).T), torch.from_numpy(terms[1]))
        for weights, terms in (
            (old.whole, old.whole_terms),
            (old.mix, old.mix_terms),
            (old.last, old.last_terms),
        )
    )
    state, reads, mixed, points = network.state_dict(), len(old.read), len(mix[1]), 3 * POINTS
    state["attend"][:] = restore_convolutions(network, path)["network.attend"]
    state["read"][..., :reads] = (
        torch.from_numpy(old.read).unflatten(1, (-1, POINTS)).permute(2, 1, 0) / READ_GAIN
    )
    state["whole.2.weight"][:] = whole[0].unflatten(1, (9, -1)).mT.flatten(1)
    state["whole.2.bias"][:], state["mix.0.bias"][:mixed] = whole[1], mix[1]
    local, others = mix[0].tensor_split([reads * POINTS], 1)
    local = nn.functional.pad(local.unflatten(1, (reads, POINTS)).mT, (0, state["read"].shape[2] - reads))
    state["mix.0.weight"][:mixed] = torch.cat([local.flatten(1), others], 1)
    state["mix.0.weight"][mixed:] *= 0.5
    units, known = CORRECTION_GAIN * network.units.repeat(POINTS), len(last[1]) - points
    state["correct.weight"].zero_()[:, :mixed] = last[0][:points] / units[:, None]
    state["correct.bias"][:] = (last[1][:points] - network.origin.flatten()) / units
    state["is_face.weight"].mul_(0.05)[:known] = nn.functional.pad(
        last[0][points:], (0, len(state["mix.0.bias"]) - mixed)
    )
    state["is_face.bias"][1 : 1 + POINTS] = 2.0  # most points are in view
    state["is_face.bias"][:known] = last[1][points:]
    return network
