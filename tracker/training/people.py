"""Photos sorted by person, model-labelled with the detector and the locator."""

from pathlib import Path

import numpy as np

from tracker.alignment.aligner import Aligner
from tracker.errors import TrackerError
from tracker.geometry.window import grey
from tracker.training.faces import LabelledFace, labelled_face
from tracker.video.pictures import pictures_in, read_picture


def load_people(folders: list[Path], aligner: Aligner) -> list[list[LabelledFace]]:
    """For each person's folder, the face nearest the middle of each photo."""
    people = []
    for folder in folders:
        pictures = (grey(read_picture(path)) for path in pictures_in(folder))
        faces = [face for picture in pictures if (face := _middle_face(picture, aligner))]
        people += [faces] if faces else []
    if not people:
        raise TrackerError("found no face in the folders of people's photos")
    return people


def _middle_face(picture: np.ndarray, aligner: Aligner) -> LabelledFace | None:
    middle = np.array(picture.shape[::-1]) / 2
    found = aligner.models.detector.detect(picture)
    if not found:
        return None
    nearest = min(
        found,
        key=lambda detection: float(np.linalg.norm(detection.centre - middle)) / detection.size,
    )
    sighting = aligner.settle(picture, nearest.placement, 0.0)
    return sighting and labelled_face(picture, sighting.shape)
