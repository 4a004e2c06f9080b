import numpy as np
import pytest

from tracker.alignment.models import load_models
from tracker.errors import TrackerError
from tracker.geometry import window
from tracker.geometry.measures import nme, openings
from tracker.geometry.mesh import mesh_of, sample_positions
from tracker.geometry.pts import read_pts, write_pts
from tracker.geometry.shapes import MIRROR, mirrored, similarity, transformed

FACE = np.ascontiguousarray(load_models().head["mean"][:2].T.astype(float))
seeds = pytest.mark.parametrize("seed", range(10))


def random_similarity(seed):
    rng = np.random.default_rng(seed)
    turn = rng.uniform(0.3, 4) * np.exp(1j * rng.uniform(-3, 3))
    return np.column_stack([[turn.real, turn.imag], [-turn.imag, turn.real], rng.normal(0, 200, 2)])


def test_a_symmetric_face_is_its_own_mirror_image():
    assert sorted(MIRROR) == list(range(68))
    np.testing.assert_allclose(mirrored(FACE), FACE, atol=1e-6)


@seeds
def test_similarity_is_recovered(seed):
    matrix = random_similarity(seed)
    np.testing.assert_allclose(similarity(FACE, transformed(FACE, matrix)), matrix, atol=1e-6)


@seeds
def test_a_face_looks_the_same_in_its_window_wherever_it_is(seed):
    moved = transformed(FACE, random_similarity(seed))
    placement = window.placement_around(moved)
    points = window.to_window(moved, placement)
    np.testing.assert_allclose(points, window.to_window(FACE, window.placement_around(FACE)), atol=1e-5)
    np.testing.assert_allclose(window.to_picture(points, placement), moved, atol=1e-3)
    np.testing.assert_allclose(openings(moved), openings(FACE), atol=1e-9)
    assert np.abs(points).max() == pytest.approx(1 / window.MARGIN)


@pytest.mark.parametrize("half", [30, 60, 110])
def test_window_pixels_come_from_where_the_placement_says(half):
    ramp = np.tile(np.arange(256, dtype=np.uint8), (256, 1))
    placement = np.array([[half, 0, 128.3], [0, half, 128.0]])
    cut = (window.cut(ramp, placement) + 255.0 - window.cut(255 - ramp, placement)) / 2  # rounding cancels
    expected = 128.3 + half * ((np.arange(96) + 0.5) / 48 - 1)
    assert abs((cut - expected).mean()) < 0.15 and np.abs(cut - expected).max() < 1.1


def test_nme_is_in_percent_of_the_outer_eye_corners():
    assert nme(FACE + (0.05 * (FACE[45, 0] - FACE[36, 0]), 0), FACE) == pytest.approx(5)


def test_mesh_triangles_all_face_one_way_and_samples_centre_on_them():
    mesh = mesh_of(FACE)
    assert mesh.area.min() >= 0 and set(mesh.corners.ravel()) == set(range(68))
    assert sample_positions(3).shape == (9, 3)
    np.testing.assert_allclose(sample_positions(3).mean(0), 1 / 3, atol=1e-6)


@seeds
def test_pts_round_trip_however_the_file_was_saved(seed, tmp_path):
    shape, path = transformed(FACE, random_similarity(seed)), tmp_path / "a.pts"
    write_pts(path, shape)
    text = path.read_text()
    assert float(text.split()[5]) == pytest.approx(shape[0, 0] + 1, abs=1e-3)  # files count from 1
    for saved in (
        text,
        "\ufeff" + text.replace("\n", "\r\n"),
        text.replace(" ", "\t").replace("\n", " \n\n"),
    ):
        path.write_bytes(saved.encode())
        np.testing.assert_allclose(read_pts(path), shape, atol=1e-3)


@pytest.mark.parametrize(
    "text",
    ["", "{\n1 2\n}", "{" + "1,5 2,5\n" * 68 + "}", "{" + "nan 1\n" * 68 + "}", "{" + "1 1\n" * 68 + "}"],
)
def test_a_bad_pts_file_is_named(text, tmp_path):
    (tmp_path / "bad.pts").write_text(text)
    with pytest.raises(TrackerError, match="bad.pts"):
        read_pts(tmp_path / "bad.pts")
