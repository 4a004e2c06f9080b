"""Fixed-size records on disk, so that a long video costs no more memory than a short one."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

CHUNK = 256  # records read at once


class Spool:
    """The file is readable by its owner alone, and vanishes when closed or when the process dies."""

    def __init__(self, layout: np.dtype, folder: Path | None) -> None:
        self._layout, self._count, self._at_end = layout, 0, True
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def __len__(self) -> int:
        return self._count

    def append(self, *fields: object) -> None:
        self.extend(np.array(fields, self._layout))

    def extend(self, records: np.ndarray) -> None:
        if not self._at_end:
            self._seek(self._count)
        self._file.write(records.tobytes())
        self._count, self._at_end = self._count + records.size, True

    def read(self, index: int, count: int = 1) -> np.ndarray:
        self._seek(index)
        return np.frombuffer(bytearray(self._file.read(count * self._layout.itemsize)), self._layout)

    def overwrite(self, index: int, records: np.ndarray) -> None:
        self._seek(index)
        self._file.write(records.tobytes())

    def chunks(self) -> Iterator[np.ndarray]:
        return (self.read(index, CHUNK) for index in range(0, self._count, CHUNK))

    def close(self) -> None:
        with suppress(OSError):  # on a full disk, what is still buffered was about to be thrown away anyway
            self._file.close()

    def _seek(self, index: int) -> None:
        self._file.seek(index * self._layout.itemsize)
        self._at_end = False
