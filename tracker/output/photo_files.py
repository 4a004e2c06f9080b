"""A photo set's results on disk: a .pts for each photo, and a table of scores."""

import csv
import os
from pathlib import Path

from tracker.errors import TrackerError
from tracker.geometry.pts import write_pts
from tracker.geometry.shapes import PARTS
from tracker.output.files import whole_or_absent
from tracker.results import AlignedPhoto

TABLE = "scores.csv"
_COLUMNS = ["photo", "pts", "confidence", "rescued", *(f"confidence_{part}" for part in PARTS), "error"]


def pts_names(photos: list[Path], folder: Path) -> list[Path]:
    """Where each photo's points go. Refuses to replace files that no earlier run listed as its own."""
    paths = [Path(os.path.abspath(photo)) for photo in photos]
    root = os.path.commonpath([path.parent for path in paths])
    names, taken, ours = [], set(), set()
    if (folder / TABLE).exists():
        with open(folder / TABLE, newline="", encoding="utf-8", errors="replace") as file:
            table = csv.DictReader(file)
            if table.fieldnames != _COLUMNS:
                raise TrackerError(f"{folder / TABLE} is another program's file; choose another folder")
            ours = {row["pts"] for row in table}
    for path in paths:
        name = path.relative_to(root).with_suffix(".pts")
        if str(name).casefold() in taken:
            name = name.with_name(path.name + ".pts")
        if (folder / name).exists() and _as_text(name.as_posix()) not in ours:
            raise TrackerError(f"{folder / name} exists and may be someone's labels; choose another folder")
        taken.add(str(name).casefold())
        names.append(name)
    return names


def write_alignment(photos: list[AlignedPhoto], names: list[Path], folder: Path) -> None:
    with (
        whole_or_absent(folder / TABLE) as partial,
        open(partial, "w", newline="", encoding="utf-8", errors="replace") as file,
    ):
        table = csv.writer(file)
        table.writerow(_COLUMNS)
        for photo, name in zip(photos, names, strict=True):
            if photo.landmarks is None:
                (folder / name).unlink(missing_ok=True)
                table.writerow([_as_text(str(photo.path)), "", 0, 0, *[""] * len(PARTS), photo.error])
                continue
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_pts(folder / name, photo.landmarks)
            score, *parts = (f"{value:.4f}" for value in (photo.confidence, *photo.part_confidence.values()))
            table.writerow(
                [_as_text(str(photo.path)), _as_text(name.as_posix()), score, int(photo.rescued), *parts, ""]
            )


def _as_text(name: str) -> str:
    """The same path, spelt so that a spreadsheet does not take it for a formula."""
    return "./" + name if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name
