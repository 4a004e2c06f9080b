import cv2
import numpy as np
import pytest

from benchmarks import clips
from benchmarks.ours import one_and_two_passes
from tracker import FaceTracker
from tracker.alignment.models import load_models
from tracker.geometry.measures import nme


def test_a_spoilt_start_is_rescued_from_later_frames(collins):
    truth = FaceTracker().update(collins)[0].landmarks
    rng = np.random.default_rng(0)
    frames = [clips.noisy(cv2.blur(collins, (21, 1)), 6, rng, 0.3) for _ in range(6)] + [collins] * 30
    first, second = (
        [nme(faces[0].landmarks, truth) for faces in results[:6]]
        for results in one_and_two_passes(FaceTracker(), frames)
    )
    assert np.mean(second) < 0.8 * np.mean(first)


def test_recording_does_not_change_the_first_pass(demo_frames):
    recorded, plain = one_and_two_passes(FaceTracker(), demo_frames[:80])[0], FaceTracker()
    for frame, faces in zip(demo_frames, recorded, strict=False):
        np.testing.assert_array_equal(
            [one.values for one in plain.update(frame)], [one.values for one in faces]
        )


def test_blur_is_mended_from_good_frames_that_are_blurred_alike(collins):
    truth = FaceTracker().update(collins)[0].landmarks
    frames = [collins] * 40 + [cv2.blur(collins, (17, 1))] * 12 + [collins] * 10
    first, second = (
        np.mean([nme(faces[0].landmarks, truth) for faces in results[40:52]])
        for results in one_and_two_passes(FaceTracker(analyse=False), frames)
    )
    assert second < 0.7 * first


def _lost_and_found(collins, during, after):
    """The face vanishes for two frames, and is then too poor to start a track on."""
    frames = [collins] * 35 + [np.full_like(collins, 90)] * 2 + during + [after] * 20
    models = load_models().with_thresholds(later_spread=0.035)
    return one_and_two_passes(FaceTracker(models=models), frames)


def _poor(face):
    return clips.noisy(cv2.blur(face, (29, 13)), 4, np.random.default_rng(0), 0.3)


def test_a_short_loss_is_filled_only_where_the_face_shows(collins):
    first, second = _lost_and_found(collins, [_poor(collins)] * 6, collins)
    assert not any(first[35:43]) and not any(second[35:37])
    for (face,) in second[37:43]:
        assert face.filled and face.face_id == 0 and nme(face.landmarks, first[30][0].landmarks) < 5
        assert np.isfinite(face.pose).all() and np.isnan(face.gaze_angle).all()
    assert not any(face.filled for faces in first + second[:35] + second[-10:] for face in faces)


@pytest.mark.parametrize("case", ["long", "another returns", "another in between"])
def test_other_losses_stay_empty(collins, hopper, case):
    during = [_poor(hopper if case == "another in between" else collins)] * (30 if case == "long" else 6)
    _, second = _lost_and_found(collins, during, hopper if case == "another returns" else collins)
    assert not any(face.filled for faces in second for face in faces)


def test_filling_never_passes_the_limit_on_faces(scene, collins, hopper):
    alone, both = scene((collins, 0, 40)), scene((_poor(collins), 0, 40), (hopper, 440, 40))
    frames = [alone] * 35 + [scene((hopper, 440, 40))] * 2 + [both] * 6 + [alone] * 20
    models = load_models().with_thresholds(later_spread=0.035)
    for most, filled in ((None, True), (1, False)):
        _, second = one_and_two_passes(FaceTracker(most, models=models, analyse=False), frames)
        assert any(face.filled for faces in second for face in faces) == filled
        assert max(map(len, second)) == (most or 2)


def test_hindsight_steadies_slow_shapes_and_leaves_blinks_alone(collins):
    rng = np.random.default_rng(0)
    passes = one_and_two_passes(FaceTracker(), [clips.noisy(collins, 25, rng) for _ in range(90)])
    first, second = (
        {
            name: np.diff([face.blendshapes[name] for (face,) in faces[30:]])
            for name in ("mouthSmileLeft", "eyeBlinkLeft")
        }
        for faces in passes
    )
    assert second["mouthSmileLeft"].std() < 0.7 * first["mouthSmileLeft"].std()
    assert second["eyeBlinkLeft"].std() == pytest.approx(first["eyeBlinkLeft"].std(), rel=0.3, abs=1e-3)
