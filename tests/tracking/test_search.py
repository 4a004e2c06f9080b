import cv2
import numpy as np
import pytest

from tracker import FaceTracker, process_video
from tracker.geometry.measures import nme
from tracker.geometry.shapes import transformed


def scaled(picture, scale):
    return cv2.resize(picture, None, None, scale, scale, cv2.INTER_AREA)


def test_newcomers_are_found_in_time(scene, collins, hopper):
    for picture, frames in ((hopper, 15), (scaled(hopper, 0.31), 60)):
        for wait in (1, 8):
            tracker = FaceTracker()
            alone, both = (
                scene((collins, 100, 100), *more, size=(1920, 1080)) for more in ([], [(picture, 1500, 700)])
            )
            assert [len(tracker.update(alone)) for _ in range(wait)] == [1] * wait
            assert [len(tracker.update(both)) for _ in range(frames)][-1] == 2


def test_a_40_pixel_face_in_4k_is_found_within_five_seconds(scene, hopper):
    tracker, frame = FaceTracker(), scene((scaled(hopper, 0.31), 3500, 1900), size=(3840, 2160))
    tracker.update(scene(size=(3840, 2160)))
    assert any(tracker.update(frame) for _ in range(150))


@pytest.mark.parametrize("degrees", [45, 90, 135, 180, 240, 300])
def test_a_face_at_any_roll_is_found_in_a_photo_and_within_a_second(collins, degrees):
    turn = cv2.getRotationMatrix2D((140, 140), degrees, 1)
    truth, turned = (
        transformed(FaceTracker().update(collins)[0].landmarks, turn),
        cv2.warpAffine(collins, turn, (280, 280)),
    )
    tracker = FaceTracker(1)
    assert nme(tracker.update(turned)[0].landmarks, truth) < 2
    tracker.reset()
    assert nme([tracker.update(frame) for frame in [0 * turned] + [turned] * 30][-1][0].landmarks, truth) < 2


def test_a_face_does_not_stay_fitted_upside_down(collins, monkeypatch):
    tracker, turned = FaceTracker(1), collins[::-1, ::-1]
    tracker.models = tracker.fitter.models = tracker.models.with_thresholds(keep_presence=-99, keep_spread=9)
    with monkeypatch.context() as patch:
        patch.setattr("tracker.tracking.acquisition.righted", lambda *_: None)
        assert abs(tracker.fit_boxes(turned, [(80, 110, 120, 120)])[0].pose.rz) < 1.5
    assert abs([tracker.update(turned) for _ in range(30)][-1][0].pose.rz) > 2.8


@pytest.mark.parametrize("scale, takes_over", [(0.5, True), (0.9, False)])
def test_only_a_clearly_larger_newcomer_takes_over(scene, collins, hopper, scale, takes_over):
    tracker, bystander = FaceTracker(1), (scaled(collins, scale), 20, 40)
    tracker.update(scene(bystander))
    seen = [tracker.update(scene(bystander, (hopper, 400, 40))) for _ in range(60)]
    assert {len(faces) for faces in seen} == {1} and (seen[-1][0].landmarks[30, 0] > 400) == takes_over


def test_with_a_limit_the_first_frames_largest_face_is_taken(scene, collins, hopper):
    for small, large in ((collins, hopper), (hopper, collins)):
        (face,) = FaceTracker(1).update(scene((scaled(small, 0.6), 20, 40), (large, 400, 40)))
        assert face.landmarks[30, 0] > 400


@pytest.mark.parametrize(
    "name, people", [("ytceleb_0217_03_006_alanis_morissette.avi", 1), ("openface_multi_face.avi", 3)]
)
def test_no_ghost_is_counted(data, tmp_path, name, people):
    assert len(process_video(data / "video" / name, tmp_path / "a.csv").face_ids) == people


def test_a_tight_crop_is_found_without_the_detector(collins, monkeypatch):
    tracker = FaceTracker()
    (face,) = tracker.update(collins)
    (left, top), (right, bottom) = face.landmarks.min(0).astype(int), face.landmarks.max(0).astype(int)
    monkeypatch.setattr("tracker.alignment.detector.Detector.detect", lambda *_, **__: [])
    tracker.reset()
    (tight,) = tracker.update(collins[top - 20 : bottom + 10, left - 12 : right + 12])
    assert np.abs(tight.landmarks + (left - 12, top - 20) - face.landmarks).mean() < 2
