"""The open data: all that an open pack is made from. Training opens nothing else unless it is told to."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.errors import TrackerError
from tracker.geometry.picture import grey
from tracker.video.pictures import pictures_in, read_picture

NEEDED = (
    "fair_face/train", "congress/450x550", "congress/metadata", "hands", "coco/index.csv",
    "head/ict_head.npz", "labellers/face_landmarker.task", "labellers/gaze-estimation-adas-0002.xml",
    "labellers/face-reidentification-retail-0095.xml", "mediapipe_to_68.json",
)  # fmt: skip
PUBLIC_DOMAIN = "GPO Member Guide"  # the Government Printing Office's portraits; the others are not
FACE_FREE = 0.2  # a scene's `face_score` under which it holds no face
# Where each set's faces lie: half a window's side, and its centre.
FAIRFACE_WINDOW, CONGRESS_WINDOW = (112.0, 116.0, 124.0), (145.0, 224.0, 300.0)


class Photo(NamedTuple):
    path: Path
    rough: np.ndarray  # a window on its face


@dataclass(frozen=True)
class OpenData:
    folder: Path

    def check(self) -> None:
        if missing := [name for name in NEEDED if not (self.folder / name).exists()]:
            raise TrackerError(f"{self.folder}: lacks {', '.join(missing)}; see docs/training.md")

    @property
    def head(self) -> Path:
        return self.folder / "head/ict_head.npz"

    @property
    def recogniser(self) -> Path:
        return self.folder / "labellers/face-reidentification-retail-0095.xml"

    def photos(self) -> list[Photo]:
        free = {
            path.stem
            for path in (self.folder / "congress/metadata").iterdir()
            if PUBLIC_DOMAIN in path.read_text("utf-8")
        }
        portraits = [path for path in pictures_in(self.folder / "congress/450x550") if path.stem in free]
        return [
            Photo(path, np.array([[half, 0, x], [0, half, y]]))
            for paths, (half, x, y) in (
                (portraits, CONGRESS_WINDOW),
                (pictures_in(self.folder / "fair_face/train"), FAIRFACE_WINDOW),
            )
            for path in paths
        ]

    def scenery(self) -> list[np.ndarray]:
        """Grey scenes with no face in them."""
        with open(self.folder / "coco/index.csv", newline="", encoding="utf-8") as file:
            names = [row["file"] for row in csv.DictReader(file) if float(row["face_score"]) < FACE_FREE]
        return [grey(read_picture(self.folder / "coco" / name)) for name in names]

    def hands(self) -> list[Path]:
        return pictures_in(self.folder / "hands", "**/*")
