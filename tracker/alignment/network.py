"""Running one of our ONNX networks."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime

from tracker.errors import TrackerError

INPUT = "folded"
Network = Callable[[np.ndarray], list[np.ndarray]]


def load_network(path: Path) -> Network:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # these networks finish before a second thread would wake
    options.log_severity_level = 3
    try:
        session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base class
        raise TrackerError(f"{path}: missing or damaged") from error
    outputs = [output.name for output in session.get_outputs()]
    return lambda folded: session.run(outputs, {INPUT: folded})
