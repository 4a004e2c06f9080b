"""The ratchet: bars just beyond today's figures, so that a worse model or fit fails.

Processors round differently, which can tip a borderline face. The bars leave room for two of those.
"""

import numpy as np
import pytest

from benchmarks import ablation, accuracy, behaviour, clips, identity, pose, steadiness, strangers
from benchmarks.ours import Ours
from tracker import FaceTracker, find_faces, track_video
from tracker.pipelines.evaluation import evaluate
from tracker.tracking.published import PublishedTracker
from tracker.video.pictures import pictures_in, read_picture
from tracker.video.reader import Video


def test_cold_start_and_its_confidence(data):
    result = evaluate(FaceTracker(analyse=False), accuracy.all_labelled(data, "test"))
    assert result.nme < 3.40 and result.found > 0.995 and result.failure < 0.015
    scores = accuracy.confidence_scores(result.errors, result.confidences)
    assert scores["Spearman"] < -0.735 and scores["AUROC"] > 0.93 and scores["calibration error"] < 0.03
    assert scores["of those, NME > 8 %"] <= 0.5


def test_without_a_locator(data):
    assert evaluate(PublishedTracker(), accuracy.all_labelled(data, "test")[::3]).nme < 6.9


@pytest.fixture(scope="module")
def tracking_errors(data):
    errors = []
    for frames, truths in accuracy.sequences(data, "test", every=12):
        tracker = FaceTracker(analyse=False)
        errors.append([error for error, _ in accuracy.judged(map(tracker.update, frames), truths)])
    return accuracy.sequence_scores(errors)


def test_while_tracking(tracking_errors):
    assert tracking_errors["clean"] < 3.72 and tracking_errors["spoilt later"] < 3.95


def test_tracking_loses_little_to_a_cold_start_on_the_same_faces(data, tracking_errors):
    cold = evaluate(FaceTracker(analyse=False), accuracy.all_labelled(data, "test")[::12]).nme
    assert tracking_errors["clean"] < cold + 0.2 and tracking_errors["spoilt later"] < cold + 0.45


def test_steadiness(data):
    frames = list(clips.frames_of(data / "video/openface_default.wmv", 150))
    clean, bars = (
        clips.track(Ours(), frames),
        {"jitter": 0.1, "shake": 0.55, "cover": 1.4, "blur": 1.45, "dark": 1.0},
    )
    for measure, changed, offsets in steadiness.variants(frames, clean):
        assert steadiness.disturbance(measure, clips.track(Ours(), changed), clean, offsets) < bars[measure]


@pytest.mark.parametrize(
    "name", ["openface_2015-10-15-15-14.avi", "metrical_wojtek.mp4", "intel_brother.mkv"]
)
def test_one_person_is_followed_throughout(data, name):
    assert {
        tuple(face.face_id for face in result.faces) for result in track_video(data / "video" / name)
    } == {(0,)}


def test_no_face_is_found_where_there_is_none(data):
    for clip in clips.listed(data, "test", "none"):
        assert not any(result.faces for result in track_video(clip["path"]))


def test_no_ordinary_clip_is_taken_for_damaged(data):
    for path in data.glob("video/*_*"):
        assert (np.diff([frame.timestamp for frame in Video(path).frames()]) > 0).all()


def test_identity(data):
    table = identity.montages(identity.cast_of(data, "test"))
    for name, least in (("one pass", 80), ("second pass", 83)):
        assert table[name]["wrong merges"] == 0 and table[name]["returns kept %"] >= least


def test_strangers_in_one_studio_are_never_merged_or_misnamed(data):
    photos = pictures_in(data / "london")
    assert strangers.in_turn([*map(read_picture, photos[:50])])["wrong merges"] == 0
    found = find_faces(photos, people={"Ann": photos[0]}, analyse=False)
    assert [photo.path for photo in found if any(face.person for face in photo.faces)] == photos[:1]


def test_pose_agrees_with_openface(data):
    for row in pose.against_openface(data).values():
        assert row["correlation"] >= 0.9 and 0.75 <= row["slope"] <= 1.2


def test_pose_on_aflw(data):
    for row in pose.on_aflw(data, every=4).values():
        assert row["mean error °"] < 4.7 and row["found %"] > 98.5 and row["profiles: turn °"] < 10.5


def test_neutral_faces_that_look_into_the_camera(data):
    row = behaviour.on_london(data)["ours"]
    assert row["gaze from the camera °"] < 5 and row["mean unit present %"] < 1.5


def test_level_heads_read_level_and_clean_profiles_are_trusted(data):
    row = pose.in_a_studio(data)["ours"]
    assert abs(row["median pitch °"]) < 1.5 and row["profiles' median confidence"] > 0.8


@pytest.mark.parametrize("name", ["liveportrait_d13.mp4", "ytceleb_1815_01_008_tony_blair.avi"])
def test_the_second_pass_keeps_real_motion(data, name):
    frames = list(clips.frames_of(data / "video" / name, 135))
    first, second = ablation.under_shake(frames)
    assert second < 1.03 * first


def test_the_open_pack(data):
    result = evaluate(FaceTracker(analyse=False, models="open"), accuracy.all_labelled(data, "test"))
    assert result.nme < 4.5 and result.found > 0.995 and result.failure < 0.06
    assert accuracy.confidence_scores(result.errors, result.confidences)["Spearman"] < -0.7
    turns = pose.on_aflw(data, every=8, models="open")["ours"]
    assert turns["found %"] > 98 and turns["profiles: found %"] > 90
    empty = track_video(data / "video/intel_bottle-detection.mp4", models="open")
    assert not any(result.faces for result in empty)
