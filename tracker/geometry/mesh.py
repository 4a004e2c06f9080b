"""The triangle mesh that carries a face's appearance from its shape to the reference frame."""

from typing import NamedTuple

import numpy as np

from tracker.geometry.shapes import POINTS

OUTLINE = np.array([*range(17), 17, 19, 21, 22, 24, 26])  # the jaw, and enough of the brows
RING = 0.14  # the mesh reaches this far beyond the outline, so that it sees both sides of it
LANES = 16  # triangles are padded to a multiple of this, the widest SIMD register


class Mesh(NamedTuple):
    """Every corner is a landmark, pushed away from the face's centre by some share."""

    corners: np.ndarray  # (3, T) landmark numbers
    push: np.ndarray  # (3, T)
    area: np.ndarray  # (T,) in the reference frame, window units squared; 0 for padding


def mesh_of(reference: np.ndarray) -> Mesh:
    from scipy.spatial import Delaunay  # slow to import, and only training needs it

    inner_jaw = np.arange(1, 16, 2)  # keeps the cheeks' long triangles off the jaw line
    landmarks = np.concatenate([np.arange(POINTS), OUTLINE, inner_jaw])
    push = np.repeat([0, RING, -RING], [POINTS, len(OUTLINE), len(inner_jaw)])
    vertices = reference[landmarks] + push[:, None] * (reference[landmarks] - reference.mean(0))
    triangles = Delaunay(vertices).simplices
    first, second = (vertices[triangles[:, 1:]] - vertices[triangles[:, :1]]).transpose(1, 2, 0)
    area = (first[0] * second[1] - first[1] * second[0]) / 2  # Delaunay's order makes it positive
    padding = -len(area) % LANES
    corners = np.pad(triangles, ((0, padding), (0, 0))).T
    return Mesh(
        np.ascontiguousarray(landmarks[corners], np.uint32),
        np.ascontiguousarray(push[corners], np.float32),
        np.pad(area, (0, padding)).astype(np.float32),
    )


def sample_positions(divisions: int) -> np.ndarray:
    """(divisions², 3) barycentric centres of a triangle's equal sub-triangles."""
    centres = [
        (i + third, j + third)
        for i in range(divisions)
        for j in range(divisions - i)
        for third in ((1 / 3, 2 / 3) if i + j < divisions - 1 else (1 / 3,))
    ]
    two = np.array(centres) / divisions
    return np.column_stack([two, 1 - two.sum(1)]).astype(np.float32)
