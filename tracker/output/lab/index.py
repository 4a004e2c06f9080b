"""A study's front page, with the recordings that most need a look first."""

import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from tracker.output.lab.page import Html, table, tag, write_page
from tracker.output.lab.people import USABLE
from tracker.output.lab.study import StudyVideo
from tracker.output.summary import Summary

MOST_NAMES = 6  # in a cell


def write_index(path: Path, videos: Iterable[StudyVideo]) -> None:
    worst_first = sorted(videos, key=lambda video: (not video.summary.error, _usable(video), video.name))
    about = (
        "Damaged recordings come first, then those with the least usable time: the share in which the"
        f" best-seen person's confidence is {USABLE} or more. The numbers are in study.csv."
    )
    header = ["recording", "usable", *Summary().cells(), "named"]
    write_page(path, "Recordings, worst first", [tag("p", about), table(header, map(_cells, worst_first))])


def _usable(video: StudyVideo) -> float:
    rows = video.rows()
    length = rows[0].get("end", 0) - rows[0].get("start", 0)
    return max(row["seconds_usable"] for row in rows) / length if length else 0.0


def _cells(video: StudyVideo) -> list[object]:
    name: Html = tag("span", video.name)
    if video.report:
        name = tag("a", video.name, href="./" + quote(os.fsencode(video.report.as_posix())))
    if video.summary.error:
        name = tag("div", name, tag("div", video.summary.error, class_="problem"))
    names = [row["person"] for row in video.rows() if row.get("person")]
    named = ", ".join(names[:MOST_NAMES] + ["…"] * (len(names) > MOST_NAMES))
    return [name, f"{_usable(video):.0%}", *video.summary.cells().values(), named]
