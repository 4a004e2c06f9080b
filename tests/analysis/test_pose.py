import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tracker import Camera, FaceTracker, TrackerError
from tracker.alignment.models import load_models
from tracker.analysis.pose import Head, rotation
from tracker.geometry.shapes import eye_centres

HEAD = Head(**load_models().head, intrinsics=Camera().intrinsics(640, 480))
SURE = np.ones(6)


def seen(angles, place=(0, 0, 600), face=HEAD.mean):
    return HEAD.project(face @ rotation(*angles).T + place)


def test_rotation_is_rx_ry_rz():
    np.testing.assert_allclose(
        rotation(0.3, -0.5, 1.1), Rotation.from_euler("XYZ", (0.3, -0.5, 1.1)).as_matrix(), atol=1e-9
    )


def test_the_mean_eyes_are_63_mm_apart():
    assert np.linalg.norm(np.subtract(*eye_centres(HEAD.mean))) == pytest.approx(63)


@pytest.mark.parametrize("yaw", range(-60, 61, 15))
def test_known_poses_of_varied_faces_are_recovered(yaw):
    rng, misses = np.random.default_rng(yaw + 60), []
    for _ in range(20):
        angles = np.radians([rng.uniform(-20, 20), yaw, rng.uniform(-30, 30)])
        place, face = (
            rng.uniform((-150, -100, 450), (150, 100, 900)),
            HEAD.mean + HEAD.modes @ rng.normal(size=HEAD.modes.shape[2]),
        )
        landmarks = seen(angles, place, face) + rng.normal(0, 0.3, (68, 2))
        pose, points = HEAD.place(landmarks, SURE)
        misses.append(np.abs(np.degrees(pose[3:] - angles)))
        np.testing.assert_allclose(HEAD.project(points), landmarks, atol=1e-6)
        np.testing.assert_allclose(
            HEAD.place(seen(angles, place), SURE)[0], [*place, *angles], rtol=0.005, atol=0.005
        )
    assert np.mean(misses, 0).max() < 3


def nose_moved(x, y):
    """A frontal face whose middle is drawn a little to one side of its outline."""
    landmarks = seen((0, 0, 0))
    return HEAD.place(landmarks + np.outer(HEAD.mean[:, 2].max() - HEAD.mean[:, 2], (x, y)) * 0.2, SURE)[0]


def test_positive_rx_is_nose_down():
    assert nose_moved(0, 1).rx > 0.1


def test_positive_ry_is_nose_to_the_left_of_the_picture():
    assert nose_moved(-1, 0).ry > 0.1


def test_positive_rz_is_clockwise(collins):
    clockwise = cv2.warpAffine(collins, cv2.getRotationMatrix2D((140, 140), -20, 1), (280, 280))
    before, after = (FaceTracker().update(picture)[0].pose.rz for picture in (collins, clockwise))
    assert np.degrees(after - before) == pytest.approx(20, abs=3)


def test_position_is_right_down_and_away():
    landmarks = seen((0, 0, 0))
    pose = HEAD.place((landmarks - (320, 240)) / 2 + (420, 290), SURE)[0]
    assert pose.tx > 200 and pose.ty > 100 and pose.tz == pytest.approx(1200, rel=0.1)


def test_opening_the_mouth_does_not_nod_the_head():
    talking = HEAD.mean.copy()
    talking[[55, 56, 57, 58, 59, 65, 66, 67], 1] += [11, 15, 16, 15, 11, 15, 16, 15]
    talking[[48, 54, 60, 64], 1] += 4
    talking[:17, 1] += 13 * np.sin(np.linspace(0, np.pi, 17)) ** 2
    assert abs(np.degrees(HEAD.place(seen((0, 0, 0), face=talking), SURE)[0].rx)) < 2


def test_intrinsics():
    assert Camera().intrinsics(1280, 720) == (875, 875, 640, 360)
    assert Camera(fx=900, cx=0).intrinsics(640, 480) == (900, 900, 0, 240)
    with pytest.raises(TrackerError):
        Camera(fx=0)
