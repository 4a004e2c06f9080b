"""Joint alignment of one person's photos: fit all, then rescue the bad from the good."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from tracker.alignment.aligner import Fit
from tracker.alignment.identity import embedding
from tracker.alignment.locator import Sighting
from tracker.alignment.models import load_models
from tracker.errors import TrackerError
from tracker.geometry.picture import grey
from tracker.geometry.shapes import PARTS
from tracker.geometry.window import side_of
from tracker.tracking.face import AlignedPhoto
from tracker.tracking.fitter import PersonFitter
from tracker.tracking.good_set import GoodSet, key_of
from tracker.tuning import Tuning
from tracker.video.pictures import read_picture

WORKING_SIDE = 2048  # pixels; larger photos are averaged down, which also takes out their noise
MOST_FACES = 8  # considered in one photo


@dataclass
class _Candidate:
    fit: Fit
    single: Sighting
    look: np.ndarray
    scale: float
    rescued: bool = False


def align_photos(
    photos: Iterable[str | Path], *, models: str | Path | None = None, tuning: Tuning | None = None
) -> list[AlignedPhoto]:
    """Landmarks for each photo of one person. Where a photo has several faces, the one most like the rest."""
    fitter = PersonFitter(load_models(models), tuning or Tuning())
    results, found = [], {}
    for index, path in enumerate(map(Path, photos)):
        try:
            found[index] = _faces_in(path, fitter)
            results.append(AlignedPhoto(path))
        except TrackerError as error:
            results.append(AlignedPhoto(path, error=str(error).removeprefix(f"{path}: ")))
    everyone = sum(face.look for faces in found.values() for face in faces)
    chosen = {}
    for index, faces in found.items():
        others = everyone - sum(face.look for face in faces)
        chosen[index] = faces[np.argmax([face.look @ others for face in faces]) if len(found) > 1 else 0]
    _rescue_jointly(list(chosen.values()), fitter)
    for index, face in chosen.items():
        parts = dict(zip(PARTS, face.fit.scores[1:].tolist(), strict=True))
        landmarks = (face.fit.shape + 0.5) / face.scale - 0.5
        results[index] = AlignedPhoto(
            results[index].path, landmarks, face.fit.confidence, parts, face.rescued
        )
    return results


def _faces_in(path: Path, fitter: PersonFitter) -> list[_Candidate]:
    """Largest first."""
    picture = grey(read_picture(path))
    scale = 1 / -(-max(picture.shape) // WORKING_SIDE)
    if scale < 1 and min(picture.shape) * scale >= 1:
        picture = cv2.resize(picture, None, None, scale, scale, cv2.INTER_AREA)
    faces = []
    for detection in fitter.models.detector.detect(picture)[:MOST_FACES]:
        if single := fitter.confirm(picture, detection.placement, detection.score, thorough=True):
            fit = replace(fitter.first_fit(picture, single), bases=np.empty(0))  # they would add up
            faces.append(
                _Candidate(fit, single, embedding(fitter.models.identity, picture, single.placement), scale)
            )
    if not faces:
        raise TrackerError("no face found")
    return sorted(faces, key=lambda face: -side_of(face.single.placement))


def _rescue_jointly(faces: list[_Candidate], fitter: PersonFitter) -> None:
    good = GoodSet(fitter.tuning)
    firsts = {id(face): face.fit for face in faces}
    quick = {
        id(face): fitter.models.follower.read(face.single.window, face.single.placement) for face in faces
    }
    while passing := [face for face in faces if fitter.is_good(face.fit)]:
        faces = [face for face in faces if not fitter.is_good(face.fit)]
        for face in passing:
            good.add(fitter.entry(firsts[id(face)], face.fit.points, quick[id(face)], face.single))
        for face in faces:
            near = good.neighbours(key_of(quick[id(face)].located, face.single.window))
            assert near is not None
            fit = fitter.rescue_still(firsts[id(face)], near)
            if fitter.is_better(fit, face.fit.confidence):
                face.fit, face.rescued = fit, True
