"""Reading a sheet of trials, as people type it and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from charset_normalizer import from_bytes

from tracker.errors import TrackerError
from tracker.output.lab.study import STUDY_COLUMNS

NEEDED = ("video", "start", "end")
MOST_BYTES = 50_000_000  # about a million trials
_WORKBOOKS = (".xlsx", ".xls", ".xlsm", ".ods", ".numbers")
_TIME = re.compile(
    r"(?:(?:(\d+):)?(\d+):(?=[0-5]\d(?!\d)))?((?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d\d?)?)(?:\s*(?:s|secs?))?",
    re.I,
)
_GROUPED = re.compile(
    r"\d{1,3}([,.'\s])\d{3}(?!\1)[.,]\d+|\d{1,3}(['\s])\d{3}"
)  # 1,200.5 can mean only one thing
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


class Trial(NamedTuple):
    line: int
    video: str  # as typed
    start: float  # seconds
    end: float
    cells: dict[str, str]  # every column's, as typed


@dataclass(frozen=True)
class Sheet:
    path: Path
    columns: list[str]
    trials: list[Trial]

    def refusal(self, line: int, why: str) -> TrackerError:
        return TrackerError(f"{self.path}, line {line}: {why}")


def read_sheet(path: Path) -> Sheet:
    if path.suffix.lower() in _WORKBOOKS:
        raise TrackerError(f"{path}: save this sheet as CSV")
    if path.stat().st_size > MOST_BYTES:
        raise TrackerError(f"{path}: a sheet of trials may have {MOST_BYTES // 10**6} MB at most")
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    try:
        separator, header, lines = _table(str(text or ""), path)
    except csv.Error as error:
        raise TrackerError(f"{path}: not a CSV file: {error}") from None
    sheet, rows = Sheet(path, [name for name in header[1] if name], []), []
    if twice := [name for name in sheet.columns if sheet.columns.count(name) > 1]:
        raise sheet.refusal(header[0], f"two columns are named {twice[0]!r}")
    for line, cells in lines:
        names = header[1] + [""] * len(cells)
        if stray := [cell for name, cell in zip(names, cells, strict=False) if cell and not name]:
            raise sheet.refusal(line, f"{stray[0]!r} is under no column's name")
        row = dict.fromkeys(sheet.columns, "") | dict(zip(names, cells, strict=False))
        if _names(cells) != header[1][: len(cells)]:  # pasted sheets repeat their header
            rows.append((line, {name: row[name] for name in sheet.columns}))
    commas = separator != "," and any("," in row["start"] + row["end"] for _, row in rows)
    for line, row in rows:
        start, end = (_seconds(sheet, line, name, row[name], "," if commas else ".") for name in NEEDED[1:])
        if end <= start:
            raise sheet.refusal(
                line, f"the trial ends at {row['end']}, which is not after its start, {row['start']}"
            )
        sheet.trials.append(Trial(line, row["video"], start, end, row))
    if not sheet.trials:
        raise TrackerError(f"{path}: no trials under the header")
    return sheet


def _table(text: str, path: Path) -> tuple[str, tuple[int, list[str]], list[tuple[int, list[str]]]]:
    """The separator, the header and the rows under it. The header is the first line with the needed names."""
    for separator in ",;\t|":
        lines = _lines(text, separator)
        for line, cells in lines:
            if set(NEEDED) <= set(names := _names(cells)):
                return separator, (line, names), list(lines)
    raise TrackerError(f"{path}: no line names the columns video, start and end")


def _lines(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if any(cells := [cell.strip() for cell in cells]):
            yield reader.line_num, cells


def _names(cells: list[str]) -> list[str]:
    """A column that has the name of one of the study's own is set apart from it."""

    def name(cell: str) -> str:
        plain = re.sub(r"\s*[(\[](s|secs?|seconds)[)\]]$", "", cell.casefold())
        return plain if plain in NEEDED else "sheet_" * (cell in (*STUDY_COLUMNS, "bin")) + cell

    return [name(cell) for cell in cells]


def _seconds(sheet: Sheet, line: int, column: str, text: str, decimal: str) -> float:
    plain = text.replace(group[1] or group[2], "") if (group := _GROUPED.fullmatch(text)) else text
    if not (match := _TIME.fullmatch(plain)):
        what = f"{text!r} is not a time such as 75.5 or 1:15.5" if text else "is empty"
        raise sheet.refusal(line, f"{column} {what}")
    if (grouped := _THOUSANDS.fullmatch(text)) and grouped[1] != decimal:
        raise sheet.refusal(line, f"{column} {text!r} may be thousands or decimals; write it as m:ss.s")
    return 3600 * float(match[1] or 0) + 60 * float(match[2] or 0) + float(match[3].replace(",", "."))
