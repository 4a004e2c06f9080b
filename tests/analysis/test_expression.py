"""Gaze, units and blendshapes: their signs and sides, the person's rest, and what cannot be seen."""

import cv2
import numpy as np
import pytest

from benchmarks import cast
from tracker import FaceTracker
from tracker.analysis.baseline import Baseline
from tracker.analysis.blendshapes import CHANNELS
from tracker.training.augment.lids import shut_eyes
from tracker.training.puppets.acting import act
from tracker.training.puppets.film import at_rest


def photo(picture, **settings):
    return FaceTracker(1, **settings).update(np.ascontiguousarray(picture))[0]


def test_a_smile_reads_as_one_and_stays_one_when_it_is_held(collins, hopper):
    tracker = FaceTracker()
    faces = [tracker.update(collins, time)[0] for time in np.arange(0, 20, 0.25)]
    for face in (faces[0], faces[-1]):
        assert face.action_units["AU12"] > 2 and face.action_units_present["AU25"] == 1
    assert photo(hopper).action_units_present["AU12"] == 0


def test_a_mirror_swaps_the_sides(collins):
    face, other = photo(collins), photo(collins[:, ::-1])
    np.testing.assert_allclose(other.iris_left * (-1, 1) + (279, 0), face.iris_right, atol=0.6)
    np.testing.assert_allclose(other.gaze_angle * (-1, 1), face.gaze_angle, atol=0.04)
    assert other.blendshapes["mouthSmileLeft"] == pytest.approx(face.blendshapes["mouthSmileRight"], abs=0.05)
    assert np.linalg.norm(face.iris_right - face.landmarks[36:42].mean(0)) < 2.5


def test_landmarks_only_gives_the_same_points_and_pose_and_nothing_else(collins):
    full, bare = photo(collins), photo(collins, analyse=False)
    np.testing.assert_array_equal(
        [*full.pose, *full.landmarks.ravel()], [*bare.pose, *bare.landmarks.ravel()]
    )
    assert np.isnan([*bare.gaze_angle, *bare.action_units.values(), *bare.blendshapes.values()]).all()
    assert [
        name for name, value in full.blendshapes.items() if np.isnan(value)
    ] == "jawForward jawRight jawLeft cheekPuff tongueOut".split()


def test_a_shut_eye_has_no_gaze_and_leaves_the_other_alone(collins):
    before = photo(grey := cv2.cvtColor(collins, cv2.COLOR_BGR2GRAY))
    face = photo(shut_eyes(grey, before.landmarks, (0.0, 1.0))[0])
    assert face.eye_open_left < 0.1 and face.eye_open_right == pytest.approx(before.eye_open_right, rel=0.1)
    assert face.blendshapes["eyeBlinkLeft"] > face.blendshapes["eyeBlinkRight"] + 0.4
    assert np.isnan([*face.iris_left, *face.gaze_left]).all() and np.isfinite(face.gaze_angle).all()


@pytest.mark.parametrize("frames", [0, 10])
def test_nothing_is_read_behind_sunglasses_or_a_mask(collins, frames):
    shape, dark, masked = photo(collins).landmarks, collins.copy(), collins.copy()
    for eye in (shape[36:42], shape[42:48]):
        cv2.ellipse(dark, (eye.mean(0), (44, 32), 0), (12, 12, 12), -1)
    cv2.fillPoly(masked, [np.vstack([shape[2:15], shape[28]]).astype(np.int32)], (225, 205, 170))
    faces = []
    for picture in (dark, masked):
        tracker = FaceTracker(1)
        faces += [tracker.update(frame) for frame in [collins] * frames + [picture] * (1 + frames)][-1]
    assert max(faces[0].part_confidence[eye] for eye in ("eye_left", "eye_right")) < 0.2
    assert np.isnan([*faces[0].gaze_angle, faces[0].action_units["AU45"], faces[0].eye_open_left]).all()
    assert faces[0].action_units["AU12"] > 1.5
    assert faces[1].part_confidence["mouth"] < 0.2 and np.isfinite(faces[1].gaze_angle).all()
    assert np.isnan([faces[1].action_units["AU12"], faces[1].action_units_present["AU25"]]).all()


def test_a_rest_is_learnt_only_from_a_half_of_the_face_that_is_at_rest():
    def shapes(**values):
        return np.array([values.get(name, 0.02) for name in CHANNELS], np.float32)

    baseline, usual, most = Baseline(), shapes(), np.full(len(CHANNELS), 0.45)
    for _ in range(200):  # low brows, and a smile with its raised cheek throughout
        baseline.add_expression(
            shapes(browDownLeft=0.1, mouthSmileLeft=0.6, cheekSquintLeft=0.1), usual, most
        )
    np.testing.assert_allclose(baseline.rest, shapes(browDownLeft=0.1), atol=0.005)
    for _ in range(2000):  # and then a far longer frown
        baseline.add_expression(shapes(browDownLeft=0.5), usual, most)
    np.testing.assert_allclose(baseline.rest, shapes(browDownLeft=0.1), atol=0.005)


@pytest.fixture(scope="module")
def puppet(data):
    return next(cast.puppets(data, "test", 1))


@pytest.mark.parametrize("look, shape", [((0.35, 0), "eyeLookOutLeft"), ((0, -0.3), "eyeLookUpRight")])
def test_gaze_has_openfaces_signs(puppet, look, shape):
    rest = at_rest()
    (face,), _ = cast.tracked(puppet, [act(rest.rotation, np.array(look), rest.expression)])
    np.testing.assert_allclose(face.gaze_angle, look, atol=0.12)
    assert face.blendshapes[shape] > 0.3 and face.gaze_left[2] < -0.8


@pytest.mark.parametrize("stem", ["mouthSmile", "browOuterUp", "noseSneer", "eyeBlink", "mouth"])
def test_left_is_the_persons_own(puppet, stem):
    (face,), _ = cast.tracked(puppet, [at_rest(**{stem + "Left": 0.9})])
    assert face.blendshapes[stem + "Left"] > face.blendshapes[stem + "Right"] + 0.1
