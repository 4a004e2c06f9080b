import json
import re
from pathlib import Path

import numpy as np
import pandas
import pytest

from tests.output.faces import face, frames
from tracker.output.lab.index import write_index
from tracker.output.lab.people import Observer
from tracker.output.lab.study import STUDY_COLUMNS, EventsCsv, StudyVideo, write_study
from tracker.output.sink import pour
from tracker.output.summary import Summary

SHUT = {"eye_open_left": 0.02, "eye_open_right": 0.02, "AU45": 5}
AWAY = (0, 1, -1)


@pytest.fixture
def tracked(tmp_path):
    def tracked(name, results, error=""):
        pour(results, [sink := Observer(), EventsCsv(tmp_path / "events.csv", sink)])
        totals = json.loads(json.dumps(sink.totals()))  # as the record keeps them
        return StudyVideo(
            name, Path(name), Summary(error=error), totals, Path(f"{name}.csv"), Path(f"{name}.html")
        )

    return tracked


def study(tmp_path, *videos):
    write_study(tmp_path / "study.csv", videos)
    return pandas.read_csv(tmp_path / "study.csv")


def test_events_and_their_totals(tmp_path, tracked):
    rest, blink, smile = (face(gaze=AWAY, person="=Ann, A", **change) for change in ({}, SHUT, {"AU12": 3}))
    doubtful = face(gaze=AWAY, confidence=0.6, AU04=5)
    script = [rest] * 30 + [blink] * 3 + [rest] * 57 + [smile] * 30 + [None] * 60 + [doubtful] * 60
    (row,) = study(tmp_path, tracked("talk", frames(script, first=300))).itertuples()
    events = pandas.read_csv(tmp_path / "events.csv")
    assert events.columns.tolist() == "face_id person kind start end peak confidence".split()
    assert events.loc[0].tolist() == [0, "'=Ann, A", "blink", 11, 11.1, 11, 0.99]
    assert events.kind.tolist() == ["blink", "smile"] and events.end[1] == 14
    assert (row.video, row.person, row.start, row.end) == ("talk", "'=Ann, A", 10, 18)
    assert (row.seconds_seen, row.seconds_usable, row.blink_count, row.blink_per_minute) == (6, 4, 1, 10)
    assert (row.nod_count, row.AU12_mean, row.AU04_mean, row.mean_confidence) == (0, 0.75, 0, 0.86)
    assert np.isnan(row.look_person_count)  # there was nobody to look at


def test_what_was_never_seen_is_empty_and_not_zero(tmp_path, tracked):
    hidden = face(
        action_units=np.nan, gaze_left=np.nan, gaze_right=np.nan, part_confidence=[0.1, 0.1, 1, 1, 1, 1]
    )
    row = study(tmp_path, tracked("a", frames([hidden] * 30))).loc[0]
    assert row[["blink_count", "smile_per_minute", "look_camera_seconds", "AU12_mean"]].isna().all()
    assert row.speech_count == 0


def test_no_event_spans_an_absence_or_a_hole_in_the_video(tmp_path, tracked):
    smile = face(AU12=4, gaze=AWAY)
    video = tracked("a", frames([smile] * 30 + [None] + [smile] * 29) + frames([smile] * 30, first=150))
    events = pandas.read_csv(tmp_path / "events.csv")
    assert events[["start", "end"]].values.tolist() == [[0, 1], [1.033, 2], [5, 6]]
    assert study(tmp_path, video).seconds_seen[0] == pytest.approx(89 / 30, abs=1e-3)


def test_a_row_for_each_name_or_else_id_and_for_each_video_with_nobody(tmp_path, tracked):
    script = [[face(0), face(1, at=(300, 0, 600))]] * 30 + [face(0, person="Ann"), face(2, person="Ann")] * 15
    failed = StudyVideo("c\udce9", Path(), Summary(error="no video stream"))
    table = study(tmp_path, failed, tracked("b", frames([None] * 3)), tracked("a", frames(script)))
    assert table.columns.tolist() == STUDY_COLUMNS
    assert table[["video", "face_id", "person", "seconds_seen", "problem"]].astype(object).fillna(
        ""
    ).values.tolist() == [
        ["a", 0, "Ann", 2, ""],
        ["a", 1, "", 1, ""],
        ["b", "", "", 0, ""],
        ["c\\udce9", "", "", "", "no video stream"],
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_any_short_or_broken_stream_gives_ordered_events_within_it(tmp_path, tracked, seed):
    random = np.random.default_rng(seed)
    choices = [[], [face()], [face(AU12=4, **SHUT)], [face(head_angles=np.nan), face(1, at=(0, 0, 300))]]
    script = [
        choices[n] for n in np.repeat(random.integers(0, 4, seed), random.integers(1, 2 + 3 * seed, seed))
    ]
    study(tmp_path, tracked("a", frames(script)))
    for event in pandas.read_csv(tmp_path / "events.csv").itertuples():
        assert 0 <= event.start <= event.peak < event.end and 0 <= event.confidence <= 1
        assert all(script[round(30 * event.start) : round(30 * event.end)])


def test_the_index_puts_the_worst_first_and_keeps_names_as_text(tmp_path, tracked):
    good, poor = frames([face(person="<b>Ann")] * 30), frames([face()] * 10 + [face(confidence=0.5)] * 20)
    videos = [tracked("good", good), tracked("javascript:poor #1", poor), tracked("none", frames([None] * 9))]
    write_index(tmp_path / "index.html", [*videos, tracked("torn", good, "<3 frames> lost")])
    page = (tmp_path / "index.html").read_text("utf-8")
    assert re.findall(r'href="(.*?)"', page) == [
        f"./{name}.html" for name in ("torn", "none", "javascript%3Apoor%20%231", "good")
    ]
    assert "&lt;b&gt;Ann" in page and "&lt;3 frames&gt; lost" in page and "<td>33%</td>" in page
