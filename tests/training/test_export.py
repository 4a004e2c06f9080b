import numpy as np
import pytest

torch = pytest.importorskip("torch")

from tracker.alignment.locator import Locator  # noqa: E402
from tracker.alignment.network import Network  # noqa: E402
from tracker.geometry.picture import SAME  # noqa: E402
from tracker.geometry.window import SIZE  # noqa: E402
from tracker.training.augment.windows import network_input  # noqa: E402
from tracker.training.networks.export import export_locator  # noqa: E402
from tracker.training.networks.layers import LocatorNetwork  # noqa: E402


@pytest.mark.parametrize("name", ["frame", "keyframe"])
def test_an_exported_network_answers_as_it_did_in_training(name, tmp_path):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    windows = rng.integers(256, size=(20, SIZE, SIZE), dtype=np.uint8)
    network, inputs = (
        LocatorNetwork(rng.uniform(-0.8, 0.8, (68, 2)), name),
        network_input(torch.tensor(windows) * 1.0),
    )
    with torch.no_grad():
        for parameter in (network.attend, network.read):  # they start too small for a mistake to show
            parameter *= 10
        for _ in range(30):  # settles the batch norms
            network(inputs)
        located, presence = network.eval()(inputs)
    export_locator(network, lambda: inputs, tmp_path / "network.onnx")
    seen = [Locator(Network(tmp_path / "network.onnx")).read(window, SAME) for window in windows[:3]]
    errors = np.abs([one.located for one in seen] - located[:3].numpy()).mean((0, 1))
    assert (errors < 0.1 * (located[:3] - network.origin).abs().mean((0, 1)).numpy()).all()
    np.testing.assert_allclose([one.presence for one in seen], presence[:3, 0], atol=0.02)
