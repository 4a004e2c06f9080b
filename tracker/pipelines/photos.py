"""Photos of one person: joint alignment, and enrolment under a name."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path

import cv2
import numpy as np

from tracker.alignment.aligner import Fit
from tracker.alignment.evaluator import cap_by_visibility
from tracker.alignment.locator import Prediction
from tracker.alignment.models import Models, load_models
from tracker.analysis.joint import corrections
from tracker.cores import core_count
from tracker.errors import TrackerError
from tracker.geometry.limits import check_frame
from tracker.geometry.picture import grey
from tracker.geometry.shapes import PARTS
from tracker.geometry.window import side_of, to_picture
from tracker.output.calibration_file import SUFFIX, read_calibration
from tracker.results import AlignedPhoto
from tracker.tracking.fitter import PersonFitter
from tracker.tracking.good_set import GoodSet, key_of
from tracker.tracking.identity import VECTOR, sample_of
from tracker.tracking.people import Enrolment
from tracker.tracking.tracker import FaceTracker
from tracker.tuning import Tuning
from tracker.video.pictures import pictures_in, read_picture

WORKING_SIDE = 2048  # pixels; larger photos are averaged down, which also takes out their noise
MOST_FACES = 8  # considered in one photo
MOST_THREADS = 4  # each holds a whole photo
MOST_ENROLLED, LONGEST_NAME = 200, 100  # photos of one person; characters
BYSTANDER = 0.6  # of the largest face's size, under which another face is plainly not the photo's subject
Photo = str | PathLike[str] | np.ndarray


@dataclass
class _Candidate:
    fit: Fit
    quick: Prediction  # the frame network's
    sample: np.ndarray  # of identity
    scale: float
    rescued: bool = False

    @property
    def embedding(self) -> np.ndarray:
        return self.sample[0, VECTOR]


def enrol(
    people: Mapping[str, Photo | Iterable[Photo]], *, models: str | Path | None = None
) -> dict[str, Enrolment]:
    """What a tracker needs to name these people. Each has a photo, a folder, a calibration, or a list.

    A photo is a path, or a picture as `update` takes it. The result is only in memory.
    """
    enrolled = {}
    for name, given in people.items():
        if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= LONGEST_NAME):
            raise TrackerError(
                f"a person's name must be one line of up to {LONGEST_NAME} characters, not {name!r}"
            )
        photos: list[Path | np.ndarray] = []
        for one in (
            given if isinstance(given, Iterable) and not isinstance(given, str | np.ndarray) else [given]
        ):
            if isinstance(one, str | PathLike):
                photos += pictures_in(Path(one)) if Path(one).is_dir() else [Path(one)]
            else:
                check_frame(one)
                photos.append(one)
        if not 0 < len(photos) <= MOST_ENROLLED:
            raise TrackerError(f"{name}: a person needs 1 to {MOST_ENROLLED} photos, not {len(photos)}")
        enrolled[name] = _enrolment(name, photos, load_models(models))
    return enrolled


def _enrolment(name: str, given: list[Path | np.ndarray], models: Models) -> Enrolment:
    samples, calibration = [], None
    for one in given:
        if not (isinstance(one, Path) and one.suffix.lower() == SUFFIX):
            samples.append(_subject(name, one, models).sample)
        elif calibration:
            raise TrackerError(f"{name}: a person can have only one calibration")
        else:
            calibration = read_calibration(one)
            samples += [sample_of(models, vector) for vector in calibration.embeddings]
    return Enrolment(np.vstack(samples), calibration)


def _subject(name: str, photo: Path | np.ndarray, models: Models) -> _Candidate:
    faces = _faces_in(read_picture(photo) if isinstance(photo, Path) else photo, models, Tuning())
    sizes, label = (
        [side_of(face.fit.prediction.placement) for face in faces],
        photo if isinstance(photo, Path) else name,
    )
    if not faces:
        raise TrackerError(f"{label}: no face found")
    if len(faces) > 1 and sizes[1] > BYSTANDER * sizes[0]:
        raise TrackerError(f"{label}: the photo has several faces; crop it to {name}'s")
    return faces[0]


def align_photos(
    photos: Iterable[str | Path], *, models: str | Path | None = None, tuning: Tuning | None = None
) -> list[AlignedPhoto]:
    """Landmarks for each photo of one person. Where a photo has several faces, the one most like the rest."""
    fitter = FaceTracker(models=models, tuning=tuning, analyse=False).fitter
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
    _fit_one_head(list(chosen.values()), fitter.models)
    for index, face in chosen.items():
        cap_by_visibility(scores := face.fit.scores.copy(), face.fit.prediction.visibility)
        parts = dict(zip(PARTS, scores[1:].tolist(), strict=True))
        landmarks = (face.fit.shape + 0.5) / face.scale - 0.5
        results[index] = AlignedPhoto(
            results[index].path, landmarks, face.fit.confidence, parts, face.rescued
        )
    return results


def _tried(fitter: PersonFitter, path: Path) -> tuple[AlignedPhoto, list[_Candidate]]:
    try:
        faces = _faces_in(read_picture(path), fitter.models, fitter.tuning)
    except TrackerError as error:
        return AlignedPhoto(path, error=str(error).removeprefix(f"{path}: ")), []
    return AlignedPhoto(path, error="" if faces else "no face found"), faces


def _faces_in(photo: np.ndarray, models: Models, tuning: Tuning) -> list[_Candidate]:
    """Largest first. A photo is a tracker's first frame."""
    scale = 1 / -(-max(photo.shape) // WORKING_SIDE)
    if min(photo.shape[:2]) * scale < 1:
        return []
    tracker = FaceTracker(MOST_FACES, models=models, tuning=tuning, analyse=False)
    tracker.update(cv2.resize(grey(photo), None, None, scale, scale, cv2.INTER_AREA) if scale < 1 else photo)
    faces = [
        # The bases are dropped, as they would add up.
        _Candidate(
            track.step.fit._replace(bases=np.empty(0)),
            track.step.view.prediction,
            track.person.trusted,
            scale,
        )
        for track in tracker.tracks
    ]
    return sorted(faces, key=lambda face: -side_of(face.fit.prediction.placement))


def _fit_one_head(faces: list[_Candidate], models: Models) -> None:
    changes = corrections(models, [face.fit for face in faces]) if faces else []
    for face, change in zip(faces, changes, strict=True):
        if change is not None:
            points = face.fit.points + change.astype(np.float32)
            shape = to_picture(points, face.fit.prediction.placement)
            face.fit, face.rescued = face.fit._replace(points=points, shape=shape), True


def _rescue_jointly(faces: list[_Candidate], fitter: PersonFitter) -> None:
    good = GoodSet(fitter.tuning)
    firsts = {id(face): face.fit for face in faces}
    while passing := [face for face in faces if fitter.is_good(face.fit)]:
        faces = [face for face in faces if not fitter.is_good(face.fit)]
        for face in passing:
            good.add(fitter.entry(firsts[id(face)], face.fit.points, face.quick, face.fit.prediction))
        for face in faces:
            near = good.neighbours(key_of(face.quick.located, face.quick.window))
            assert near is not None
            fit = fitter.rescue_still(firsts[id(face)], near)
            if fitter.is_better(fit, face.fit.confidence):
                face.fit, face.rescued = fit, True
