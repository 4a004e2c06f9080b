import re

import numpy as np
import pytest

from tests.helpers import encode
from tests.output.faces import face, frames
from tracker.output.lab import report
from tracker.output.lab.people import Observer
from tracker.output.sink import pour
from tracker.output.summary import Summary
from tracker.video.reader import Video


@pytest.fixture
def page_of(tmp_path):
    def page_of(script, **settings):
        video = Video(encode(tmp_path / "a.mp4", [np.zeros((16, 16, 3), np.uint8)] * len(script)))
        results = frames(script, rate=10)
        pour(
            results,
            [seen := Observer(), report.Report(tmp_path / "a.html", seen, video, Summary(), settings)],
        )
        return (tmp_path / "a.html").read_text("utf-8")

    return page_of


def test_the_worst_moments_are_the_least_confident_and_a_second_apart(page_of):
    doubts = {150: 0.2, 151: 0.1, 153: 0.3, 20: 0.4, 90: 0.5}
    page = page_of([face(confidence=doubts.get(n, 0.99), person="<i>Ann", AU12=3) for n in range(200)])
    shown = [int(frame) - 1 for frame in re.findall(r"frame (\d+), id", page)]
    assert shown[:3] == [151, 20, 90] and len(shown) == 8 and np.diff(sorted(shown)).min() >= 10
    assert "<h3>&lt;i&gt;Ann (id 0)</h3>" in page and "<td>smile</td><td>1</td><td>3.0</td>" in page


def test_a_crowd_gets_timelines_for_those_seen_longest(page_of, monkeypatch):
    monkeypatch.setattr(report, "MOST_TIMELINES", 1)
    page = page_of([[face(0), face(1, at=(200, 0, 600))], face(1)])
    assert re.findall("<h3>(.*?)</h3>", page) == ["id 1"] and "the 1 seen longest, of 2" in page


def test_the_methods_paragraph_claims_only_what_was_done(page_of):
    full = page_of([face()] * 2, models="abc123", second_pass=True, camera={"fx": 900})
    lean = page_of([face(action_units=np.nan, gaze_left=np.nan, gaze_right=np.nan)], second_pass=False)
    for words in ("models abc123", "second pass", "own focal length", "Gaze and action units"):
        assert words in full and words not in lean
