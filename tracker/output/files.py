"""Writing files so that an unfinished one never looks finished."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from tracker.errors import TrackerError
from tracker.output.table import csv_header, csv_rows
from tracker.results import FrameResult

DISTRIBUTION = "lcaam-tracker"
FORMAT = 1  # of the CSV and the record beside it


def installed_version() -> str:
    return version(DISTRIBUTION)


def partial_path(path: Path) -> Path:
    return path.with_suffix(".partial" + path.suffix)


@contextmanager
def whole_or_absent(path: Path, partial: Path | None = None) -> Iterator[Path]:
    """A partial path to write to, which becomes `path` on success and is removed on failure."""
    partial = partial or partial_path(path)
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class CsvFile:
    """Rows reach the disk as they come, under the partial name until `finish`."""

    def __init__(self, path: Path) -> None:
        self.path, self.partial = path, partial_path(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file: BinaryIO = self.partial.open("wb", buffering=0)
        except OSError as error:
            raise TrackerError(f"{path}: cannot be written: {error.strerror}") from None
        self._whole = 0
        self._append(csv_header())

    def write(self, result: FrameResult) -> None:
        self._append(csv_rows(result))

    @property
    def has_rows(self) -> bool:
        return self._whole > len(csv_header())

    def close(self) -> None:
        if not self._file.closed:
            self._file.close()
            if not self.has_rows:
                self.partial.unlink()

    def finish(self) -> None:
        self._file.close()
        self.partial.replace(self.path)

    def finish_revised(self, results: Iterable[FrameResult], is_revised: Callable[[int], bool]) -> None:
        """Finish with some frames' rows replaced. The first rows stay until the new ones are whole."""
        self._file.close()
        scratch = partial_path(self.path.with_suffix(".revised.csv"))
        with whole_or_absent(self.path, scratch), self.partial.open("rb") as old, scratch.open("wb") as new:
            new.write(next(old))
            for result in results:
                rows = b"".join(islice(old, max(len(result.faces), 1)))
                new.write(csv_rows(result) if is_revised(result.frame) else rows)
        self.partial.unlink()

    def _append(self, rows: bytes) -> None:
        try:
            done = 0
            while done < len(rows):
                done += self._file.write(rows[done:])
        except OSError as error:
            self._file.truncate(self._whole)  # half a row would read as a wrong one
            self.close()
            kept = f"; the rows so far are in {self.partial}" if self.has_rows else ""
            raise TrackerError(f"{self.path}: {error.strerror}{kept}") from None
        self._whole += len(rows)


def write_csv(path: Path, results: Iterable[FrameResult]) -> None:
    with whole_or_absent(path) as partial, partial.open("wb") as file:
        file.write(csv_header())
        file.writelines(map(csv_rows, results))


def read_record(csv: Path) -> dict[str, Any] | None:
    """The record beside a CSV; None if there is none, or the file is someone else's."""
    try:
        record = json.loads(csv.with_suffix(".json").read_bytes())
    except (OSError, ValueError):
        return None
    return record if isinstance(record, dict) and record.get("program") == DISTRIBUTION else None


def write_record(csv: Path, **fields: object) -> None:
    record = {"program": DISTRIBUTION, "version": installed_version(), "format": FORMAT, **fields}
    with whole_or_absent(csv.with_suffix(".json")) as partial:
        partial.write_text(json.dumps(record, indent=2) + "\n")


def check_record_is_free(csv: Path) -> None:
    if csv.with_suffix(".json").exists() and read_record(csv) is None:
        raise TrackerError(
            f"{csv.with_suffix('.json')} is another program's file; choose another output name"
        )
