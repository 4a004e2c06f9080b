import cv2
import numpy as np
import pytest

from tracker.geometry.sharpness import BLURS, blurred, sharpness_of
from tracker.geometry.window import SIZE


def texture(seed):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(SIZE, SIZE)), (0, 0), 1.2)
    return cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


@pytest.mark.parametrize("seed", range(3))
def test_a_blur_lowers_its_own_direction_most_and_exposure_changes_nothing(seed):
    window = texture(seed) // 2 * 2
    np.testing.assert_allclose(sharpness_of(window // 2 + 30), sharpness_of(window), atol=1e-3)
    for way, blur in enumerate(BLURS[-4:]):
        assert (sharpness_of(blurred(window, blur)) - sharpness_of(window)).argmin() == way


def test_no_blur_moves_the_picture():
    dot = np.zeros((31, 31), np.float32)
    dot[15, 15] = 1
    for blur in BLURS:
        moments = cv2.moments(blurred(dot, blur))
        assert (moments["m00"], moments["m10"], moments["m01"]) == pytest.approx((1, 15, 15), abs=1e-4)
