"""Results as rows: the CSV's layout, and the same as arrays or a DataFrame."""

import io
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import orjson

from tracker.geometry.shapes import PARTS, POINTS
from tracker.tracking.face import Face, FrameResult

if TYPE_CHECKING:
    import pandas

POSE = [f"pose_{name}" for name in ("Tx", "Ty", "Tz", "Rx", "Ry", "Rz")]
OPENINGS = ["eye_open_left", "eye_open_right", "mouth_open"]
COLUMNS = [
    "frame", "face_id", "timestamp", "confidence", "success", *POSE,
    *(f"{axis}_{point}" for axis in "xyXYZ" for point in range(POINTS)),
    "rescued", *(f"confidence_{part}" for part in PARTS), *OPENINGS,
]  # fmt: skip
HEADER = ",".join(COLUMNS).encode() + b"\n"
_MEASURED = 6 + 5 * POINTS
# 10 to the power of each number's decimals: mm, radians, pixels, mm, then scores and openings.
_PRECISION = np.repeat([1e1, 1e4, 1e2, 1e1, 1e4], [3, 3, 2 * POINTS, 3 * POINTS, len(PARTS) + 3])
_NO_FACE = b"%d,,%.6f,0,0" + b"," * (len(COLUMNS) - 5) + b"\n"


def _numbers(values: np.ndarray) -> bytes:
    return orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]  # 10 × faster than format


def _row(result: FrameResult, face: Face) -> bytes:
    ours = (*face.part_confidence.values(), face.eye_open_left, face.eye_open_right, face.mouth_open)
    values = np.concatenate((face.pose, face.landmarks.T, face.landmarks_3d.T, ours), axis=None)
    values = np.rint(values * _PRECISION) / _PRECISION
    return b"%d,%d,%.6f,%.4f,1,%b,%d,%b\n" % (
        result.frame, face.face_id, result.timestamp, face.confidence,
        _numbers(values[:_MEASURED]), face.rescued, _numbers(values[_MEASURED:]),
    )  # fmt: skip


def csv_rows(result: FrameResult) -> bytes:
    return b"".join([_row(result, face) for face in result.faces]) or _NO_FACE % (
        result.frame,
        result.timestamp,
    )


def to_dataframe(results: Iterable[FrameResult]) -> "pandas.DataFrame":
    """What `pandas.read_csv` would make of these results' CSV."""
    import pandas  # slow to import, and tracking does not need it

    return pandas.read_csv(io.BytesIO(HEADER + b"".join(map(csv_rows, results))))


def to_arrays(results: Iterable[FrameResult]) -> dict[str, np.ndarray]:
    """One entry for each face in each frame; frames with no face have none."""
    pairs = [(result, face) for result in results for face in result.faces]
    arrays = {
        "frame": np.array([result.frame for result, _ in pairs], int),
        "timestamp": np.array([result.timestamp for result, _ in pairs], float),
        "part_confidence": np.reshape(
            [[*face.part_confidence.values()] for _, face in pairs], (-1, len(PARTS))
        ),
    }
    layouts = {"landmarks": (POINTS, 2), "landmarks_3d": (POINTS, 3), "pose": (6,)}
    for name in ("face_id", "confidence", "rescued", *OPENINGS, *layouts):
        arrays[name] = np.reshape([getattr(face, name) for _, face in pairs], (-1, *layouts.get(name, ())))
    return arrays
