"""A photo set's results on disk: a .pts for each photo, and a table of scores."""

import csv
import os
from pathlib import Path

from tracker.errors import TrackerError
from tracker.geometry.pts import write_pts
from tracker.geometry.shapes import PARTS
from tracker.output.files import FOLDER_RECORD
from tracker.output.folder import Folder
from tracker.output.table import FORMULA_STARTS
from tracker.results import AlignedPhoto
from tracker.video.source import Source

TABLE = "scores.csv"
_COLUMNS = ["photo", "pts", "confidence", "rescued", *(f"confidence_{part}" for part in PARTS), "error"]


def pts_names(photos: list[Path], folder: Path) -> list[Path]:
    """Where each photo's points should go. Refuses a folder that holds someone's labels for them."""
    paths = [Path(os.path.abspath(photo)) for photo in photos]
    root = os.path.commonpath([path.parent for path in paths])
    names, taken, ours = [], set(), (folder / FOLDER_RECORD).exists() or (folder / TABLE).exists()
    for path in paths:
        name = folder / path.relative_to(root).with_suffix(".pts")
        if str(name).casefold() in taken:
            name = name.with_name(path.name + ".pts")
        if not ours and name.exists() and name.stat().st_size:
            raise TrackerError(f"{name} exists and may be someone's labels; choose another folder")
        taken.add(str(name).casefold())
        names.append(name)
    return names


def write_alignment(photos: list[AlignedPhoto], names: list[Path], place: Path) -> tuple[Path, list[str]]:
    """Returns the table's path, and which names were passed over."""
    rows, sources = [], []
    with Folder(place) as folder:
        for photo, name in zip(photos, names, strict=True):
            if photo.landmarks is None:
                rows.append([as_text(str(photo.path)), "", 0, 0, *[""] * len(PARTS), photo.error])
                continue
            sources.append(Source.of(photo.path).content)
            with folder.writing(name, sources[-1:]) as draft:
                write_pts(draft, photo.landmarks)
            score, *parts = (f"{value:.4f}" for value in (photo.confidence, *photo.part_confidence.values()))
            pts = as_text(folder.name_of(folder.written[name]))
            rows.append([as_text(str(photo.path)), pts, score, int(photo.rescued), *parts, ""])
        with (
            folder.writing(place / TABLE, sources) as draft,
            draft.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
        ):
            csv.writer(file).writerows([_COLUMNS, *rows])
    return folder.written[place / TABLE], folder.notes


def as_text(name: str) -> str:
    """The same path, spelt so that a spreadsheet does not take it for a formula."""
    return "./" + name if name.startswith(FORMULA_STARTS) else name
