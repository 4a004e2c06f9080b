"""Results as rows, laid out by the schema: the CSV, and the same as arrays or a DataFrame."""

import io
from collections.abc import Iterable
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import orjson

from tracker.results import OUTPUTS, SCHEMA, WIDTH, Face, FrameResult, Label, Output

if TYPE_CHECKING:
    import pandas

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def columns_of(entry: Label | Output) -> list[str]:
    """In the CSV's order, which for points is every x and then every y."""
    return [entry.name] if isinstance(entry, Label) else entry.columns.ravel("F").tolist()


def decimals_of(output: Output) -> np.ndarray:
    return np.resize(output.decimals, output.columns.size)


def as_text(text: str) -> str:
    """A user's text, marked with an apostrophe where a spreadsheet would run it as a formula."""
    return "'" + text if text.startswith(FORMULA_STARTS) else text


class _Layout:
    """A row is labels and runs of numbers by turns. Each run is written by one call."""

    def __init__(self, on_request: bool) -> None:
        entries = [entry for entry in SCHEMA if isinstance(entry, Label) or on_request >= entry.on_request]
        outputs = [entry for entry in entries if isinstance(entry, Output)]
        self.columns = [column for entry in entries for column in columns_of(entry)]
        self._order = np.concatenate([np.arange(WIDTH)[o.at].reshape(o.shape).ravel("F") for o in outputs])
        self._scale = 10.0 ** np.concatenate([decimals_of(output) for output in outputs])
        self._cells: list[str | slice] = []
        done = 0
        for is_label, run in groupby(entries, lambda entry: isinstance(entry, Label)):
            names = [column for entry in run for column in columns_of(entry)]
            self._cells += names if is_label else [slice(done, done := done + len(names))]
        blank = {"frame": "%d", "timestamp": "%.6f", "confidence": "0", "success": "0"}
        self.no_face = ",".join(blank.get(column, "") for column in self.columns).encode() + b"\n"

    def row(self, result: FrameResult, face: Face) -> bytes:
        values = rounded(face.values[self._order], self._scale)
        labels = {
            "frame": b"%d" % result.frame,
            "face_id": b"%d" % face.face_id,
            "timestamp": b"%.6f" % result.timestamp,
            "success": b"1",
            "rescued": b"%d" % face.rescued,
            "person": b'"%b"' % as_text(face.person).replace('"', '""').encode() if face.person else b"",
        }
        cells = [labels[cell] if isinstance(cell, str) else as_cells(values[cell]) for cell in self._cells]
        return b",".join(cells) + b"\n"


_layout = cache(_Layout)


def rounded(values: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Each to a multiple of one over its `scale`."""
    return np.rint(values * scale) / scale


def as_cells(values: np.ndarray) -> bytes:
    """Ten times as fast as formatting. NaN becomes an empty cell."""
    return orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY).translate(None, b"[nul]")


def csv_header(blendshapes: bool = False) -> bytes:
    return ",".join(_layout(blendshapes).columns).encode() + b"\n"


def csv_rows(result: FrameResult, blendshapes: bool = False) -> bytes:
    layout = _layout(blendshapes)
    rows = [layout.row(result, face) for face in result.faces]
    return b"".join(rows) or layout.no_face % (result.frame, result.timestamp)


def to_dataframe(results: Iterable[FrameResult], blendshapes: bool = False) -> pandas.DataFrame:
    """What `pandas.read_csv` would make of these results' CSV, but that a name such as 007 stays text."""
    import pandas  # slow to import, and tracking does not need it

    text = csv_header(blendshapes) + b"".join(csv_rows(result, blendshapes) for result in results)
    return pandas.read_csv(io.BytesIO(text), dtype={"person": str}, keep_default_na=False, na_values=[""])


def to_arrays(results: Iterable[FrameResult]) -> dict[str, np.ndarray]:
    """One entry for each face in each frame; frames with no face have none."""
    pairs = [(result, face) for result in results for face in result.faces]
    values = np.reshape([face.values for _, face in pairs], (-1, WIDTH))
    return {
        "frame": np.array([result.frame for result, _ in pairs], int),
        "timestamp": np.array([result.timestamp for result, _ in pairs], float),
        "face_id": np.array([face.face_id for _, face in pairs], int),
        "rescued": np.array([face.rescued for _, face in pairs], bool),
        "person": np.array([face.person or "" for _, face in pairs], str),
        **{output.name: values[:, output.at].reshape(-1, *output.shape).copy() for output in OUTPUTS},
    }
