import numpy as np
import pytest

from tracker.geometry.change import CELLS, best_half


@pytest.mark.parametrize("covered", [np.s_[:11], np.s_[13:], np.s_[:, :11], np.s_[:, 13:]])
def test_cover_spares_a_half_and_a_cut_none(covered):
    old, other = np.random.default_rng(0).standard_normal((2, CELLS, CELLS), np.float32)
    new = old.copy()
    new[covered] = other[covered]
    assert best_half(old, new) == pytest.approx(1, abs=1e-4) and abs(best_half(old, other)) < 0.3
