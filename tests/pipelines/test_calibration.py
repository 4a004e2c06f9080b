"""A person's own rest and range: facetrack calibrate, --person with its file, and --neutral."""

import json
from pathlib import Path

import cv2
import numpy as np
import pandas
import pytest

from tests.helpers import encode
from tracker import TrackerError, calibrate, enrol, find_faces, process_video, to_dataframe, track_video
from tracker.analysis.reach import range_of
from tracker.cli import main
from tracker.pipelines import calibration
from tracker.results import ACTION_UNITS, BLENDSHAPES
from tracker.video.frame import Frame

UNITS = [f"{unit}_r" for unit in ACTION_UNITS]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def calm(hopper):
    """Three seconds of someone at rest, who sways."""
    turns = (cv2.getRotationMatrix2D((140, 280), 2 * np.sin(k / 9), 1) for k in range(75))
    return encode("calm.mp4", [cv2.warpAffine(hopper, turn, (280, 280), borderMode=1) for turn in turns])


def edit(**changes):
    Path("ann.json").write_text(json.dumps(json.loads(Path("ann.json").read_bytes()) | changes), "utf-8-sig")


def test_a_calibration_names_and_zeroes_its_person_wherever_the_clip_is_cut(calm, collins, capsys):
    assert main(["calibrate", calm, "-o", "ann.json"]) == 0
    assert Path("ann.json").stat().st_size < 60_000 and set(Path().iterdir()) == {
        Path(calm),
        Path("ann.json"),
    }
    assert main(["track", calm, "-o", "a.csv", "--person", "Ann=ann.json"]) == 0
    whole, people = pandas.read_csv("a.csv").set_index("frame"), {"Ann": "ann.json"}
    assert set(whole.person) == {"Ann"} and whole[UNITS].mean().drop("AU25_r").max() < 0.1
    for start in (0, 1):
        part = to_dataframe(track_video(calm, start=start, people=people)).set_index("frame")
        gaps = (part[UNITS + ["head_pitch"]] - whole[UNITS + ["head_pitch"]]).abs().mean()
        assert gaps.max() < 0.1 and gaps.head_pitch < 0.01
    cv2.imwrite("other.png", collins)
    assert [face.person for photo in find_faces("other.png", people=people) for face in photo.faces] == [None]


def test_a_gain_is_applied_and_outlasts_calibrating_again(hopper):
    cv2.imwrite("1.png", hopper)
    calibrate(["1.png"], "ann.json")

    def face():
        return next(find_faces("1.png", people={"Ann": "ann.json"})).faces[0]

    edit(rest={})
    before = face()
    name = pandas.Series(before.blendshapes)[14:].idxmax()
    edit(gain={name: 0.5}, smoothing=2)
    assert (
        face().blendshapes[name] == pytest.approx(before.blendshapes[name] / 2)
        and before.blendshapes[name] > 0
    )
    assert face().action_units == before.action_units
    calibrate("1.png", "ann.json")
    own = enrol({"Ann": "ann.json"})["Ann"].calibration
    assert (own.gain[BLENDSHAPES.index(name)], own.smoothing) == (0.5, 2)


def test_a_bad_edit_is_named(hopper):
    cv2.imwrite("1.png", hopper)
    calibrate("1.png", "ann.json")
    good = Path("ann.json").read_bytes()
    for change, cause in (
        ({"gain": {"smile": 2}}, "no shape is named 'smile'"),
        ({"gain": {"jawOpen": "2"}}, "gain of jawOpen"),
        ({"gain": 2}, "must name shapes"),
        ({"range": {"jawOpen": 0}}, "range of jawOpen"),
        ({"smoothing": float("nan")}, "smoothing"),
        ({"smothing": 1}, "smothing"),
        ({"head": [[1]]}, "damaged"),
        ({"facetrack_calibration": 2}, "newer"),
    ):
        Path("ann.json").write_bytes(good)
        edit(**change)
        with pytest.raises(TrackerError, match=cause):
            enrol({"Ann": "ann.json"})
    Path("ann.json").write_bytes(good.replace(b"1.0,", b"1,5,", 1))
    with pytest.raises(TrackerError, match="line 3"):
        enrol({"Ann": "ann.json"})


def test_what_is_no_calibration_gets_a_message_and_no_file(demo_frames, collins, hopper):
    for frames, cause in (
        ([0 * hopper] * 9, "no face found"),
        (demo_frames[:9], "several faces"),
        ([collins] * 9, "not at rest.*smiles"),
        ([0 * hopper] * 40 + [hopper] * 20, "no face alone in the first 2 seconds"),
        ([hopper] * 52 + [collins] * 30, "several people"),
    ):
        with pytest.raises(TrackerError, match=cause):
            calibrate(encode("a.mp4", frames), "ann.json")
        assert list(Path().iterdir()) == [Path("a.mp4")]
    Path("mine.json").write_text("{}")
    assert main(["calibrate", "a.mp4", "-o", "mine.json"]) == 1 and Path("mine.json").read_text() == "{}"


def test_a_camera_is_prompted_through_every_face(hopper, monkeypatch):
    def frames(*_):
        return (Frame(k + 1, k / 2, hopper) for k in range(1000))

    monkeypatch.setattr(calibration.CameraChoice, "frames", frames)
    monkeypatch.setattr(calibration, "read_ahead", lambda frames, live: frames)
    calibrate(0, "ann.json", announce=(said := []).append)
    assert said == [calibration.RELAX, *calibration.PROMPTS] and enrol({"Ann": "ann.json"})["Ann"].calibration


def test_a_range_is_of_shapes_that_were_made_and_held():
    def frame(**shapes):
        return [shapes.get(name, 0) for name in BLENDSHAPES]

    frames = [frame(mouthSmileLeft=0.4, mouthSmileRight=0.3)] * 5 + [frame(jawOpen=0.9, mouthFunnel=0.3)] * 5
    reach = dict(zip(BLENDSHAPES, range_of(np.array([*frames, frame(cheekPuff=0.6)]), True), strict=True))
    assert {name: value for name, value in reach.items() if value < 1} == {
        "mouthSmileLeft": 0.4, "mouthSmileRight": 0.4, "jawOpen": 0.9
    }  # fmt: skip


@pytest.mark.parametrize("options", [{}, {"second_pass": False}, {"end": 0.4}])
def test_neutral_is_the_rest_for_the_whole_recording(collins, options):
    video = encode("a.mp4", [collins] * 25)
    for name, neutral in (("plain.csv", None), ("rested.csv", (0.6, 1))):
        assert process_video(video, name, neutral=neutral, **options).face_ids == (0,)
    assert pandas.read_csv("plain.csv").AU12_r.min() > 2 > 0.5 > pandas.read_csv("rested.csv").AU12_r.max()


def test_a_neutral_that_cannot_be_had_is_told(hopper, capsys):
    video = encode("a.mp4", [0 * hopper] * 5 + [hopper] * 10)
    assert main(["track", video, "--neutral", "0:0.1"]) == 0 and "not seen in" in capsys.readouterr().err
    assert main(["track", video, "--neutral", "5:9"]) == 1 and "before the seconds" in capsys.readouterr().err
    assert main(["track", video, "--neutral", "2:1"]) == 1 and "later end" in capsys.readouterr().err
