"""From a reading to gaze, blendshapes and action units. What is hidden is left as it was: NaN."""

import numpy as np

from tracker.analysis.blendshapes import CHANNELS, LOOK_RANGE, channels
from tracker.analysis.reading import BLINKING, BLINKS, EYE, EYES, SHAPES
from tracker.geometry.kernel import is_nan, kernel
from tracker.geometry.shapes import LEFT_EYE, MIRROR, POINTS, RIGHT_EYE
from tracker.results import ACTION_UNITS, BLENDSHAPES, PRESENCE_UNITS

SHAPE_SEEN_FROM = 0.65  # mean visibility; a shape takes in its whole region, so a little cover spoils it
SHUT_BELOW = 0.09  # eye widths between the lids; then no iris shows
# Radians nose down from which lowered lids may only be a look down, unless they were seen to fall.
BOWED = 0.3
OWN_GAZE = 0.25  # of an eye's direction; two eyes move together, and differ mostly by their errors
JAW_APART = (0.15, 0.45)  # eye spans that lips alone can part by, and that take a wide-open jaw
LIPS_APART = (0.008, 0.2)  # eye spans between the lips at which unit 25 starts, and is full
# Left empty: ARKit has no name for the first, and the others hardly follow even a puppet's.
UNTOLD = ("lipsTight", "jawForward", "jawLeft", "jawRight", "cheekPuff")
# Each unit's shape, and how much of it makes the unit's full intensity.
UNITS = {
    "AU01": ("browInnerUp", 1), "AU02": ("browOuterUp", 1), "AU04": ("browDown", 0.9),
    "AU05": ("eyeWide", 0.9), "AU06": ("cheekSquint", 0.8), "AU07": ("eyeSquint", 0.8),
    "AU09": ("noseSneer", 0.9), "AU10": ("mouthUpperUp", 0.9), "AU12": ("mouthSmile", 1),
    "AU14": ("mouthDimple", 0.8), "AU15": ("mouthFrown", 0.8), "AU17": ("mouthShrugLower", 0.8),
    "AU20": ("mouthStretch", 0.8), "AU23": ("lipsTight", 0.8), "AU26": ("jawOpen", 0.6),
    "AU28": ("mouthRoll", 0.8), "AU45": ("eyeBlink", 1),
}  # fmt: skip
# The points that show each kind of shape on the person's left; the mouth's show the rest.
_SHOWN_BY = {
    "brow": range(22, 27),
    "eye": range(42, 48),
    "nose": (28, 29, 30, 34, 35),
    "cheekSquint": (35, 46, 47),
}
_HALF_MOUTH = (51, 52, 53, 54, 55, 56, 57, 63, 64, 65)


def _evidence(name: str) -> list[np.ndarray]:
    """Two means over points. A shape with no side is seen if either half of the face shows it."""
    points = next((points for stem, points in _SHOWN_BY.items() if name.startswith(stem)), _HALF_MOUTH)
    left = np.isin(np.arange(POINTS), points) / len(points)
    one_sided = name.removesuffix("Left").removesuffix("Right") not in (name, "jaw", "mouth")
    return [left if name.endswith("Left") else left[MIRROR]] * 2 if one_sided else [left, left[MIRROR]]


_MEANS, _EVIDENCE = np.unique(
    [row for name in CHANNELS for row in _evidence(name)], axis=0, return_inverse=True
)
_EYE_POINTS = (RIGHT_EYE.start, LEFT_EYE.start)
_LOOKS = np.array([channels("eyeLook" + way)[::-1] for way in ("Down", "Up", "In", "Out")])  # right eye first
_BLENDSHAPE_OF = np.array([-1 if name in UNTOLD else BLENDSHAPES.index(name) for name in CHANNELS])
_UNIT_SHAPES = np.array([(channels(UNITS.get(unit, ("jawOpen",))[0]) * 2)[:2] for unit in PRESENCE_UNITS])
_UNIT_FULL = np.array([UNITS.get(unit, ("", 1))[1] for unit in PRESENCE_UNITS], float)
_REPORTED = np.array([PRESENCE_UNITS.index(unit) for unit in ACTION_UNITS])
# A broad smile also widens the mouth and dimples the cheeks, and is not these units.
_LIKE_A_SMILE, _SMILE = tuple(map(PRESENCE_UNITS.index, ("AU14", "AU20"))), tuple(channels("mouthSmile"))
(_JAW,) = channels("jawOpen")
_LIPS_APART, _LIDS_DOWN = map(PRESENCE_UNITS.index, ("AU25", "AU45"))


