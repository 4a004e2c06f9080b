"""The sinks that write CSV rows: to a file as they come, to standard output, and for each person."""

import errno
import sys
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from tracker.errors import TrackerError
from tracker.output.sink import Sink
from tracker.results import FrameResult

PARTIAL_SUFFIX = ".partial.csv"
BLOCK = 1 << 20  # bytes written or compared at once
HELD_FRAMES = 256  # between writes to each person's file; a crowd would pass the limit on open files


class Layout(NamedTuple):
    header: bytes
    rows: Callable[[FrameResult], bytes]  # a line for each face, or one for a frame with none


class PartialCsv(Sink):
    """Rows reach the disk as they come, in a new file whose name says that it is unfinished."""

    def __init__(self, csv: Path, layout: Layout) -> None:
        self._csv, self._layout, self._whole = csv, layout, 0
        self._earlier: list[Path] = []
        for number in count(1):
            self.path = csv.with_suffix(f".{number}{PARTIAL_SUFFIX}" if number > 1 else PARTIAL_SUFFIX)
            try:
                self._file = self.path.open("xb", buffering=0)
                break
            except FileExistsError:
                self._earlier.append(self.path)
            except OSError as error:
                raise TrackerError(f"{csv}: cannot be written: {error.strerror}") from None
        self._append(layout.header)

    @property
    def has_rows(self) -> bool:
        return self._whole > len(self._layout.header)

    def write(self, result: FrameResult) -> None:
        self._append(self._layout.rows(result))

    def finish(self) -> None:
        """Clear away what unfinished runs left, where this file has every byte of it."""
        self._file.close()
        for path in self._earlier:
            if path.is_file() and _starts_with(self.path, path):
                path.unlink()

    def close(self) -> None:
        if not self._file.closed:
            self._file.close()
            if not self.has_rows:
                self.path.unlink()

    def _append(self, rows: bytes) -> None:
        try:
            done = 0
            while done < len(rows):
                done += self._file.write(rows[done:])
        except OSError as error:
            self._file.truncate(self._whole)  # half a row would read as a wrong one
            self.close()
            kept = f"; the rows so far are in {self.path}" if self.has_rows else ""
            raise TrackerError(f"{self._csv}: {error.strerror}{kept}") from None
        self._whole += len(rows)


def _starts_with(path: Path, start: Path) -> bool:
    with path.open("rb") as whole, start.open("rb") as part:
        return all(block == whole.read(len(block)) for block in iter(lambda: part.read(BLOCK), b""))


class Csv(Sink):
    def __init__(self, path: Path, layout: Layout) -> None:
        self._rows, self._file = layout.rows, path.open("wb", BLOCK)
        self._file.write(layout.header)

    def write(self, result: FrameResult) -> None:
        self._file.write(self._rows(result))

    def close(self) -> None:
        self._file.close()


class StdoutRows(Sink):
    def __init__(self, layout: Layout) -> None:
        self._rows = layout.rows
        self._pending = layout.header  # held back, so that an input that fails at once prints nothing

    def write(self, result: FrameResult) -> None:
        try:
            sys.stdout.buffer.write(self._pending + self._rows(result))
            sys.stdout.buffer.flush()
        except OSError as error:
            raise BrokenPipeError if error.errno == errno.EINVAL else error from None  # Windows' word for it
        self._pending = b""


class PerPersonCsv(Sink):
    """A file for each face id, with a row for every frame."""

    def __init__(self, paths: dict[int, Path], layout: Layout) -> None:
        self._paths, self._rows = paths, layout.rows
        self._held: list[FrameResult] = []
        for path in paths.values():
            path.write_bytes(layout.header)

    def write(self, result: FrameResult) -> None:
        self._held.append(result)
        if len(self._held) == HELD_FRAMES:
            self.finish()

    def finish(self) -> None:
        absent = [self._rows(replace(result, faces=[])) for result in self._held]
        seen: dict[int, dict[int, bytes]] = {face_id: {} for face_id in self._paths}
        for index, result in enumerate(self._held):
            for face in result.faces:
                seen[face.face_id][index] = self._rows(replace(result, faces=[face]))
        for face_id, path in self._paths.items():
            with path.open("ab") as file:
                file.writelines(seen[face_id].get(index, row) for index, row in enumerate(absent))
        self._held = []
