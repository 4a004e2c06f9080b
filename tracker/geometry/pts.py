"""The .pts landmark format of 300-W. Files count pixels from 1; shapes count from 0."""

import re
from pathlib import Path

import numpy as np

from tracker.errors import TrackerError
from tracker.geometry.shapes import POINTS


def read_pts(path: Path) -> np.ndarray:
    body = re.search(r"\{(.*?)\}", path.read_text("utf-8-sig", "replace"), re.DOTALL)
    if body is None:
        raise TrackerError(f"{path}: not a UTF-8 .pts file with its points between {{ and }}")
    try:
        values = np.array(body[1].split(), float)
    except ValueError as error:
        raise TrackerError(f"{path}: {error}; write points as '12.5 40.25'") from None
    if values.size != 2 * POINTS or not np.isfinite(values).all():
        raise TrackerError(f"{path}: expected {2 * POINTS} finite numbers, found {values.size}")
    shape = values.reshape(POINTS, 2) - 1
    if (shape[36] == shape[45]).all():
        raise TrackerError(f"{path}: the outer eye corners coincide, so this is no face")
    return shape


def write_pts(path: Path, shape: np.ndarray) -> None:
    rows = "".join(f"{x:.3f} {y:.3f}\n" for x, y in shape + 1)
    path.write_text(f"version: 1\nn_points: {len(shape)}\n{{\n{rows}}}\n")