@kernel
def write_gaze(
    reading: np.ndarray,
    landmarks: np.ndarray,
    openings: np.ndarray,
    line: np.ndarray,
    turn: np.ndarray,
    gazes: np.ndarray,
    irises: np.ndarray,
) -> tuple[bool, float, float]:
    """Write both eyes' gazes and their angles, and the left and the right iris.

    `openings` start with the left eye, which is 0 if unseen. Returns whether any gaze was seen, and the
    eyes' turn in the head, to the picture's right and down.
    """
    x = y = z = 0.0
    own, count = np.zeros((2, 3)), 0
    for side in range(2):
        if openings[1 - side] >= SHUT_BELOW and reading[BLINKS[side]] < BLINKING:
            eye, first = reading[EYES + side * EYE :], _EYE_POINTS[side]
            for axis in range(2):
                middle = (landmarks[first, axis] + landmarks[first + 3, axis]) / 2
                irises[2 * (1 - side) + axis] = middle + eye[axis]
            for axis in range(3):
                own[side, axis] = eye[2 + axis] / np.sqrt(eye[2] ** 2 + eye[3] ** 2 + eye[4] ** 2 + 1e-12)
            x, y, z, count = x + own[side, 0], y + own[side, 1], z + own[side, 2], count + 1
    if count == 0:
        return False, 0.0, 0.0
    for side in range(2):
        if own[side, 2] != 0:
            share = (1 - OWN_GAZE) / count
            a, b = share * x + OWN_GAZE * own[side, 0], share * y + OWN_GAZE * own[side, 1]
            c = share * z + OWN_GAZE * own[side, 2]
            for axis in range(3):
                turned = line[axis, 0] * a + line[axis, 1] * b + line[axis, 2] * c
                gazes[3 * side + axis] = turned / np.sqrt(a * a + b * b + c * c)
    ahead = -(line[2, 0] * x + line[2, 1] * y + line[2, 2] * z)
    for axis in range(2):
        gazes[6 + axis] = np.arctan2(line[axis, 0] * x + line[axis, 1] * y + line[axis, 2] * z, ahead)
    a, b = turn[0, 0] * x + turn[1, 0] * y + turn[2, 0] * z, turn[0, 1] * x + turn[1, 1] * y + turn[2, 1] * z
    c = turn[0, 2] * x + turn[1, 2] * y + turn[2, 2] * z
    return True, np.arctan2(a, -c), np.arctan2(b, np.sqrt(a * a + c * c))


@kernel
def write_expression(
    reading: np.ndarray,
    rest: np.ndarray,
    visibility: np.ndarray,
    look: tuple[bool, float, float],
    mouth_open: float,
    gains: np.ndarray,
    units: np.ndarray,
    blendshapes: np.ndarray,
) -> None:
    """Write every unit's intensity, and the blendshapes. `gains` stretch a shape once `rest` is taken off."""
    shown, shapes, seen = np.zeros(len(_MEANS)), np.empty(SHAPES), np.empty(SHAPES, np.bool_)
    for row in range(len(_MEANS)):
        for i in range(POINTS):
            shown[row] += _MEANS[row, i] * visibility[i]
    for k in range(SHAPES):
        shapes[k] = gains[k] * (reading[k] - rest[k]) / (1 - rest[k])
        seen[k] = max(shown[_EVIDENCE[2 * k]], shown[_EVIDENCE[2 * k + 1]]) >= SHAPE_SEEN_FROM
    shapes[_JAW] = max(shapes[_JAW], (mouth_open - JAW_APART[0]) / (JAW_APART[1] - JAW_APART[0]))
    for side in range(2):
        inward = look[1] * (1 - 2 * side)
        for way, angle in enumerate((look[2], -look[2], inward, -inward)):
            shapes[_LOOKS[way, side]] = angle / LOOK_RANGE
            seen[_LOOKS[way, side]] &= look[0]
    for k in range(SHAPES):
        shapes[k] = min(max(shapes[k], 0.0), 1.0)
        if seen[k] and _BLENDSHAPE_OF[k] >= 0:
            blendshapes[_BLENDSHAPE_OF[k]] = shapes[k]
    for unit in range(len(_UNIT_SHAPES)):
        one, other = _UNIT_SHAPES[unit, 0], _UNIT_SHAPES[unit, 1]
        if not (seen[one] or seen[other]):
            continue
        share = (
            (shapes[one if seen[one] else other] + shapes[other if seen[other] else one])
            / 2
            / _UNIT_FULL[unit]
        )
        if unit in _LIKE_A_SMILE:
            share *= 1 - (shapes[_SMILE[0]] + shapes[_SMILE[1]]) / 2
        if unit == _LIPS_APART:
            share = max(mouth_open - LIPS_APART[0], 0.0) / (LIPS_APART[1] - LIPS_APART[0])
        units[unit] = min(5 * share, 5.0)


@kernel
def write_presences(units: np.ndarray, bars: np.ndarray, intensities: np.ndarray) -> None:
    """Turn every unit's intensity into its presence, and keep the intensities that are reported."""
    for k in range(len(_REPORTED)):
        intensities[k] = units[_REPORTED[k]]
    for unit in range(len(bars)):
        if not is_nan(units[unit]):
            units[unit] = units[unit] >= bars[unit]


@kernel
def hide_lowered_lids(units: np.ndarray, bars: np.ndarray, blendshapes: np.ndarray) -> None:
    """Of a bowed head, open eyes can be told, but not shut ones."""
    if not is_nan(units[_LIDS_DOWN]) and units[_LIDS_DOWN] >= bars[_LIDS_DOWN]:
        units[_LIDS_DOWN] = np.nan
        for side in range(2):
            blendshapes[_BLENDSHAPE_OF[BLINKS[side]]] = np.nan
