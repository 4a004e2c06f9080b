"""--trials, --bins and --elan, from the command."""

import re
from pathlib import Path

import pandas
import pytest

from tests.helpers import encode
from tracker.cli import main
from tracker.pipelines.batch import run_job

SHEET = r"""participant,video,start,end,condition
P1,p1/talk,0,0.4,-1
P1,p1\TALK.mp4,0.4,0.8,=<b>
P7,7,0,0:00.4,x"""


@pytest.fixture
def track(tmp_path, short_frames, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("p1/talk.mp4", "p2/talk.mp4", "p2/007.mp4"):
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        encode(Path("in", name), short_frames)
    monkeypatch.setattr(
        "tracker.cli.track.run_locally", lambda jobs, options, _: ((j, run_job(j, options)) for j in jobs)
    )

    def track(sheet, *arguments):
        Path("trials.csv").write_text(sheet or "")
        return main(["track", "in", "-o", "out", *["--trials", "trials.csv"] * bool(sheet), *arguments])

    return track


def table():
    return pandas.read_csv("out/study.trials.csv")


def test_trials_add_up_and_a_changed_sheet_tracks_nothing(track, monkeypatch):
    assert track(SHEET, "--report", "--elan") == 0
    trials, study = table(), pandas.read_csv("out/study.csv")
    assert trials.columns.tolist() == [
        *SHEET.split()[0].split(","),
        *study.columns.drop(["video", "start", "end"]),
    ]
    assert trials[["video", "condition", "end"]].values.tolist() == [
        ["p1/talk.mp4", "-1", 0.4], ["p1/talk.mp4", "'=<b>", 0.8], ["p2/007.mp4", "x", 0.4]
    ]  # fmt: skip
    assert trials.seconds_seen[:2].sum() == study.seconds_seen[0] and Path("out/p1/talk.eaf").exists()
    assert trials.AU12_mean[:2].mean() == pytest.approx(study.AU12_mean[0], abs=2e-3)

    def bands():
        return re.findall('class="trial" title="(.*?)"', Path("out/p1/talk.report.html").read_text("utf-8"))

    assert bands() == ["P1 -1", "P1 =&lt;b&gt;"]
    monkeypatch.setattr("tracker.tracking.base.BaseTracker.update", None)
    for _ in range(2):
        assert track("video;start;end;task\np1/talk;0,2;0,7;read", "--report", "--elan", "--bins", "0.2") == 0
    assert table()[["bin", "start", "end"]].values.tolist() == [[1, 0.2, 0.4], [2, 0.4, 0.6], [3, 0.6, 0.7]]
    assert bands() == ["read"]
    assert track(None, "--bins", "0.5") == 0 and table().seconds_seen.tolist() == [0.5, 0.3] * 3


@pytest.mark.parametrize(
    "row, cause", [("p3/talk,0,1", "none of the"), ("talk,0,1", "may be"), ("007,0,9", "ends at 0.8 s")]
)
def test_a_bad_row_stops_everything_before_any_tracking(track, row, cause, capsys):
    assert track(f"video,start,end\n007,0,0.5\n{row}") == 1
    assert re.search(f"line 3: .*{cause}", capsys.readouterr().err) and not Path("out").exists()


def test_a_trial_that_could_not_be_measured_keeps_its_row_and_says_why(track):
    Path("in/p2/007.mp4").write_bytes(b"no video")
    assert track(SHEET, "--end", "0.1") == 1 and table().problem.notna().tolist() == [True] * 3
    Path("out/p1/talk.csv").write_text("edited")
    assert track(SHEET, "--end", "0.1") == 1 and "no longer as" in table().problem[0]
