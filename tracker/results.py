"""What the tracker returns, and the one schema of its outputs.

Each output is declared once, in `Face`. The CSV, data frames, arrays, the second pass's spool and the
column table in docs/csv.md all come from `SCHEMA`. A producer writes `values[Face.pose.at] = ...`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self, overload

import numpy as np

from tracker.geometry.measures import LEAST_SPAN
from tracker.geometry.shapes import PARTS, POINTS

ACTION_UNITS = tuple(f"AU{n:02}" for n in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45))
PRESENCE_UNITS = tuple(sorted((*ACTION_UNITS, "AU28")))
# ARKit's names, in the order in which Live Link Face records them.
BLENDSHAPES = tuple(
    """eyeBlinkLeft eyeLookDownLeft eyeLookInLeft eyeLookOutLeft eyeLookUpLeft eyeSquintLeft eyeWideLeft
    eyeBlinkRight eyeLookDownRight eyeLookInRight eyeLookOutRight eyeLookUpRight eyeSquintRight eyeWideRight
    jawForward jawRight jawLeft jawOpen mouthClose mouthFunnel mouthPucker mouthRight mouthLeft
    mouthSmileLeft mouthSmileRight mouthFrownLeft mouthFrownRight mouthDimpleLeft mouthDimpleRight
    mouthStretchLeft mouthStretchRight mouthRollLower mouthRollUpper mouthShrugLower mouthShrugUpper
    mouthPressLeft mouthPressRight mouthLowerDownLeft mouthLowerDownRight mouthUpperUpLeft mouthUpperUpRight
    browDownLeft browDownRight browInnerUp browOuterUpLeft browOuterUpRight
    cheekPuff cheekSquintLeft cheekSquintRight noseSneerLeft noseSneerRight tongueOut""".split()
)

Intrinsics = tuple[float, float, float, float]  # fx, fy, cx, cy in pixels


class Pose(NamedTuple):
    tx: float  # mm, of the landmarks' centre
    ty: float
    tz: float
    rx: float  # radians; positive is nose down
    ry: float  # positive is nose to the picture's left
    rz: float  # positive is clockwise on screen


class HeadAngles(NamedTuple):
    pitch: float  # radians, with the signs of `Pose`
    yaw: float
    roll: float


class Label(NamedTuple):
    """A column that says whose row this is or how it came about, and measures nothing."""

    name: str
    unit: str
    meaning: str


class Output[Value]:
    """Some of a face's `values`, read as an attribute of `Face`. NaN is a value that was not seen."""

    name: str
    at: slice  # of `Face.values`

    def __init__(
        self,
        read: Callable[[np.ndarray], Value],
        columns: str | Sequence[str] | Sequence[Sequence[str]],
        unit: str,
        decimals: int | Sequence[int],
        meaning: str,
        on_request: bool = False,
    ) -> None:
        """`columns` has the output's shape. One that is `on_request` is in a CSV only when asked for."""
        self._read, self.columns, self.unit, self.meaning = read, np.array(columns), unit, meaning
        self.shape, self.decimals, self.on_request = self.columns.shape, decimals, on_request

    def __set_name__(self, owner: type, name: str) -> None:
        first = OUTPUTS[-1].at.stop if OUTPUTS else 0
        self.name, self.at = name, slice(first, first + self.columns.size)
        OUTPUTS.append(self)

    @overload
    def __get__(self, face: None, owner: type) -> Self: ...
    @overload
    def __get__(self, face: Face, owner: type) -> Value: ...
    def __get__(self, face: Face | None, owner: type) -> Self | Value:
        return self if face is None else self._read(face.values[self.at])


OUTPUTS: list[Output[Any]] = []  # in the order of `Face.values`


def _number(values: np.ndarray) -> float:
    return values.item()


def _vector(values: np.ndarray) -> np.ndarray:
    return values


def _points(values: np.ndarray) -> np.ndarray:
    return values.reshape(POINTS, -1)


def _named(names: Sequence[str]) -> Callable[[np.ndarray], dict[str, float]]:
    return lambda values: dict(zip(names, values.tolist(), strict=True))


def _each(pattern: str, names: Sequence[object]) -> list[str]:
    return [pattern.format(name) for name in names]


