"""Who owns a file. Every result reaches its name through a `Claim`, so none is half-written or lost.

A record lists the files that were written, each with its digest. A file that no longer matches is the user's.
"""

import errno
import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any, Self

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from tracker.errors import TrackerError

DISTRIBUTION = "lcaam-tracker"
FORMAT = 2  # of the CSV and the record beside it
FOLDER_RECORD = ".facetrack.json"  # for files that belong to a whole folder, not to one video
DIGEST_LENGTH = 16  # hexadecimal digits: these guard against accidents, not attacks


class BusyError(TrackerError):
    """Another run holds these names."""


def installed_version() -> str:
    return version(DISTRIBUTION)


def digest(data: bytes | Path) -> str:
    if isinstance(data, bytes):
        return hashlib.sha256(data).hexdigest()[:DIGEST_LENGTH]
    with data.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH]


def numbered(path: Path) -> Iterator[Path]:
    """a.csv, a-2.csv, a-3.csv, …"""
    return (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))


class Record:
    """What a JSON record says. `fields` is empty where there is none, or it is not ours."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.fields: dict[str, Any] = {}
        self.is_newer = False
        self.problem = ""  # why this record must stay as it is
        try:
            fields = json.loads(self.path.read_bytes())
        except FileNotFoundError, NotADirectoryError:
            fields = {"program": DISTRIBUTION, "format": FORMAT}
        except OSError, ValueError:
            fields = None
        if not isinstance(fields, dict) or fields.get("program") != DISTRIBUTION:
            self.problem = f"{self.path} is another program's file"
        elif fields.get("format") not in range(1, FORMAT + 1):
            self.problem, self.is_newer = f"{self.path} is from a newer version of facetrack", True
        else:
            self.fields = fields
        # Format 1 kept no digests.
        self.digests: dict[str, str | None] = dict.fromkeys(self.fields.get("files", []))
        self.digests |= self.fields.get("digests", {})

    @property
    def is_edited(self) -> bool:
        """Whether someone has changed the record itself."""
        return "check" in self.fields and self.fields["check"] != _check(self.fields)

    @property
    def is_finished(self) -> bool:
        return "summary" in self.fields and "check" in self.fields and not self.is_edited

    @property
    def contents(self) -> dict[str, Any]:
        """The fields, less those that `save` works out."""
        return {key: value for key, value in self.fields.items() if key not in ("files", "digests", "check")}

    @property
    def files(self) -> list[Path]:
        """The listed files that still exist."""
        inside = (name for name in self.digests if not Path(name).anchor and ".." not in Path(name).parts)
        return [path for name in inside if (path := self.path.parent / name).exists()]

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.path.parent).as_posix()

    def objection(self, path: Path) -> str:
        """Why a file is not ours to replace; empty if it is absent, empty, or just as we wrote it."""
        if not path.exists() or (path.is_file() and path.stat().st_size == 0):
            return ""
        if self.name_of(path) not in self.digests or not path.is_file():
            return f"{path} is not facetrack's to replace"
        if (written := self.digests[self.name_of(path)]) is None:  # format 1 wrote its record last
            same = path.stat().st_mtime_ns <= self.path.stat().st_mtime_ns
        else:
            same = digest(path) == written
        return "" if same else f"{path} has been changed since it was written"


class Claim(Record):
    """The sole right, across processes, to a record and its files, until `close`."""

    def __init__(self, path: Path, patience: float = 0) -> None:
        """Waits `patience` seconds for another run to let go."""
        self._lock_path = path.with_name(f".{path.stem.lstrip('.')}.lock")
        self._drafts: dict[Path, Path] = {}
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._lock = _acquired(self._lock_path, patience)
        except Timeout:
            raise BusyError(f"another run is writing {path.with_suffix('.*')}") from None
        except OSError as error:
            raise TrackerError(f"{path.parent}: cannot be written: {error.strerror}") from None
        super().__init__(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def draft(self, path: Path) -> Path:
        """A hidden name to write `path` under. It is removed on `close`, unless published by then."""
        path.parent.mkdir(parents=True, exist_ok=True)
        return self._drafts.setdefault(path, path.with_name(f".draft.{path.name}"))

    @property
    def drafted(self) -> list[Path]:
        return [path for path, draft in self._drafts.items() if draft.exists()]

    def publish(self, path: Path, finished: Path | None = None, named: bool = False) -> None:
        """Give a finished file, by default its draft, its name. `named`: the user chose that very name."""
        finished = finished or self._drafts[path]
        if not named and (objection := self.objection(path)):
            raise TrackerError(objection)
        content = digest(finished)
        finished.replace(path)
        self.digests[self.name_of(path)] = content

    def set_aside(self, path: Path, name: Path) -> Path:
        """Move a file to a free name like `name`, where it is no longer ours to replace."""
        del self.digests[self.name_of(path)]
        return path.rename(next(choice for choice in numbered(name) if not choice.exists()))

    def save(self, **fields: object) -> None:
        digests = {name: self.digests[name] for name in map(self.name_of, self.files)}
        self.fields = {"program": DISTRIBUTION, "version": installed_version(), "format": FORMAT, **fields}
        self.fields |= {"files": list(digests), "digests": digests}
        self.fields["check"] = _check(self.fields)
        self.draft(self.path).write_text(json.dumps(self.fields, indent=2) + "\n")
        self._drafts.pop(self.path).replace(self.path)

    def close(self) -> None:
        for draft in self._drafts.values():
            with suppress(OSError):
                draft.unlink()
        if self._lock.is_locked:
            if not isinstance(self._lock, SoftFileLock):  # there the file is the lock
                with suppress(OSError):  # Windows refuses, and removes it on release
                    self._lock_path.unlink()
            self._lock.release()


def _acquired(path: Path, patience: float) -> BaseFileLock:
    """Many network shares give no locks. There, a file's existence serves as one."""
    lock: BaseFileLock = FileLock(path, timeout=patience)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP):
            raise
        path.unlink(missing_ok=True)
        (lock := SoftFileLock(path.with_suffix(".soft"), timeout=patience)).acquire()
    return lock


def _check(fields: dict[str, Any]) -> str:
    return digest(
        json.dumps({key: value for key, value in fields.items() if key != "check"}, sort_keys=True).encode()
    )
