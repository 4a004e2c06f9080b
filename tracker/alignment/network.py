"""Running one of our ONNX networks."""

import base64
import io
import threading
from pathlib import Path

import numpy as np
import onnxruntime

from tracker.errors import TrackerError
from tracker.geometry.window import standardise

INPUTS = ("folded", "facing")  # only the eye network has the second
ARRAYS = "arrays"  # the metadata entry that holds an .npz file in Base64


class Network:
    """For inputs of any size."""

    def __init__(self, path: Path) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # these networks finish before a second thread would wake
        options.log_severity_level = 3
        try:
            self.session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
            stored = self.session.get_modelmeta().custom_metadata_map.get(ARRAYS)
            self.arrays = dict(np.load(io.BytesIO(base64.b64decode(stored)))) if stored else {}
        except Exception as error:  # ONNX Runtime's errors share no narrower base class
            raise TrackerError(f"{path}: missing or damaged") from error
        self.output_names = [output.name for output in self.session.get_outputs()]

    def __call__(self, folded: np.ndarray) -> list[np.ndarray]:
        return self.session.run(self.output_names, {INPUTS[0]: folded})


class BoundNetwork(threading.local):
    """For inputs of one size. Each thread has buffers that stay bound to it, which saves a tenth of a run."""

    def __init__(self, network: Network) -> None:
        self._session, self._binding = network.session, network.session.io_binding()
        inputs = {one.name: np.zeros(one.shape, np.float32) for one in self._session.get_inputs()}
        self.inputs, shared = list(inputs.values()), onnxruntime.OrtValue.ortvalue_from_numpy
        self._outputs = [output.copy() for output in self._session.run(network.output_names, inputs)]
        for name, values in inputs.items():
            self._binding.bind_ortvalue_input(name, shared(values))
        for name, output in zip(network.output_names, self._outputs, strict=True):
            self._binding.bind_ortvalue_output(name, shared(output))

    def run(self) -> list[np.ndarray]:
        """On what `inputs` now hold. The next call overwrites what this one returns."""
        self._session.run_with_iobinding(self._binding)
        return self._outputs


class WindowNetwork(BoundNetwork):
    def __call__(self, window: np.ndarray) -> list[np.ndarray]:
        standardise(window, self.inputs[0])
        return self.run()
