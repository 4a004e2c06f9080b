import numpy as np
import pytest

from benchmarks import cast
from tracker import FaceTracker
from tracker.analysis.blendshapes import CHANNELS, MIRRORED
from tracker.geometry.measures import nme, openings
from tracker.training.puppets.dress import MASK, SUNGLASSES, Outfit
from tracker.training.puppets.film import Role, at_rest, filmed
from tracker.training.puppets.raster import interpolated, rasterised


def test_the_nearest_triangle_is_drawn_and_its_values_are_interpolated_exactly():
    rng, same = np.random.default_rng(0), np.eye(2, 3)
    corners = np.array([(0, 0), (0, 40), (40, 0)]) + rng.uniform(-3, 3, (2, 3, 2))
    seen = np.column_stack([corners.reshape(6, 2), np.repeat([9, 2], 3)]).astype(np.float32)
    triangles = np.arange(6, dtype=np.int32).reshape(2, 3)
    hit, weights, _ = rasterised(seen, same, triangles, 32, 32)
    (x, y, _), part = interpolated(hit, weights, triangles, seen, np.repeat([3, 4], 3).astype(np.uint8))
    assert (part[5:15, 5:15] == 4).all() and part[31, 31] == -1
    np.testing.assert_allclose([y[hit >= 0], x[hit >= 0]], np.nonzero(hit >= 0), atol=1e-3)
    assert (rasterised(seen, same, triangles[:, ::-1].copy(), 32, 32)[0] == -1).all()  # seen from behind


def test_mirrored_channels_swap_sides():
    assert (MIRRORED[MIRRORED] == np.arange(len(CHANNELS))).all()
    assert CHANNELS[MIRRORED[CHANNELS.index("jawLeft")]] == "jawRight"


@pytest.fixture(scope="module")
def shot(data):
    puppet = next(cast.puppets(data, "test", 1))

    def shoot(act, outfit=None):
        frame, (truth,) = next(filmed([Role(puppet, [act], cast.PLACE, outfit)], cast.BACKDROP, cast.FOCAL))
        return frame, truth

    return shoot


@pytest.mark.parametrize("yaw", [0, 0.6, -1.2])
def test_a_puppets_points_lie_where_the_tracker_sees_them(shot, yaw):
    frame, truth = shot(at_rest(yaw=yaw, jawOpen=0.3))
    (face,) = FaceTracker().update(frame)
    assert nme(face.landmarks, truth.points) < 5 / np.cos(yaw)
    assert face.head_angles.yaw == pytest.approx(yaw, abs=0.15)


def test_a_blink_shuts_that_eye_alone(shot):
    left, right, _ = openings(shot(at_rest(eyeBlinkLeft=1))[1].points)
    assert left < 0.03 and right > 0.2


def test_what_is_hidden(shot):
    profile = shot(at_rest(yaw=1.4))[1].visible
    assert profile[42:48].mean() > 0.6 and not profile[36:42].any()
    dark, masked = (shot(at_rest(), Outfit(kind, 0))[1].visible for kind in (SUNGLASSES, MASK))
    assert not dark[36:48].any() and dark[48:60].all() and masked[36:48].all() and not masked[48:].any()
