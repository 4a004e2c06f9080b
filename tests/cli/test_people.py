import json
from pathlib import Path

import cv2
import pandas
import pytest

from tests.helpers import encode
from tracker import enrol, load_results, track_video
from tracker.cli import main
from tracker.tuning import Tuning


@pytest.fixture
def pair(demo_frames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("ann.png", demo_frames[100][40:320, 35:315])
    cv2.imwrite("both.png", demo_frames[0])
    return encode("a.mp4", demo_frames[:20])


def names_by_side(table):
    return table.person.fillna("").groupby(table.x_30 > 320).agg(set).tolist()


def test_a_person_is_named_in_every_output_and_the_name_stays_text(pair):
    assert main(["track", ".", "-o", "out", "--person", "@Ann, é=ann.png", "--blendshapes"]) == 0
    table = pandas.read_csv("out/a.csv")
    assert names_by_side(table) == [{"'@Ann, é"}, {""}] and "jawOpen" in table
    assert {person["person"] for person in load_results("out/a.csv").values()} == {"@Ann, é", None}
    assert pandas.read_csv("out/study.csv").person.dropna().tolist() == ["'@Ann, é"]
    assert len(json.loads(Path("out/a.json").read_text())["settings"]["people"]["@Ann, é"]) == 16
    assert main(["photos", "both.png", "-o", "faces.csv", "--person", "Ann=ann.png"]) == 0
    assert names_by_side(pandas.read_csv("faces.csv")) == [{"Ann"}, {""}]


def test_the_api_takes_photos_or_an_enrolment(pair):
    for people in ({"Ann": "ann.png"}, enrol({"Ann": "ann.png"})):
        *_, last = track_video(pair, people=people)
        assert {face.person for face in last.faces} == {"Ann", None}


@pytest.mark.parametrize("photo, cause", [("none.png", "No such file"), ("both.png", "several faces")])
def test_a_bad_photo_gets_one_line_before_any_work(photo, cause, pair, capsys):
    assert main(["track", pair, "-o", "out", "--person", f"Ann={photo}"]) == 1
    assert cause in capsys.readouterr().err and not Path("out").exists()


def test_passing_the_limit_on_people_is_told(collins, hopper, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("tracker.tracking.base.Tuning", lambda: Tuning(remembered_people=1))
    video = encode(tmp_path / "a.mp4", [collins] * 5 + [0 * collins] * 5 + [hopper] * 10)
    assert main(["track", str(video), "-o", str(tmp_path / "a.csv")]) == 0
    assert capsys.readouterr().err.count("more than 1 people") == 1
