import numpy as np
import pytest

from tracker.geometry.smoothing import smoothed

UNIT = 60.0  # pixels


@pytest.fixture(params=range(3))
def moving(request):
    """A shape that drifts steadily, the spreads of a doubtful stretch with sound ends, and some noise."""
    rng = np.random.default_rng(request.param)
    shapes = rng.uniform(-UNIT, UNIT, (68, 2)) + np.arange(16)[:, None, None] * rng.uniform(-8, 8, 2)
    return shapes, np.pad(np.full((14, 68), 0.04), ((1, 1), (0, 0))), rng.normal(0, 0.5, shapes.shape)


def test_steady_motion_does_not_lag(moving):
    shapes, spreads, _ = moving
    np.testing.assert_allclose(smoothed(shapes, spreads, UNIT, 1.0), shapes, atol=1e-6)


def test_jitter_falls_and_sound_frames_are_held(moving):
    shapes, spreads, noise = moving
    error = smoothed(shapes + noise, spreads, UNIT, 1.0) - shapes
    assert np.diff(error, axis=0).std() < 0.6 * np.diff(noise, axis=0).std()
    np.testing.assert_allclose(error[[0, -1]], noise[[0, -1]], atol=1e-6)


def test_a_blink_keeps_its_depth_and_its_moment(moving):
    shapes, spreads, _ = moving
    lids, shut = [37, 38, 43, 44], np.zeros_like(shapes)
    shut[6:9, lids, 1] = 0.1 * UNIT * np.array([0.5, 1, 0.5])[:, None]
    moved = (smoothed(shapes + shut, spreads, UNIT, 1.0) - shapes)[..., 1]
    depth = (moved[:, lids] - moved[:, [41, 40, 47, 46]]).mean(1) / (0.1 * UNIT)
    assert depth.argmax() == 7 and depth.max() > 0.95
