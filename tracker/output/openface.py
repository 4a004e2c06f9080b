"""Rows in OpenFace 2.2.0's own layout, for programs that read nothing else."""

from dataclasses import replace

import numpy as np

from tracker.geometry.shapes import LEFT_EYE, RIGHT_EYE
from tracker.output.table import as_cells, columns_of, decimals_of, rounded
from tracker.results import Face, FrameResult, Output

EYE_POINTS = 56  # for each eye, 8 round the iris, 12 round the lids and 8 round the pupil
SHAPE_MODES = 34  # of OpenFace's own point model, which has no counterpart here
IRIS_RADIUS = 5.85  # mm: it differs little between adults
PUPIL_RADIUS = 2.5  # mm: not measured, here or by OpenFace


def _ring(radius: float, eighths: range) -> np.ndarray:
    angles = np.array(eighths) * np.pi / 4
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


# On screen, the iris runs clockwise from its left and the pupil anticlockwise from its lower left.
_RINGS = np.vstack([_ring(IRIS_RADIUS, range(4, 12)), _ring(PUPIL_RADIUS, range(3, -5, -1))])
# Seven points along the cubic through a lid's four landmarks, which are every second one of them.
_ALONG_LID = np.vander(np.arange(7) / 2, 4) @ np.linalg.inv(np.vander(np.arange(4), 4))


def _theirs(names: list[str], decimals: int) -> dict[str, int]:
    return dict.fromkeys(names, decimals)


def _ours(*outputs: Output) -> dict[str, int]:
    return {
        name: int(places)
        for one in outputs
        for name, places in zip(columns_of(one), decimals_of(one), strict=True)
    }


# Each column of numbers, with its decimals.
_DECIMALS = (
    _ours(Face.gaze_right, Face.gaze_left, Face.gaze_angle)
    | _theirs([f"eye_lmk_{axis}_{point}" for axis in "xy" for point in range(EYE_POINTS)], 2)
    | _theirs([f"eye_lmk_{axis}_{point}" for axis in "XYZ" for point in range(EYE_POINTS)], 1)
    | _ours(Face.pose, Face.landmarks, Face.landmarks_3d)
    | _theirs([f"p_{name}" for name in ("scale", "rx", "ry", "rz", "tx", "ty", *range(SHAPE_MODES))], 3)
    | _ours(Face.action_units, Face.action_units_present)
)
COLUMNS = [*"frame face_id timestamp confidence success".split(), *_DECIMALS]
HEADER = ", ".join(COLUMNS).encode() + b"\n"
_PRECISION = 10.0 ** np.array(list(_DECIMALS.values()))
_EYES = np.r_[
    Face.gaze_right.at, Face.gaze_left.at, Face.gaze_angle.at, Face.iris_left.at, Face.iris_right.at
]
_FAILED = b"%d, 0, %.3f, 0.00, 0" + b", 0.0" * len(_PRECISION) + b"\n"


class Rows:
    """One file's. The layout cannot say "not seen", and zeros would pass for a leap of the eyes, so through a
    blink each eye keeps its last gaze, and its iris the last place between its corners.
    """

    def __init__(self) -> None:
        self._last: dict[int, np.ndarray] = {}

    def __call__(self, result: FrameResult) -> bytes:
        rows = [_row(result, self._held(face)) for face in result.faces]
        return b"".join(rows) or _FAILED % (result.frame, result.timestamp)

    def _held(self, face: Face) -> Face:
        values, corners = face.values.copy(), np.zeros(len(_EYES))
        corners[-4:] = (face.landmarks[[42, 36]] + face.landmarks[[45, 39]]).ravel() / 2
        now = values[_EYES] - corners
        now = self._last[face.face_id] = np.where(np.isnan(now), self._last.get(face.face_id, now), now)
        values[_EYES] = now + corners
        return replace(face, values=values)


def eye_landmarks(face: Face) -> np.ndarray:
    """(56, 3) mm in the camera's frame, the right eye first. An iris that was not seen is NaN."""
    return np.vstack([
        _eye(face, RIGHT_EYE, face.iris_right, face.gaze_right),
        _eye(face, LEFT_EYE, face.iris_left, face.gaze_left),
    ])  # fmt: skip


def _eye(face: Face, points: slice, iris: np.ndarray, gaze: np.ndarray) -> np.ndarray:
    lids, (fx, fy, cx, cy) = face.landmarks_3d[points], face.intrinsics
    centre = lids[:, 2].mean() * np.array([(iris[0] - cx) / fx, (iris[1] - cy) / fy, 1])
    across = lids[3] - lids[0]
    across -= (across @ gaze) * gaze
    across /= np.linalg.norm(across)
    rings = centre + _RINGS @ np.array([across, np.cross(across, gaze)])  # discs that face along the gaze
    upper, lower = _ALONG_LID @ lids[:4], _ALONG_LID @ lids[[3, 4, 5, 0]]
    return np.vstack([rings[:8], upper[:-1], lower[:-1], rings[8:]])


def _placement(face: Face) -> list[float]:
    """The head as a camera with no perspective sees it: pixels a mm, Rx·Ry·Rz angles, and its centre."""
    (sin_x, sin_y, sin_z), (cos_x, cos_y, cos_z) = np.sin(face.head_angles), np.cos(face.head_angles)
    # The first row and the last column of Ry·Rx·Rz.
    r00, r01 = cos_y * cos_z + sin_y * sin_x * sin_z, sin_y * sin_x * cos_z - cos_y * sin_z
    angles = np.arctan2(sin_x, cos_y * cos_x), np.arcsin(sin_y * cos_x), np.arctan2(-r01, r00)
    return [face.intrinsics[0] / face.pose.tz, *angles, *face.project(np.array(face.pose[:3]))]


def _row(result: FrameResult, face: Face) -> bytes:
    eyes = eye_landmarks(face)
    values = np.concatenate((
        face.gaze_right, face.gaze_left, face.gaze_angle, face.project(eyes).T, eyes.T, face.pose,
        face.landmarks.T, face.landmarks_3d.T, _placement(face), np.zeros(SHAPE_MODES),
        face.values[Face.action_units.at], face.values[Face.action_units_present.at],
    ), axis=None)  # fmt: skip
    values = np.nan_to_num(rounded(values, _PRECISION))  # its readers know no empty cell
    labels = b"%d, %d, %.3f, %.2f, 1, " % (result.frame, face.face_id, result.timestamp, face.confidence)
    return labels + as_cells(values).replace(b",", b", ") + b"\n"
