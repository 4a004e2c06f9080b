import io
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas
import pytest

from tracker import Face, FaceTracker, FrameResult, to_arrays, to_dataframe
from tracker.output.table import columns_of, csv_header, csv_rows
from tracker.results import OUTPUTS, SCHEMA, UNSEEN, WIDTH, Output

FACE = Face(3, np.arange(WIDTH, dtype=float), (500, 500, 320, 240))


def column_table():
    """As in docs/csv.md."""
    lines = ["| Columns | `Face` | Unit | Meaning |", "|---|---|---|---|"]
    for entry in SCHEMA:
        names = columns_of(entry)
        runs = entry.columns.T if isinstance(entry, Output) and len(entry.shape) == 2 else [names]
        shown = ", ".join(f"{run[0]}…{run[-1]}" if len(run) > 6 else ", ".join(run) for run in runs)
        has_it = isinstance(entry, Output) or entry.name in Face.__dataclass_fields__
        lines.append(f"| `{shown}` | {f'`{entry.name}`' * has_it} | {entry.unit} | {entry.meaning} |")
    return "\n".join(lines)


def test_a_face_pickles_as_plain_data(collins):
    (face,) = FaceTracker().update(collins)
    copy = pickle.loads(packed := pickle.dumps(face))
    assert copy.pose == face.pose and len(packed) < 1.2 * face.values.nbytes
    np.testing.assert_allclose(copy.project(copy.landmarks_3d), face.landmarks, atol=1e-6)


def test_every_output_is_the_same_in_a_face_a_table_and_the_arrays():
    results = [FrameResult(1, 0.0, [FACE])]
    table, arrays = to_dataframe(results, blendshapes=True), to_arrays(results)
    for output in OUTPUTS:
        value = getattr(FACE, output.name)
        value = list(value.values()) if isinstance(value, dict) else value
        np.testing.assert_array_equal(arrays[output.name][0], value)
        np.testing.assert_array_equal(table.loc[0, output.columns.ravel()].tolist(), np.ravel(value))
    assert "jawOpen" not in to_dataframe(results) and table.columns.get_loc("mouth_open") == 360


def test_what_was_not_seen_is_an_empty_cell():
    row = csv_rows(FrameResult(1, 0.0, [replace(FACE, values=UNSEEN)]))
    assert [cell for cell in row.strip().split(b",") if cell] == [b"1", b"3", b"0.000000", b"1", b"0"]
    assert row.count(b",") == csv_header().count(b",") == csv_rows(FrameResult(1, 0.0, [])).count(b",")


@pytest.mark.parametrize(
    "name, read", [('Zoë "Z", jr', 'Zoë "Z", jr'), ("=1+1", "'=1+1"), ("007", "007"), ("NA", "NA")]
)
def test_a_name_stays_text(name, read):
    result = FrameResult(1, 0.0, [replace(FACE, person=name)])
    assert to_dataframe([result]).person[0] == read
    assert pandas.read_csv(io.BytesIO(csv_header() + csv_rows(result))).frame.tolist() == [1]


def test_the_docs_list_the_schemas_columns():
    assert column_table() in (Path(__file__).parents[1] / "docs/csv.md").read_text("utf-8")
