"""Made-up faces, for testing outputs with no tracker."""

import numpy as np
from scipy.spatial.transform import Rotation

from tracker.results import ACTION_UNITS, BLENDSHAPES, UNSEEN, Face, FrameResult, projected

INTRINSICS = (500.0, 500.0, 320.0, 240.0)


def _head():
    angles = np.linspace(0, 2 * np.pi, 68, endpoint=False)
    points = np.column_stack([65 * np.cos(angles), 75 * np.sin(angles), np.zeros(68)])
    eye = np.array([(-14, 0, 0), (-5, -4, 0), (5, -4, 0), (14, 0, 0), (5, 4, 0), (-5, 4, 0)])
    points[36:42], points[42:48], points[30] = eye + (-32, -30, 0), eye + (32, -30, 0), (0, 0, -25)
    return points


def face(face_id=0, at=(0, 0, 600), head=(0, 0, 0), gaze=(0, 0, -1), person=None, **changes):
    """A seen, resting face. `head` is in degrees; `changes` name outputs, units or blendshapes."""
    values = UNSEEN.copy()
    turn = Rotation.from_euler("YXZ", np.array(head)[[1, 0, 2]], degrees=True)
    points, gaze = turn.apply(_head()) + at, np.array(gaze) / np.linalg.norm(gaze)
    flat = projected(points, INTRINSICS)
    outputs = {
        "confidence": 0.99, "part_confidence": 0.99, "pose": [*at, *turn.as_euler("XYZ")],
        "head_angles": np.radians(head), "landmarks": flat, "landmarks_3d": points,
        "eye_open_left": 0.3, "eye_open_right": 0.3, "mouth_open": 0, "gaze_left": gaze, "gaze_right": gaze,
        "gaze_angle": np.arctan2(gaze[:2], -gaze[2]), "iris_right": flat[36:42].mean(0),
        "iris_left": flat[42:48].mean(0), "action_units": 0, "action_units_present": 0, "blendshapes": 0,
    }  # fmt: skip
    for name, value in (outputs | changes).items():
        if name in BLENDSHAPES:
            values[Face.blendshapes.at][BLENDSHAPES.index(name)] = value
        elif name in ACTION_UNITS:
            values[Face.action_units.at][ACTION_UNITS.index(name)] = value
        else:
            values[getattr(Face, name).at] = np.ravel(value)
    return Face(face_id, values, INTRINSICS, person=person)


def frames(faces, rate=30, first=0):
    """A result for each item of `faces`, which is a face, a list of them or None."""
    return [
        FrameResult(n + 1, n / rate, item if isinstance(item, list) else [item] if item else [])
        for n, item in enumerate(faces, first)
    ]
