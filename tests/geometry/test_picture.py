import numpy as np
import pytest

from tracker.geometry.picture import SAME, Luma
from tracker.geometry.window import SIZE, cut, to_picture

AXIS = (np.arange(SIZE) + 0.5) * 2 / SIZE - 1
CENTRES = np.stack(np.meshgrid(AXIS, AXIS), -1).reshape(-1, 2)


@pytest.mark.parametrize("span", [0.4, 1.2, 1.7, 3.0, 4.5])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_window_shows_what_lies_at_its_place_whatever_its_size(span, axis):
    def level(position):
        return 128 + 100 * np.sin(position / (4 * span + 3))

    rng, side = np.random.default_rng(round(10 * span)), 800
    picture = np.ascontiguousarray(level(np.mgrid[:side, :side][1 - axis])).round().astype(np.uint8)
    kinds = picture, np.dstack([picture] * 3), Luma(picture * np.uint16(4) + 64, 0.25, 16, (side, side), SAME)
    for _ in range(5):
        turn = span * SIZE / 2 * np.exp(1j * rng.uniform(0, 7))
        x, y = rng.uniform(330, 470, 2)
        placement = np.array([[turn.real, -turn.imag, x], [turn.imag, turn.real, y]])
        wanted = level(to_picture(CENTRES, placement)[:, axis]).reshape(SIZE, SIZE)
        for kind in kinds:
            assert np.abs(cut(kind, placement) - wanted).mean() < 0.7


@pytest.mark.parametrize("span", [1, 2, 5])
@pytest.mark.parametrize("x, y, corner", [(-900, -900, 10), (900, -900, 20), (900, 900, 40)])
def test_beyond_the_picture_its_edge_is_repeated(span, x, y, corner):
    picture = np.kron(np.array([[10, 20], [30, 40]], np.uint8), np.ones((5, 5), np.uint8))
    assert (cut(picture, np.array([[48.0 * span, 0, x], [0, 48 * span, y]])) == corner).all()
