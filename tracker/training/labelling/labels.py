"""Model-labelling a photo's face from several views, with nothing of our own packs in it."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tracker.analysis.blendshapes import MEASURED, MIRRORED
from tracker.geometry.picture import grey
from tracker.geometry.shapes import POINTS, mirrored, transformed
from tracker.geometry.window import placement_around, to_window
from tracker.training.chunks import Arrays, columns, in_chunks
from tracker.training.data import bank
from tracker.training.data.bank import Bank
from tracker.training.labelling.client import LANDMARKER, Client, Extras, environment
from tracker.training.sources import OpenData, Photo
from tracker.video.pictures import read_picture

# Views of the upright face: its size, its turn in radians, and whether it is mirrored.
VIEWS = ((1.0, 0.0, False), (1.0, 0.0, True), (0.85, 0.12, True))
ROUGH_VIEW = 0.8  # a tight crop needs a border for its face to be found
CHUNK = 500  # photos
_FLIP = np.array([-1, 1, 1])


class Label(NamedTuple):
    """Points are in window units, and directions in the window's axes. NaN is unknown."""

    placement: np.ndarray  # of the window in the photo
    shape: np.ndarray = np.full((POINTS, 2), np.nan)
    scatter: np.ndarray = np.full(POINTS, np.nan)  # of the views round each point
    irises: np.ndarray = np.full((2, 2), np.nan)
    rotation: np.ndarray = np.full((3, 3), np.nan)
    blendshapes: np.ndarray = np.full(MEASURED, np.nan)
    gaze: np.ndarray = np.full(3, np.nan)


def open_bank(data: OpenData, checkpoints: Path) -> Bank:
    """A face for each open photo, in order."""
    photos, python = data.photos(), environment(checkpoints / "labeller", LANDMARKER)
    chunks = [np.s_[first : first + CHUNK] for first in range(0, len(photos), CHUNK)]
    labels = in_chunks(checkpoints / "labels", _labelled, [(python, data.folder, photos[c]) for c in chunks])
    jobs = [(photos[c], Label(*(column[c] for column in labels)), c.start) for c in chunks]
    return Bank(*in_chunks(checkpoints / "bank", _banked, jobs))


def _labelled(python: Path, data: Path, photos: list[Photo]) -> Arrays:
    with closing(Client(python, "labeller", data)) as labeller:
        labeller.start(still=True)
        return columns(label_of(labeller, read_picture(photo.path), photo.rough) for photo in photos)


def _banked(photos: list[Photo], labels: Label, first: int) -> Arrays:
    rows = enumerate(zip(photos, *labels, strict=True), first)
    return columns(banked(grey(read_picture(photo.path)), Label(*row), n) for n, (photo, *row) in rows)


def banked(photo: np.ndarray, label: Label, number: int) -> Bank:
    picture, doubts = (
        bank.upright(photo, label.placement, bank.SIDE),
        np.hypot(bank.USUAL_DOUBTS, label.scatter),
    )
    return Bank(
        picture, label.shape, doubts, *label[3:], np.array(bank.sharpness_of(picture)), np.array(number)
    )


def label_of(labeller: Client, photo: np.ndarray, rough: np.ndarray) -> Label:
    """Of the face in a rough window. One that any view misses keeps only that window."""
    if not (first := _seen(labeller, photo, rough, ROUGH_VIEW, 0.0, False)):
        return Label(rough)
    placement, views = placement_around(first[0]), []
    for view in VIEWS:
        if not (seen := _seen(labeller, photo, placement, *view)):
            return Label(placement)
        views.append(seen)
    shapes = np.array([first[0], *(shape for shape, _ in views)])
    final = placement_around(shapes.mean(0))
    shapes = np.array([to_window(shape, final) for shape in shapes])
    # Only the level views say how the head is turned, since they alone have the face in their middle.
    irises, rotation, blendshapes, gaze = (
        np.mean(both, 0) for both in zip(views[0][1], views[1][1], strict=True)
    )
    roll = np.eye(3)
    roll[:2, :2] = np.linalg.solve(final[:, :2], placement[:, :2])
    roll[:2, :2] /= np.hypot(*roll[:2, 0])
    left, _, right = np.linalg.svd(roll @ rotation)
    return Label(
        final, shapes.mean(0), np.sqrt(shapes.var(0, ddof=1).sum(1)), to_window(irises, final),
        left @ right, blendshapes, roll @ gaze / np.linalg.norm(gaze),
    )  # fmt: skip


def _seen(
    labeller: Client, photo: np.ndarray, placement: np.ndarray, size: float, turn: float, flip: bool
) -> tuple[np.ndarray, Extras] | None:
    """With points in the photo's pixels."""
    cos, sin = np.cos(turn) / size, np.sin(turn) / size
    placement = placement @ [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]
    square = bank.upright(photo, placement, bank.SIDE)
    shapes = labeller.step(cv2.flip(square, 1) if flip else square)[1]
    if not shapes:
        return None
    shape, (irises, rotation, blendshapes, gaze) = bank.from_pixels(shapes[0]), labeller.extras[0]
    if np.abs(shape.mean(0)).max() > 0.6:  # someone beside them
        return None
    irises = bank.from_pixels(irises)
    if flip:
        shape, irises, gaze = mirrored(shape), irises[::-1] * _FLIP[:2], gaze * _FLIP
        rotation, blendshapes = rotation * _FLIP * _FLIP[:, None], blendshapes[MIRRORED[:MEASURED]]
    return transformed(shape, placement), Extras(transformed(irises, placement), rotation, blendshapes, gaze)
