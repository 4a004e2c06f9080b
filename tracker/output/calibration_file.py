"""A calibration as JSON that its owner may edit."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tracker.analysis.blendshapes import CHANNELS
from tracker.analysis.calibration import Calibration
from tracker.errors import TrackerError, describe
from tracker.geometry.shapes import POINTS
from tracker.results import BLENDSHAPES

KIND, FORMAT = "facetrack_calibration", 1  # the key that holds the format's number
SUFFIX = ".json"
EMBEDDING = 256  # numbers
MOST_BYTES = 1_000_000  # twenty times the usual
# Each table's names, its least and greatest value, and that of a name that is left out.
_TABLES = {"gain": (BLENDSHAPES, 0, 10, 1), "range": (BLENDSHAPES, 0.05, 1, 1), "rest": (CHANNELS, 0, 0.9, 0)}
MOST_SMOOTHING = 10


def as_json(calibration: Calibration) -> str:
    """What may be edited comes first, a line each."""
    fields: dict[str, Any] = {KIND: FORMAT, "smoothing": calibration.smoothing}
    for key, (names, *_) in _TABLES.items():
        fields[key] = dict(zip(names, _rounded(getattr(calibration, key), 4), strict=True))
    arrays = {"head": _rounded(calibration.head, 2), "embeddings": _rounded(calibration.embeddings, 4)}
    lines = "".join(f',\n  "{key}": {json.dumps(values)}' for key, values in arrays.items())
    return json.dumps(fields, indent=2).removesuffix("\n}") + lines + "\n}\n"


def _rounded(values: np.ndarray, decimals: int) -> Any:
    return values.astype(float).round(decimals).tolist()


def read_calibration(path: Path) -> Calibration:
    try:
        fields = json.loads(path.read_bytes()) if path.stat().st_size <= MOST_BYTES else None
    except OSError as error:
        raise TrackerError(describe(error)) from None
    except (ValueError, RecursionError) as error:
        raise TrackerError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(fields, dict) or KIND not in fields:
        raise TrackerError(f"{path}: not a calibration; facetrack calibrate makes one")
    if fields[KIND] != FORMAT:
        raise TrackerError(f"{path}: calibration format {fields[KIND]!r} needs a newer facetrack")
    if unknown := fields.keys() - {KIND, "smoothing", "head", "embeddings", *_TABLES}:
        raise TrackerError(f"{path}: a calibration has nothing named {min(unknown)!r}")
    try:
        embeddings, head = (np.array(fields[key], np.float32) for key in ("embeddings", "head"))
        whole = embeddings.shape[1:] == (EMBEDDING,) and head.shape == (3, POINTS)
        whole = whole and np.abs(embeddings).max() < 2 and np.abs(head).max() < 500 and head[0].std() > 10
    except KeyError, ValueError, TypeError:
        whole = False
    if not whole:
        raise TrackerError(f"{path}: its head or embeddings are damaged; calibrate again")
    gain, reach, rest = (_table(path, key, fields.get(key, {}), *about) for key, about in _TABLES.items())
    smoothing = _number(path, "smoothing", fields.get("smoothing", 1), 0, MOST_SMOOTHING)
    return Calibration(embeddings, head, rest.astype(np.float32), reach, gain, smoothing)


def _table(
    path: Path, key: str, given: object, names: Sequence[str], least: float, most: float, usual: float
) -> np.ndarray:
    if not isinstance(given, dict):
        raise TrackerError(f'{path}: {key} must name shapes, as in {{"jawOpen": {usual}}}')
    if unknown := given.keys() - set(names):
        raise TrackerError(f"{path}: under {key}, no shape is named {min(unknown)!r}")
    return np.array(
        [_number(path, f"{key} of {name}", given.get(name, usual), least, most) for name in names]
    )


def _number(path: Path, what: str, value: Any, least: float, most: float) -> float:
    if type(value) not in (int, float) or not least <= value <= most:
        raise TrackerError(f"{path}: the {what} must be a number from {least} to {most}, not {value!r}")
    return float(value)
