"""Running one of our ONNX networks."""

import base64
import io
from pathlib import Path

import numpy as np
import onnxruntime

from tracker.errors import TrackerError

INPUT = "folded"
ARRAYS = "arrays"  # the metadata entry that holds an .npz file in Base64


class Network:
    def __init__(self, path: Path) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # these networks finish before a second thread would wake
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
            stored = self._session.get_modelmeta().custom_metadata_map.get(ARRAYS)
            self.arrays = dict(np.load(io.BytesIO(base64.b64decode(stored)))) if stored else {}
        except Exception as error:  # ONNX Runtime's errors share no narrower base class
            raise TrackerError(f"{path}: missing or damaged") from error
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, folded: np.ndarray) -> list[np.ndarray]:
        return self._session.run(self._outputs, {INPUT: folded})
