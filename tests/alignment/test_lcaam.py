import numpy as np
import pytest

from tracker import FaceTracker
from tracker.alignment import lcaam
from tracker.alignment.index import NeighbourIndex
from tracker.alignment.models import load_models
from tracker.alignment.prior import locator_prior, padded
from tracker.geometry.solver import solve_in_place
from tracker.geometry.window import cut, placement_around, to_window

MESH = load_models().mesh


@pytest.fixture(scope="module")
def face(collins):
    shape = FaceTracker().update(collins)[0].landmarks
    placement = placement_around(shape)
    return cut(collins, placement), to_window(shape, placement)


@pytest.mark.parametrize("size", [4, 20, 136])
def test_cholesky_solves(size):
    rng = np.random.default_rng(size)
    root, answer = rng.normal(size=(size, 2 * size)), rng.normal(size=size)
    matrix = root @ root.T
    system = np.column_stack([np.triu(matrix), matrix @ answer, np.zeros((size, 7))]).astype(np.float32)
    np.testing.assert_allclose(solve_in_place(system), answer, atol=1e-3)


def test_normal_equations_match_finite_differences():
    y, x = np.mgrid[:96, :96]
    image = (np.sin(x / 9) + np.cos(y / 7 + x / 20)).astype(np.float32).ravel()
    mean = (
        load_models().head["mean"][:2].T.astype(float).copy()
    )  # unlike a fitted shape, the same on every processor
    shape, flat = to_window(mean, placement_around(mean)), 0 * MESH.push  # with no push the Jacobian is exact
    rng = np.random.default_rng(0)
    sampled = lcaam.warp(image, shape, MESH.corners, flat)[0]
    residual, weights = (
        rng.normal(size=sampled[0].shape).astype(np.float32),
        rng.random(len(MESH.area), np.float32),
    )
    steps = 2e-4 * np.eye(136, dtype=np.float32).reshape(136, 68, 2)
    ahead, behind = (
        np.stack([lcaam.warp(image, shape + step, MESH.corners, flat)[0][0] for step in side])
        for side in (steps, -steps)
    )
    slopes = (ahead - behind) / 4e-4
    system = np.zeros((136, lcaam.PADDED), np.float32)
    lcaam.add_appearance_term(system, sampled, residual, weights, MESH.corners)
    hessian = np.einsum("ist,jst,t->ij", slopes, slopes, weights)
    np.testing.assert_allclose(np.triu(system[:, :136]), np.triu(hessian), atol=0.01 * hessian.max())
    gradient = np.einsum("ist,st,t->i", slopes, residual, weights)
    np.testing.assert_allclose(system[:, 136], -gradient, atol=0.02 * np.abs(gradient).max())


@pytest.mark.parametrize("solve_blend", [True, False])
def test_a_fit_returns_to_the_shape_that_its_neighbour_was_cut_at(face, solve_blend):
    window, shape = face
    image = lcaam.contrast(window, 3)
    bases = lcaam.warp(image, shape, MESH.corners, MESH.push)[0][:1]
    start = shape + np.float32([0.02, -0.015])
    prior = padded(np.linalg.inv(np.kron(np.ones((68, 68)), np.eye(2)) * 0.01 + 1e-5 * np.eye(136)))
    points, misfit = lcaam.fit(image, start, prior, bases, lcaam.ALL_VISIBLE, *MESH, 1.0, 0.1, 8, solve_blend)
    assert np.abs(points - shape).max() < 0.002 and misfit.max() < 0.01


def test_contrast_ignores_exposure(face):
    bright, dim = (lcaam.contrast(window, 3) for window in (face[0] // 2 * 2, face[0] // 2 + 30))
    assert np.abs(bright - dim).max() < 0.05


def test_the_last_frame_never_holds_back_rigid_motion(face):
    shape, priors = face[1], load_models().priors
    located = np.column_stack([shape, np.full(68, -3.5, np.float32)])
    start, prior = locator_prior(
        located, priors["whitening"], shape * 1.2 + 0.3, priors["stiffness"], 1.0, 1.0
    )
    np.testing.assert_allclose(start + solve_in_place(prior).reshape(68, 2), shape, atol=1e-4)


def test_an_index_gives_what_it_has_when_asked_for_more():
    rows, distances = NeighbourIndex(np.float32([[0, 0], [3, 4]])).nearest(np.float32([3, 4]), 5)
    assert rows.tolist() == [1, 0] and distances.tolist() == [0, 25]
