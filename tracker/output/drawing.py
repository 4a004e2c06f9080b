"""Drawing faces on a BGR picture."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from tracker.analysis.pose import rotation
from tracker.geometry.shapes import LEFT_EYE, OUTLINES, PARTS, RIGHT_EYE
from tracker.output.openface import IRIS_RADIUS
from tracker.results import Face

SHIFT = 4  # bits of sub-pixel position; whole pixels would add jitter that is not there
AXES = (((1, 0, 0), (60, 60, 255)), ((0, 1, 0), (60, 255, 60)), ((0, 0, -1), (255, 140, 40)))
AXIS_LENGTH, GAZE_LENGTH = 45, 70  # mm
IRIS_COLOUR, GAZE_COLOUR = (255, 255, 80), (255, 80, 255)
Colour = tuple[int, int, int]
_CIRCLE = np.exp(2j * np.pi * np.arange(12) / 12).view(float).reshape(1, -1, 2)
_PART_OF_OUTLINE = [
    next(name for name, points in PARTS.items() if points.start <= first < points.stop)
    for first, *_ in OUTLINES
]


def confidence_colour(confidence: float) -> Colour:
    """Red at 0.5 or less, through yellow, to green at 1."""
    share = min(max(2 * confidence - 1, 0), 1)
    return 40, int(255 * min(1, 2 * share)), int(255 * min(1, 2 - 2 * share))


def write(picture: np.ndarray, text: str, x: float, y: float, size: float = 0.5) -> None:
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    left, base = max(0, min(int(x), picture.shape[1] - width)), max(int(y), height + 2)
    picture[base - height - 2 : base + below, left : left + width + 2] //= 3
    cv2.putText(picture, text, (left, base), cv2.FONT_HERSHEY_SIMPLEX, size, (255, 255, 255), 1, cv2.LINE_AA)


def draw_faces(
    picture: np.ndarray, faces: Iterable[Face], mirror: bool = False, triangles: np.ndarray | None = None
) -> np.ndarray:
    """A copy of the picture with all that was seen of each face; text is never mirrored."""
    canvas = cv2.flip(picture, 1) if mirror else picture.copy()

    def placed(points: np.ndarray) -> np.ndarray:
        return points * (-1, 1) + (canvas.shape[1] - 1, 0) if mirror else points

    for face in faces:
        shape = placed(face.landmarks)
        size = float(np.ptp(shape, axis=0).max())
        for lines, closed, colour, bold in _strokes(face, triangles):
            if np.isfinite(lines).all():
                fixed = list(np.rint(placed(lines) * 2**SHIFT).astype(np.int32))
                cv2.polylines(canvas, fixed, closed, colour, 1 + int(size / 300) + bold, cv2.LINE_AA, SHIFT)
        (left, top), bottom, scale = shape.min(0), shape[:, 1].max(), min(max(size / 400, 0.4), 1.2)
        name = face.person or f"id {face.face_id}"
        write(
            canvas, f"{name}  {face.confidence:.2f}  good {face.good_frames}", left, top - 0.12 * size, scale
        )
        if units := [
            str(int(unit[2:])) for unit, present in face.action_units_present.items() if present == 1
        ]:
            write(canvas, "AU " + " ".join(units), left, min(bottom + 40 * scale, len(canvas) - 4), scale)
    return canvas


def _strokes(face: Face, triangles: np.ndarray | None) -> Iterator[tuple[np.ndarray, bool, Colour, bool]]:
    """(lines, points, 2) pixels, NaN if unseen; then whether closed, the colour, and whether bold."""
    shape, solid, scores = face.landmarks, face.landmarks_3d, face.part_confidence
    if triangles is not None:
        yield shape[triangles], True, (200, 200, 200), False
    for (first, last, closed), part in zip(OUTLINES, _PART_OF_OUTLINE, strict=True):
        yield shape[None, first : last + 1], closed, confidence_colour(scores[part]), False
    turn, nose = rotation(*face.pose[3:]), solid[30]
    for axis, colour in AXES:
        yield face.project(np.array([[nose, nose + AXIS_LENGTH * turn @ axis]])), False, colour, True
    eyes = (RIGHT_EYE, face.iris_right, face.gaze_right), (LEFT_EYE, face.iris_left, face.gaze_left)
    for points, iris, gaze in eyes:
        centre = solid[points].mean(0)
        yield iris + _CIRCLE * (IRIS_RADIUS * face.intrinsics[0] / centre[2]), True, IRIS_COLOUR, False
        ray = face.project(np.array([[centre, centre + GAZE_LENGTH * gaze]]))
        yield ray - ray[0, 0] + iris, False, GAZE_COLOUR, True
