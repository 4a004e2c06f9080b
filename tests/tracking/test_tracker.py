"""The API, as a cookbook."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from tracker import DEMO_CLIP, FaceTracker, TrackerError, to_arrays, to_dataframe, track_video
from tracker.geometry.measures import nme
from tracker.geometry.shapes import mirrored
from tracker.tracking.published import PublishedTracker
from tracker.training.augment.lids import shut_eyes
from tracker.tuning import Tuning


def settled(picture, frames=10):
    tracker = FaceTracker()
    for _ in range(frames):
        faces = tracker.update(picture)
    return tracker, faces[0]


def test_a_photo_is_a_one_frame_video(collins):
    (face,) = FaceTracker().update(collins)
    assert face.face_id == 0 and face.confidence > 0.9 and face.landmarks.shape == (68, 2)
    # Where the animation puts her eyes.
    np.testing.assert_allclose(
        [face.landmarks[36:42].mean(0), face.landmarks[42:48].mean(0)], [[113, 117], [171, 120]], atol=4
    )
    assert face.eye_open_left > 0.2 and face.eye_open_right > 0.2 and face.mouth_open > 0.03


def test_grey_and_strided_frames_give_the_same(collins):
    expected = FaceTracker().update(collins)[0].landmarks
    grey = cv2.cvtColor(collins, cv2.COLOR_BGR2GRAY)
    for frame in (grey, grey[..., None], collins[:, ::-1].copy()[:, ::-1], np.asfortranarray(grey)):
        assert nme(FaceTracker().update(frame)[0].landmarks, expected) < 0.5


def test_a_clip_and_its_mirror_image_agree(short_frames):
    plain, flipped = (
        np.array([tracker.update(frame[:, ::step])[0].landmarks for frame in short_frames])
        for tracker, step in ((FaceTracker(), 1), (FaceTracker(), -1))
    )
    flipped = mirrored(flipped, (short_frames[0].shape[1] - 1) / 2)
    assert abs((plain - flipped)[..., 0].mean()) < 0.002 * np.linalg.norm(plain[0, 36] - plain[0, 45])


def test_the_top_left_pixel_centre_is_the_origin(collins):
    small, large = (FaceTracker().update(cv2.resize(collins, None, None, k, k))[0].landmarks for k in (1, 4))
    assert np.abs(((large + 0.5) / 4 - 0.5 - small).mean(0)).max() < 0.25


@pytest.mark.parametrize(
    "frame",
    [
        None,
        [[0]],
        np.zeros((9, 9)),
        np.zeros(9, np.uint8),
        np.zeros((9, 9, 4), np.uint8),
        np.zeros((0, 9), np.uint8),
        np.zeros((2, 9000), np.uint8),
    ],
)
def test_a_bad_frame_is_refused(frame):
    with pytest.raises(TrackerError, match="frame"):
        FaceTracker().update(frame)


def test_timestamps_may_repeat_or_go_back_but_must_be_numbers(collins):
    tracker = FaceTracker()
    assert all(tracker.update(collins, time)[0].confidence > 0.9 for time in (5, 5, 0.0, None, 1e9))
    with pytest.raises(TrackerError, match="timestamp"):
        tracker.update(collins, float("nan"))


@pytest.mark.parametrize("size", [(1, 1), (3, 700), (480, 640)])
def test_walls_and_noise_are_no_face(size):
    for frame in (
        np.zeros(size, np.uint8),
        np.random.default_rng(0).integers(256, size=size, dtype=np.uint8),
    ):
        assert FaceTracker().update(frame) == []


def test_a_face_that_has_gone_ends_its_track_at_once(collins):
    tracker, _ = settled(collins)
    assert tracker.update(np.full_like(collins, 120)) == []
    assert [face.face_id for face in tracker.update(collins)] == [0]


def test_results_are_the_callers_own(collins):
    (first, face), (second, _) = settled(collins), settled(collins)
    face.landmarks[:] = 0
    np.testing.assert_array_equal(first.update(collins)[0].landmarks, second.update(collins)[0].landmarks)


def test_trackers_on_several_threads_share_their_models_safely(demo_frames):
    def last_shape(first):
        tracker = FaceTracker()
        return [tracker.update(frame) for frame in demo_frames[first : first + 20]][-1][0].landmarks

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(last_shape, range(8))), list(map(last_shape, range(8))))


def test_ctrl_c_inside_a_kernel_reaches_the_caller_as_itself(collins, monkeypatch):
    def interrupted(*_):
        raise SystemError from KeyboardInterrupt()

    tracker = FaceTracker()
    monkeypatch.setattr("tracker.alignment.aligner._fitted", interrupted)
    with pytest.raises(KeyboardInterrupt):
        tracker.update(collins)


def test_reset_forgets_everyone(collins, hopper):
    tracker, _ = settled(collins)
    tracker.reset()
    assert [(face.face_id, face.good_frames <= 1) for face in tracker.update(hopper)] == [(0, True)]


def test_max_faces(demo_frames):
    assert [len(FaceTracker(limit).update(demo_frames[0])) for limit in (1, None)] == [1, 2]
    with pytest.raises(TrackerError):
        FaceTracker(0)


def test_a_covered_mouth_loses_its_score_and_the_rest_stays_put(collins):
    tracker, before = settled(collins)
    covered = cv2.ellipse(
        collins.copy(), (before.landmarks[48:].mean(0) + (0, 8), (95, 62), 0), (120, 140, 185), -1
    )
    for _ in range(5):
        (face,) = tracker.update(covered)
    assert face.part_confidence["mouth"] < before.part_confidence["mouth"] - 0.2
    assert min(face.part_confidence["eye_left"], face.part_confidence["eye_right"]) > 0.9
    assert np.linalg.norm(face.landmarks - before.landmarks, axis=1)[17:48].mean() < 1.2


@pytest.mark.parametrize("right, left", [(1.0, 1.0), (1.0, 0.0), (0.0, 1.0)])
def test_blinks_and_winks_are_followed_at_once_and_drag_nothing(collins, right, left):
    grey = cv2.cvtColor(collins, cv2.COLOR_BGR2GRAY)
    tracker, before = settled(grey, 40)
    (face,) = tracker.update(shut_eyes(grey, before.landmarks, (right, left))[0])
    for shut, ratio in (
        (right, face.eye_open_right / before.eye_open_right),
        (left, face.eye_open_left / before.eye_open_left),
    ):
        assert ratio < (0.5 if right == left else 0.6) if shut else ratio > 0.8
    assert np.linalg.norm(face.landmarks - before.landmarks, axis=1)[17:36].mean() < 1


def test_the_callers_own_boxes_are_fitted_in_order_and_then_followed(scene, collins, hopper):
    frame = scene((collins, 0, 40), (hopper, 300, 40), size=(900, 360))
    found = sorted(FaceTracker().update(frame), key=lambda face: -face.landmarks[30, 0])
    boxes = [np.add(cv2.boundingRect(face.landmarks.astype(np.float32)), (-8, -25, 10, 30)) for face in found]
    tracker = FaceTracker()
    *faces, wall = tracker.fit_boxes(frame, [*boxes, (700, 100, 120, 120)])
    assert [nme(one.landmarks, other.landmarks) < 1 for one, other in zip(faces, found, strict=True)] == [
        True
    ] * 2
    assert wall.confidence < 0.1 and [face.face_id for face in tracker.update(frame)] == [0, 1]
    for box in ((0, 0, 0, 9), (2000, 0, 9, 9), (0, 0, np.nan, 9), (1, 2, 3), None):
        with pytest.raises(TrackerError, match="box"):
            tracker.fit_boxes(frame, [box])


def test_the_published_form_agrees_roughly(collins):
    tracker = PublishedTracker()
    (first,), (again,) = tracker.update(collins), tracker.update(collins)
    assert again.face_id == 0 and nme(first.landmarks, FaceTracker().update(collins)[0].landmarks) < 6


def test_results_as_arrays_and_as_a_table():
    results = list(track_video(DEMO_CLIP, end=0.5))
    arrays, table = to_arrays(results), to_dataframe(results)
    assert arrays["landmarks"].shape == (30, 68, 2) and arrays["pose"].shape == (30, 6)
    np.testing.assert_allclose(table.y_30, arrays["landmarks"][:, 30, 1], atol=0.006)
    np.testing.assert_allclose(table.Z_8, arrays["landmarks_3d"][:, 8, 2], atol=0.06)
    np.testing.assert_allclose(table.pose_Ry, arrays["pose"][:, 4], atol=1e-4)
    assert to_arrays([])["landmarks"].shape == (0, 68, 2)


@pytest.mark.parametrize("warmed", [True, False])
def test_no_frame_waits_for_a_kernel_to_load(warmed):
    """Without the warm-up some must, which shows that this test can fail."""
    script = f"""
import gc, tracker.video.reader
from tracker.geometry.kernel import Kernel
def loaded():
    return {{(f.__name__, s) for f in gc.get_objects() if type(f) is Kernel for s in f.signatures}}
if not {warmed}:
    tracker.FaceTracker._warm_up = lambda *_: None
faces = tracker.FaceTracker()
before = loaded()
for frame in tracker.video.reader.Video(tracker.DEMO_CLIP).frames():
    faces.update(frame.pixels)
print(sorted(map(str, loaded() - before)))
"""
    late = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert (late.strip() == "[]") == warmed, late


def test_a_face_that_stays_doubtful_stops_paying_for_rescue(short_frames):
    tracker = FaceTracker(tuning=Tuning(rescue_below=2.0))
    rescued = [tracker.update(frame)[0].rescued for frame in short_frames + short_frames[::-1]]
    assert all(rescued[1:14]) and not any(rescued[17:])