@dataclass(frozen=True, eq=False)
class Face:
    """One face in one frame, as plain data. Left and right are the person's own."""

    face_id: int
    values: np.ndarray = field(repr=False)  # (WIDTH,) float64; the outputs below are views of it
    intrinsics: Intrinsics = field(repr=False)  # of the camera that the 3D values are in
    rescued: bool = False
    good_frames: int = 0  # in the person's good set
    person: str | None = None
    still: bool = False  # it has not changed for seconds, or ever: perhaps a portrait

    confidence = Output(
        _number, "confidence", "0 to 1", 4,
        "the chance that the mean point error is under 6 % of the distance between the outer eye corners,"
        f" which on a turned face is taken as at least {LEAST_SPAN} of its size",
    )  # fmt: skip
    pose = Output(
        lambda values: Pose(*values.tolist()), _each("pose_{}", "Tx Ty Tz Rx Ry Rz".split()),
        "mm, radians", (1, 1, 1, 4, 4, 4),
        "the landmarks' centre from the camera (x right, y down, z away), and the rotation R = Rx·Ry·Rz",
    )  # fmt: skip
    landmarks = Output(
        _points, [_each(f"{{}}_{point}", "xy") for point in range(POINTS)], "pixels", 2,
        "iBUG order, in the picture as a player shows it; the top-left pixel's centre is (0, 0)",
    )  # fmt: skip
    landmarks_3d = Output(
        _points, [_each(f"{{}}_{point}", "XYZ") for point in range(POINTS)], "mm", 1,
        "in the camera's frame; each projects onto its 2D point",
    )  # fmt: skip
    part_confidence = Output(
        _named(list(PARTS)), _each("confidence_{}", list(PARTS)), "0 to 1", 4,
        "the chance that the part is in view and its mean error is under 6 % (brows 8 %, jaw 11 %)",
    )  # fmt: skip
    eye_open_left = Output(
        _number, "eye_open_left", "eye widths", 4, "the gap between the lids: about 0.3 open, under 0.1 shut"
    )
    eye_open_right = Output(_number, "eye_open_right", "eye widths", 4, "the same for the right eye")
    mouth_open = Output(
        _number, "mouth_open", "eye spans", 4,
        "the gap between the lips, over the distance between the outer eye corners",
    )  # fmt: skip
    head_angles = Output(
        lambda values: HeadAngles(*values.tolist()), _each("head_{}", HeadAngles._fields), "radians", 4,
        "with the signs of `pose_R*`, but yaw first and from the line to the camera:"
        " someone who faces it reads zero anywhere in the picture",
    )  # fmt: skip
    gaze_right = Output(
        _vector, _each("gaze_0_{}", "xyz"), "unit vector", 4,
        "where the right eye (on the picture's left) looks, in the camera's frame",
    )  # fmt: skip
    gaze_left = Output(_vector, _each("gaze_1_{}", "xyz"), "unit vector", 4, "the same for the left eye")
    gaze_angle = Output(
        _vector, _each("gaze_angle_{}", "xy"), "radians", 4,
        "atan2(x, −z) and atan2(y, −z) of the two eyes' mean; positive to the picture's right and down",
    )  # fmt: skip
    iris_left = Output(_vector, _each("iris_left_{}", "xy"), "pixels", 2, "the left iris's centre")
    iris_right = Output(_vector, _each("iris_right_{}", "xy"), "pixels", 2, "the right iris's centre")
    action_units = Output(
        _named(ACTION_UNITS), _each("{}_r", ACTION_UNITS), "0 to 5", 2,
        "the intensity of action units 1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26 and 45",
    )  # fmt: skip
    action_units_present = Output(
        _named(PRESENCE_UNITS), _each("{}_c", PRESENCE_UNITS), "0 or 1", 0,
        "whether each of those units, and unit 28, is present",
    )  # fmt: skip
    filled = Output(
        _number, "filled", "0 or 1", 0,
        "1 where the second pass found a face that the first had lost; it has no gaze or expression",
    )  # fmt: skip
    blendshapes = Output(
        _named(BLENDSHAPES), BLENDSHAPES, "0 to 1", 3, "ARKit's 52 blendshapes; only with `--blendshapes`",
        on_request=True,
    )  # fmt: skip

    def project(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) mm in the camera's frame, to pixels."""
        return projected(points, self.intrinsics)


def projected(points: np.ndarray, intrinsics: Intrinsics) -> np.ndarray:
    return points[..., :2] / points[..., 2:] * intrinsics[:2] + intrinsics[2:]


WIDTH = OUTPUTS[-1].at.stop
UNSEEN = np.full(WIDTH, np.nan)
UNSEEN.flags.writeable = False
# The CSV's order. Released columns keep their places, so a new output is declared after the old.
SCHEMA: tuple[Label | Output[Any], ...] = (
    Label("frame", "", "from 1, counted from the file's start"),
    Label("face_id", "", "from 0; a person keeps it when they leave and return, and across cuts"),
    Label("timestamp", "seconds", "the file's own time, from its first frame"),
    OUTPUTS[0],
    Label("success", "0 or 1", "1 when a face is there, however low its confidence"),
    *OUTPUTS[1:4],
    Label("rescued", "0 or 1", "1 when a doubtful frame was re-fitted against the person's good frames"),
    *(output for output in OUTPUTS[4:] if not output.on_request),
    Label("person", "text", "the name given with `--person`; empty when unsure"),
    *(output for output in OUTPUTS if output.on_request),
)


@dataclass(frozen=True)
class FrameResult:
    frame: int  # counted from 1 at the file's start
    timestamp: float  # seconds from the file's first frame
    faces: list[Face]
    # BGR, in the landmarks' coordinates; only on request.
    picture: np.ndarray | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, eq=False)
class AlignedPhoto:
    path: Path
    landmarks: np.ndarray | None = None  # (68, 2) in the photo as a viewer shows it
    confidence: float = 0.0
    part_confidence: dict[str, float] = field(default_factory=dict)
    rescued: bool = False
    error: str = ""  # why there are no landmarks
