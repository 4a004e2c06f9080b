"""Drawing faces on a BGR picture."""

from collections.abc import Iterable

import cv2
import numpy as np

from tracker.analysis.pose import rotation
from tracker.geometry.shapes import OUTLINES, PARTS
from tracker.results import Face

SHIFT = 4  # bits of sub-pixel position; whole pixels would add jitter that is not there
AXES = (((1, 0, 0), (60, 60, 255)), ((0, 1, 0), (60, 255, 60)), ((0, 0, -1), (255, 140, 40)))
Colour = tuple[int, int, int]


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
    """A copy of the picture with each face's outlines, pose axes and label; text is never mirrored."""
    canvas = cv2.flip(picture, 1) if mirror else picture.copy()

    def lines(points: np.ndarray, closed: bool, colour: Colour, thickness: int) -> None:
        shown = points * (-1, 1) + (canvas.shape[1] - 1, 0) if mirror else points
        cv2.polylines(
            canvas,
            list(np.rint(shown * 2**SHIFT).astype(np.int32)),
            closed,
            colour,
            thickness,
            cv2.LINE_AA,
            SHIFT,
        )

    for face in faces:
        shape, scores = face.landmarks, face.part_confidence
        size = float(np.ptp(shape, axis=0).max())
        thickness = 1 + int(size / 300)
        if triangles is not None:
            lines(shape[triangles], True, (200, 200, 200), 1)
        for first, last, closed in OUTLINES:
            part = next(name for name, points in PARTS.items() if points.start <= first < points.stop)
            lines(shape[None, first : last + 1], closed, confidence_colour(scores[part]), thickness)
        turn, nose = rotation(*face.pose[3:]), face.landmarks_3d[30]
        for axis, colour in AXES:
            lines(
                face.project(np.stack([nose, nose + 45 * turn @ axis]))[None],
                False,
                colour,
                thickness + 1,
            )
        left = canvas.shape[1] - 1 - shape[:, 0].max() if mirror else shape[:, 0].min()
        label = f"id {face.face_id}  {face.confidence:.2f}  good {face.good_frames}"
        write(canvas, label, left, shape[:, 1].min() - 0.12 * size, min(max(size / 400, 0.4), 1.2))
    return canvas
