"""Model-labelling faces that come without landmarks."""

from pathlib import Path

import numpy as np

from tracker.alignment.detector import Detection, Detector
from tracker.alignment.locator import Locator, consensus
from tracker.errors import TrackerError
from tracker.geometry.picture import grey
from tracker.training.detector import Scene
from tracker.training.faces import LabelledFace, labelled_face
from tracker.video.pictures import pictures_in, read_picture

LEAST_SIZE = 44  # pixels; a smaller boxed face shows too little to learn from
SUREST = 0.9  # share of the model-labelled faces that is kept for training a locator

Found = tuple[np.ndarray, np.ndarray]  # a picture, and a rough window on a face in it


def portraits(folder: Path, detector: Detector) -> list[Found]:
    """The face nearest the middle of each photo in a folder."""
    if not folder.is_dir():
        raise TrackerError(f"{folder}: not a folder of one person's photos")
    found = []
    for picture in (grey(read_picture(path)) for path in pictures_in(folder)):
        if faces := detector.detect(picture):
            middle = np.array(picture.shape[::-1]) / 2
            offsets = [np.linalg.norm(face.centre - middle) / face.size for face in faces]
            found.append((picture, faces[np.argmin(offsets)].placement))
    return found


def boxed_faces(scenes: list[Scene]) -> list[Found]:
    return [
        (scene.picture, Detection(1.0, points[0], size, np.eye(2)[::-1] * (1, 0)).placement)
        for scene in scenes
        for points, size in zip(scene.points, scene.sizes, strict=True)
        if size >= LEAST_SIZE
    ]


def model_labelled(found: list[Found], locator: Locator, keep: float = 1.0) -> list[LabelledFace]:
    """Each face with the mean of eight views of it, surest first; `keep` is the share to keep."""
    scored = []
    for picture, placement in found:
        if first := locator.settle(picture, placement, 0.0):
            views = [first, *locator.other_views(picture, first)]
            sighting, scatter = consensus([*views, *map(locator.mirrored, views)])
            scored.append((scatter, labelled_face(picture, sighting.shape)))
    return [face for _, face in sorted(scored, key=lambda pair: pair[0])[: round(keep * len(scored))]]
