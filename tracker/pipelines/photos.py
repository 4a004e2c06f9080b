"""Joint alignment of one person's photos: fit all, then rescue the bad from the good."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from tracker.alignment.aligner import Fit
from tracker.alignment.locator import Prediction
from tracker.alignment.models import load_models
from tracker.cores import core_count
from tracker.errors import TrackerError
from tracker.geometry.picture import grey
from tracker.geometry.shapes import PARTS
from tracker.geometry.window import side_of
from tracker.results import AlignedPhoto
from tracker.tracking.acquisition import acquire
from tracker.tracking.fitter import PersonFitter
from tracker.tracking.good_set import GoodSet, key_of
from tracker.tuning import Tuning
from tracker.video.pictures import read_picture

WORKING_SIDE = 2048  # pixels; larger photos are averaged down, which also takes out their noise
MOST_FACES = 8  # considered in one photo
MOST_THREADS = 4  # each holds a whole photo


@dataclass
class _Candidate:
    fit: Fit
    prediction: Prediction
    embedding: np.ndarray
    scale: float
    rescued: bool = False


def align_photos(
    photos: Iterable[str | Path], *, models: str | Path | None = None, tuning: Tuning | None = None
) -> list[AlignedPhoto]:
    """Landmarks for each photo of one person. Where a photo has several faces, the one most like the rest."""
    fitter = PersonFitter(load_models(models), tuning or Tuning())
    paths, threads = map(Path, photos), min(core_count(), MOST_THREADS)
    tried: list[tuple[AlignedPhoto, list[_Candidate]]] = []
    with ThreadPoolExecutor(threads) as pool:
        while few := list(islice(paths, 8 * threads)):  # so that a progress bar round `photos` keeps pace
            tried += pool.map(partial(_tried, fitter), few)
    results = [photo for photo, _ in tried]
    found = {index: faces for index, (_, faces) in enumerate(tried) if faces}
    everyone = sum(face.embedding for faces in found.values() for face in faces)
    chosen = {}
    for index, faces in found.items():
        others = everyone - sum(face.embedding for face in faces)
        chosen[index] = faces[np.argmax([face.embedding @ others for face in faces]) if len(found) > 1 else 0]
    _rescue_jointly(list(chosen.values()), fitter)
    for index, face in chosen.items():
        parts = dict(zip(PARTS, face.fit.scores[1:].tolist(), strict=True))
        landmarks = (face.fit.shape + 0.5) / face.scale - 0.5
        results[index] = AlignedPhoto(
            results[index].path, landmarks, face.fit.confidence, parts, face.rescued
        )
    return results


def _tried(fitter: PersonFitter, path: Path) -> tuple[AlignedPhoto, list[_Candidate]]:
    try:
        return AlignedPhoto(path), _faces_in(path, fitter)
    except TrackerError as error:
        return AlignedPhoto(path, error=str(error).removeprefix(f"{path}: ")), []


def _faces_in(path: Path, fitter: PersonFitter) -> list[_Candidate]:
    """Largest first."""
    picture = grey(read_picture(path))
    scale = 1 / -(-max(picture.shape) // WORKING_SIDE)
    if scale < 1 and min(picture.shape) * scale >= 1:
        picture = cv2.resize(picture, None, None, scale, scale, cv2.INTER_AREA)
    faces = []
    for detection in fitter.models.detector.detect(picture)[:MOST_FACES]:
        if face := acquire(fitter, picture, detection.placement, detection.score, thorough=True):
            fit = face.fit._replace(bases=np.empty(0))  # they would add up
            faces.append(_Candidate(fit, fit.prediction, face.embedding, scale))
    if not faces:
        raise TrackerError("no face found")
    return sorted(faces, key=lambda face: -side_of(face.prediction.placement))


def _rescue_jointly(faces: list[_Candidate], fitter: PersonFitter) -> None:
    good = GoodSet(fitter.tuning)
    firsts = {id(face): face.fit for face in faces}
    quick = {
        id(face): fitter.models.frame_net.read(face.prediction.window, face.prediction.placement)
        for face in faces
    }
    while passing := [face for face in faces if fitter.is_good(face.fit)]:
        faces = [face for face in faces if not fitter.is_good(face.fit)]
        for face in passing:
            good.add(fitter.entry(firsts[id(face)], face.fit.points, quick[id(face)], face.prediction))
        for face in faces:
            near = good.neighbours(key_of(quick[id(face)].located, face.prediction.window))
            assert near is not None
            fit = fitter.rescue_still(firsts[id(face)], near)
            if fitter.is_better(fit, face.fit.confidence):
                face.fit, face.rescued = fit, True
