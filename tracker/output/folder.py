"""Files that belong to a folder, not to one video: a study's table, a photo set's points."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tracker.errors import TrackerError
from tracker.output.files import FOLDER_RECORD, Claim, digest, numbered

PATIENCE = 120.0  # seconds; another run holds the folder only while it writes these files


class Folder(Claim):
    """Writes each file under the first of NAME, NAME-2, … where it loses nothing."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder / FOLDER_RECORD, PATIENCE)
        if self.problem:
            self.close()
            raise TrackerError(f"{self.problem}; choose another folder")
        self.notes: list[str] = []  # for the user: which names were passed over, and why
        self.kept: dict[str, Any] = self.fields.get("kept", {})  # for the next run
        self._sources: dict[str, list[str]] = self.fields.get("sources", {})
        self.written: dict[Path, Path] = {}  # the name that each file got

    @contextmanager
    def writing(self, wanted: Path, sources: list[str]) -> Iterator[Path]:
        """A path to write to. The file replaces only one that was made from no other `sources`."""
        yield (draft := self.draft(wanted))
        first, content = "", digest(draft)
        for path in numbered(wanted):
            same = path.is_file() and digest(path) == content
            objection = "" if same else self.objection(path)
            earlier = self._sources.get(self.name_of(path), []) if path.exists() else []
            if not objection and not set(earlier) <= set(sources):
                objection = f"{path} holds the results of other pictures"
            if not objection:
                break
            first = first or objection
        self.publish(path, draft, named=True)
        self._sources[self.name_of(path)], self.written[wanted] = sources, path
        if first:
            self.notes.append(f"{first}, so the new one is {path.name}")

    def __exit__(self, *_: object) -> None:
        try:
            if self.written:
                self.save(sources=self._sources, kept=self.kept)
        finally:
            self.close()
