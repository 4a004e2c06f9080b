"""Running one of our ONNX networks."""

import base64
import io
import threading
from pathlib import Path

import numpy as np
import onnxruntime

from tracker.errors import TrackerError
from tracker.geometry.window import FOLDED, standardise

INPUT = "folded"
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
        return self.session.run(self.output_names, {INPUT: folded})


class WindowNetwork(threading.local):
    """For face windows. Each thread has buffers that stay bound to it, which saves a tenth of a run."""

    def __init__(self, network: Network) -> None:
        self._session, self._binding = network.session, network.session.io_binding()
        self._input, shared = np.zeros(FOLDED, np.float32), onnxruntime.OrtValue.ortvalue_from_numpy
        self._outputs = [output.copy() for output in network(self._input)]
        self._binding.bind_ortvalue_input(INPUT, shared(self._input))
        for name, output in zip(network.output_names, self._outputs, strict=True):
            self._binding.bind_ortvalue_output(name, shared(output))

    def __call__(self, window: np.ndarray) -> list[np.ndarray]:
        """The next call overwrites what this one returns."""
        standardise(window, self._input)
        self._session.run_with_iobinding(self._binding)
        return self._outputs
