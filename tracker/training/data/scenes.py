"""What the detector learns from: faces set into scenery, and any pictures whose faces have boxes."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tracker.alignment.detector import LARGEST, SMALLEST, STRIDE, UNIT_SIZE, Detector
from tracker.errors import TrackerError
from tracker.geometry.picture import grey
from tracker.geometry.shapes import eye_centres, transformed
from tracker.geometry.window import MARGIN
from tracker.training.data import bank
from tracker.training.data.samples import SIDE, Sample, any_scenery, as_bytes
from tracker.video.pictures import read_picture

CROP = 128  # pixels
LOOKALIKE_SCORE = 0.1  # from which a detection in scenery is worth teaching the landmark networks
_CELLS = np.stack(np.meshgrid(*[(np.arange(CROP // STRIDE) + 0.5) * STRIDE - 0.5] * 2), -1)
_ACROSS = bank.from_pixels(np.arange(SIDE), SIDE).astype(np.float32)


class Crop(NamedTuple):
    picture: np.ndarray  # (CROP, CROP) uint8
    target: np.ndarray  # (rows, columns, 9): the 8 outputs and a weight
    is_large: np.ndarray  # whether it is free of small faces


@dataclass(frozen=True)
class Scene:
    picture: np.ndarray
    points: np.ndarray  # (faces, 3, 2): centre, right eye, left eye; unknown eyes are NaN
    sizes: np.ndarray  # negative for a face that is neither to be found nor counted as background


def load_scenes(folder: Path) -> list[Scene]:
    """Pictures with a boxes.csv of image, x, y, width, height and, optionally, invalid."""
    boxes = defaultdict(list)
    try:
        with open(folder / "boxes.csv", newline="", encoding="utf-8-sig") as file:
            for row in csv.DictReader(file):
                x, y, width, height = (float(row[key]) for key in ("x", "y", "width", "height"))
                # These boxes take in the forehead; ours stop at the brows.
                size = max(width, 0.8 * height) * (-1 if row.get("invalid") == "1" else 1)
                boxes[row["image"]].append((x + width / 2, y + 0.6 * height, size))
    except (KeyError, ValueError, TypeError) as error:
        raise TrackerError(f"{folder / 'boxes.csv'}: bad column or value: {error}") from None
    scenes = []
    for name, rows in boxes.items():
        table, points = np.array(rows), np.full((len(rows), 3, 2), np.nan)
        points[:, 0] = table[:, :2]
        scenes.append(Scene(grey(read_picture(folder / name)), points, table[:, 2]))
    return scenes


def lookalikes(scenery: list[np.ndarray], detector: Detector) -> np.ndarray:
    """Stored pictures of what the detector half takes for a face."""
    found = [
        bank.upright(picture, seen.placement, SIDE // 2)
        for picture in scenery
        for seen in detector.detect(picture, least=LOOKALIKE_SCORE)
    ]
    return np.array(found, np.uint8).reshape(-1, SIDE // 2, SIDE // 2)


def crops_of(
    faces: Sample, boxed: list[Scene], scenery: list[np.ndarray], count: int, rng: np.random.Generator
) -> Iterator[Crop]:
    places = [(scene, i) for scene in boxed for i in np.flatnonzero(scene.sizes > 11)]
    shares = np.cumsum([min(scene.sizes[i], 50) / len(scene.sizes) ** 0.3 for scene, i in places])
    for _ in range(count):
        if places and rng.random() < 0.5:
            whole, face = places[np.searchsorted(shares, rng.random() * shares[-1])]
            scene = _cut_from(whole, face, rng)
        else:
            scene = _composed(faces, scenery, rng)
        picture, points = scene.picture, scene.points
        if rng.random() < 0.5:
            picture, points = cv2.flip(picture, 1), points[:, [0, 2, 1]] * (-1, 1) + (CROP - 1, 0)
        yield Crop(picture, _target(points, scene.sizes), np.array(scene.sizes.min(initial=99) > 50))


def _any_size(rng: np.random.Generator) -> float:
    return SMALLEST * (LARGEST / SMALLEST) ** rng.random()


def _moved(
    picture: np.ndarray, centre: np.ndarray, scale: float, angle: float, to: np.ndarray, border: int
) -> tuple[np.ndarray, np.ndarray]:
    """A crop with the picture's `centre` at `to`, and the matrix that takes the picture's pixels there."""
    warp = matrix = cv2.getRotationMatrix2D(centre.tolist(), np.degrees(angle), scale)
    matrix[:, 2] += to - centre
    if scale < 0.6:
        picture = cv2.resize(picture, None, None, 0.5, 0.5, cv2.INTER_AREA)
        warp = matrix @ np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]])
    return cv2.warpAffine(picture, warp, (CROP, CROP), None, cv2.INTER_LINEAR, border), matrix


def _cut_from(scene: Scene, face: int, rng: np.random.Generator) -> Scene:
    centre, scale = scene.points[face, 0], min(_any_size(rng) / scene.sizes[face], 2.2)
    if rng.random() < 0.4:
        centre, scale = rng.random(2) * scene.picture.shape[::-1], 2 ** rng.uniform(-1.5, 1.2)
    place = CROP * rng.uniform(0.2, 0.8, 2)
    crop, matrix = _moved(scene.picture, centre, scale, rng.normal(0, 0.15), place, cv2.BORDER_REPLICATE)
    return Scene(crop, transformed(scene.points, matrix), scene.sizes * scale)


def _composed(faces: Sample, scenery: list[np.ndarray], rng: np.random.Generator) -> Scene:
    """Ovals of faces on scenery, and ovals of other things, so that the oval itself tells nothing."""
    canvas, points, sizes = any_scenery(scenery, (CROP, CROP), rng), list[np.ndarray](), list[float]()
    size, middle = _any_size(rng) * (3 if rng.random() < 0.07 else 1), np.full(2, (SIDE - 1) / 2)
    for kind in np.sort(rng.random(rng.integers(0, 2 + int(150 / size)))):
        row, place = rng.integers(len(faces.picture)), CROP * rng.uniform(0.1, 0.9, 2)
        own, picture, angle = size * rng.uniform(0.8, 1.2), faces.picture[row], rng.normal(0, 0.3)
        if kind < 0.2:
            picture = as_bytes(any_scenery(scenery, (SIDE, SIDE), rng))
        elif kind < 0.26:  # only an upright face is to be found
            angle += np.pi
        elif any(np.linalg.norm(place - other[0]) < 1.4 * size for other in points):
            continue
        wide, high = rng.uniform((0.8, 0.95), (1.45, 1.5))
        inside = (1 - np.hypot(_ACROSS / wide, _ACROSS[:, None] / high)) / rng.uniform(0.03, 0.2) + 0.5
        layers = np.dstack([picture * rng.uniform(0.6, 1.1), inside.clip(0, 1)]).astype(np.float32)
        scale = own * MARGIN * bank.VIEW / SIDE
        moved, matrix = _moved(layers, middle, scale, angle, place, cv2.BORDER_CONSTANT)
        canvas += moved[..., 1] * (moved[..., 0] - canvas)
        if kind >= 0.26:
            points.append(
                transformed(np.vstack([middle, bank.to_pixels(eye_centres(faces.shape[row]), SIDE)]), matrix)
            )
            sizes.append(own)
    return Scene(as_bytes(canvas), np.reshape(points, (-1, 3, 2)), np.array(sizes))


def _target(points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    target = np.full((*_CELLS.shape[:2], 9), np.nan, np.float32)
    target[..., 0], target[..., 8] = 0, 1
    inside = (np.abs(points[:, 0] - CROP / 2) < CROP / 2 + np.abs(sizes)[:, None] / 2).all(1)
    points, sizes = points[inside], sizes[inside]
    distance = np.linalg.norm(_CELLS[:, :, None] - points[:, 0], axis=-1)
    target[(distance < np.maximum(0.35 * np.abs(sizes), 8)).any(-1), 8] = 0
    for i in np.flatnonzero((sizes > 0.9 * SMALLEST) & (sizes <= LARGEST)):
        near = distance[..., i] < max(0.17 * sizes[i], 5.7)
        offsets = (points[i] - _CELLS[near][:, None]) / sizes[i]
        target[near, :2], target[near, 8] = (1, np.log(sizes[i] / UNIT_SIZE)), 1
        target[near, 2:8] = offsets.reshape(-1, 6)
    return target
