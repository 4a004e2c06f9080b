"""A sheet of trials, as people type it and spreadsheets save it."""

from pathlib import Path

import numpy as np
import pytest

from tracker import TrackerError
from tracker.pipelines.sheet import read_sheet

CLEAN = "video,start,end,who\na.mp4,1.5,75,Zoë\nb.mp4,0,3725.25,José\n"
TRIALS = [("a.mp4", 1.5, 75, "Zoë"), ("b.mp4", 0, 3725.25, "José")]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (path := tmp_path / "trials.csv").write_bytes(text.encode(encoding))
        return read_sheet(path)

    return read


@pytest.mark.parametrize(
    "text, encoding",
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace("\n", "\r\n"), "cp1252"),
        (CLEAN.replace("3725.25", '"3,725.25"').replace("75", "7.5E+01"), "utf-8"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("sep=;\nvideo;start;end;who\na.mp4;1,5;75;Zoë\nb.mp4;0;3725,25;José", "utf-8"),
        (
            "Study 3,,\n,,\n,Video , START (s),End,who,,\n,a.mp4, 1.5 s,1:15,Zoë\n\n"
            ",b.mp4,0:00,1:02:05.25,José,,\n,,",
            "utf-8",
        ),
        (
            'who,end,start,video\nZoë,01:15.0,"1,5","a.mp4"\nwho,end,start,video\nJosé,62:05.25,0,b.mp4',
            "utf-8",
        ),
    ],
)
def test_every_form_gives_the_same_trials(read, text, encoding):
    assert [(*trial[1:4], trial.cells["who"]) for trial in read(text, encoding).trials] == TRIALS


@pytest.mark.parametrize(
    "row, cause",
    [
        ("a,5,2", "not after its start"),
        ("a,2,2", "not after its start"),
        ("a,,2", "start is empty"),
        ("a,1", "end is empty"),
        ("a,-1,2", "not a time"),
        ("a,1,1:75", "not a time"),
        ("a,1,1:5", "not a time"),
        ("a,1,nan", "not a time"),
        ('a,1,"1,200"', "thousands"),
        ("a,1,5,2,5", "under no column"),
    ],
)
def test_a_bad_row_is_refused_by_its_line(read, row, cause):
    with pytest.raises(TrackerError, match=f"line 4: .*{cause}"):
        read(f"video,start,end\na,0,1\n\n{row}\n")


def test_what_is_no_sheet_is_refused(read):
    for text, cause in (
        ("", "no line names"),
        ("video,start,end", "no trials"),
        ("video,start,end,a,a", "two"),
    ):
        with pytest.raises(TrackerError, match=cause):
            read(text)
    with pytest.raises(TrackerError, match="as CSV"):
        read_sheet(Path("trials.xlsx"))


def test_a_column_named_as_one_of_the_studys_is_kept_apart(read):
    assert read("video,start,end,person\na,0,1,P1").trials[0].cells["sheet_person"] == "P1"


def test_any_time_reads_back_in_either_form_and_any_text_gives_trials_or_a_message(read):
    rng = np.random.default_rng(0)
    for end in rng.integers(1, 10**6, 40) / 100:
        sheet = read(f"video,start,end\na,0,{end}\na,0,{int(end // 60)}:{end % 60:05.2f}")
        assert [trial.end for trial in sheet.trials] == pytest.approx([end, end])
    for _ in range(150):
        try:
            sheet = read("video,start,end\n" + "".join(rng.choice(list('a,,,0125:.;"\n\0'), 9)))
        except TrackerError:
            continue
        assert all(0 <= trial.start < trial.end for trial in sheet.trials)
