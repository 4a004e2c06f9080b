"""A lab's tables: each video's events, and a row for every video and person of a study."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import atan2, hypot, log, sqrt
from pathlib import Path
from typing import Any

from tracker.analysis.events import KINDS
from tracker.output.lab.people import ANGLES, Observer
from tracker.output.sink import Sink
from tracker.output.summary import Summary
from tracker.output.table import as_text
from tracker.results import ACTION_UNITS, PRESENCE_UNITS

EVENT_COLUMNS = "face_id person kind start end peak confidence".split()
STUDY_COLUMNS = [
    *"video face_id person start end seconds_seen seconds_usable mean_confidence".split(),
    *(f"{kind}_{measure}" for kind in KINDS for measure in ("count", "per_minute", "seconds")),
    *(f"{unit}_mean" for unit in ACTION_UNITS),
    "results",
    "problem",
    "still",
    *(f"{unit}_present" for unit in PRESENCE_UNITS),
    *(f"{angle}_{measure}" for angle in ANGLES for measure in ("mean", "sd")),
]
_SIGNED = re.compile(r"[-+]\d+([.,]\d+)?")  # a sheet's number, which no spreadsheet runs
NOBODY: dict[str, Any] = {"seconds_seen": 0, "seconds_usable": 0}


@dataclass(frozen=True)
class StudyVideo:
    """One recording of a study, as its record has it. Paths are from the study's folder."""

    name: str
    path: Path  # where the recording itself is
    summary: Summary  # of no frames, with its error, if the video could not be tracked
    totals: dict[str, Any] | None = None  # `Observer.totals`
    csv: Path | None = None
    report: Path | None = None

    def rows(self) -> list[dict[str, Any]]:
        """A row a person, or one with nobody, so that no recording drops out of the study unnoticed."""
        about = {
            "video": self.name,
            "results": self.csv and self.csv.as_posix(),
            "problem": self.summary.error,
        }
        if self.totals is None:
            return [about]
        about |= {"start": self.totals["start"], "end": self.totals["end"]}
        return [about | row for row in person_rows(self.totals["people"]) or [NOBODY]]


class EventsCsv(Sink):
    def __init__(self, path: Path, seen: Observer) -> None:
        self._path, self._seen = path, seen

    def finish(self) -> None:
        rows = (
            {"face_id": person.face_id, "person": person.name, **event._asdict()}
            for person in self._seen.people
            for event in person.events
        )
        write_table(self._path, EVENT_COLUMNS, rows)


def write_study(path: Path, videos: Iterable[StudyVideo]) -> None:
    ordered = sorted(videos, key=lambda video: (video.name, str(video.csv)))
    write_table(path, STUDY_COLUMNS, (row for video in ordered for row in video.rows()))


def person_rows(people: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """From `Behaviour.totals`. The ids that bear one name are one row, under the first of them."""
    merged: dict[str | int, tuple[dict[str, Any], Counter[str]]] = {}
    for person in people:
        merged.setdefault(person["person"] or person["face_id"], (person, Counter()))[1].update(
            person["sums"]
        )
    return [
        {"face_id": first["face_id"], "person": first["person"], **dict(measures(sums))}
        for first, sums in merged.values()
    ]


def measures(sums: Mapping[str, float]) -> Iterator[tuple[str, float]]:
    """What could never be seen is left out, since a count of 0 would say that it did not happen."""
    yield from (("seconds_seen", sums["seen"]), ("seconds_usable", sums["usable"]))
    if sums["seen"]:
        yield "mean_confidence", sums["confidence"] / sums["seen"]
        yield "still", int(sums["still"] == sums["seen"])
    for kind in KINDS:
        if watched := sums[f"{kind}_watched"]:
            count = round(sums[f"{kind}_count"])
            yield from ((f"{kind}_count", count), (f"{kind}_per_minute", 60 * count / watched))
            yield f"{kind}_seconds", sums[kind]
    for unit in ACTION_UNITS:
        if watched := sums[f"{unit}_watched"]:
            yield f"{unit}_mean", sums[unit] / watched
    for unit in PRESENCE_UNITS:
        if watched := sums[f"{unit}_present_watched"]:
            yield f"{unit}_present", sums[f"{unit}_present"] / watched
    for angle in ANGLES:  # on the circle, which for small spreads gives the usual mean and deviation
        if watched := sums[f"{angle}_watched"]:
            sin, cos = sums[f"{angle}_sin"] / watched, sums[f"{angle}_cos"] / watched
            yield f"{angle}_mean", atan2(sin, cos)
            yield f"{angle}_sd", sqrt(abs(2 * log(hypot(sin, cos) + 1e-300)))


def write_table(path: Path, columns: Sequence[str], rows: Iterable[dict[str, Any]]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, str):
        return value if _SIGNED.fullmatch(value) else as_text(value)
    return round(value, 3) + 0.0 if isinstance(value, float) else value
