"""A pack is a folder of model files with a manifest, `format.json`:

    {"format": 4, "roles": {ROLE: {"file": NAME, "terms": TEXT}}, "thresholds": {NAME: NUMBER}}

A role that a pack lacks is the research pack's, with its terms: that is how the open pack shares open files.
Training names every role before it makes any, so no shipped file can reach a new pack unasked. A role may
also have "arrays": small ones that its file lacks.
"""

import hashlib
import json
import zipfile
from copy import copy
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from tracker.errors import TrackerError
from tracker.pack.migration import migrated
from tracker.pack.thresholds import Thresholds

FORMAT = 4
MANIFEST = "format.json"
OPEN_TERMS = "open: any use, with credit (CC BY 4.0)"


def bundled(name: str) -> Path:
    """A folder that a wheel carries inside the package, and a checkout has beside it."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


def located(pack: str | Path | None) -> Path:
    """The folder of a shipped pack, by its name, or of a user's own. A `Path` is never a name."""
    if pack is None or pack == "research":
        return bundled("models")
    return bundled("models") / "open" if pack == "open" else Path(pack)


class Pack:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.terms: dict[str, str] = {}  # of each role
        self._paths: dict[str, Path] = {}
        self._arrays: dict[str, dict[str, Any]] = {}
        try:
            self.format, own = _read(folder)
            for source, manifest in ((shipped := located(None), _read(shipped)[1]), (folder, own)):
                for role, entry in manifest["roles"].items():
                    self._paths[role] = source / Path(entry["file"]).name
                    self._arrays[role], self.terms[role] = dict(entry.get("arrays", {})), str(entry["terms"])
            self.thresholds = Thresholds(**{name: float(value) for name, value in own["thresholds"].items()})
        except OSError, ValueError, KeyError, TypeError, AttributeError:
            raise TrackerError(f"{folder}: not a folder of models: no readable {MANIFEST}") from None

    @property
    def whole_terms(self) -> str:
        """What binds a result that the whole pack made."""
        return "; ".join(sorted(set(self.terms.values()) - {OPEN_TERMS})) or OPEN_TERMS

    def path(self, role: str) -> Path:
        return self._paths[role]

    def arrays(self, role: str) -> dict[str, np.ndarray]:
        try:
            with np.load(self.path(role)) as file:
                stored = {name: np.array(value) for name, value in self._arrays[role].items()} | dict(file)
        except OSError, ValueError, EOFError, zipfile.BadZipFile:
            raise TrackerError(f"{self.path(role)}: missing or damaged") from None
        return {k: v.astype(np.float32) if v.dtype == np.float16 else v for k, v in stored.items()}

    def with_thresholds(self, **changes: float) -> Self:
        """For experiments. It shares whatever this pack has loaded."""
        other = copy(self)
        other.thresholds = replace(self.thresholds, **changes)
        other.__dict__.pop("digest", None)
        return other

    @cached_property
    def digest(self) -> str:
        """Of everything that decides a result, wherever the files are kept."""
        digest = hashlib.sha256(repr(self.thresholds).encode())
        for _, path in sorted(self._paths.items()):
            try:
                digest.update(path.read_bytes())
            except OSError:
                raise TrackerError(f"{path}: missing or damaged") from None
        return digest.hexdigest()[:16]


def _read(folder: Path) -> tuple[int, dict[str, Any]]:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    number = manifest["format"]
    if number > FORMAT:
        raise TrackerError(f"{folder}: model format {number} needs a newer lcaam-tracker")
    if number < 2:
        raise TrackerError(f"{folder}: model format {number} is no longer read; train these models again")
    return number, migrated(manifest) if number < FORMAT else manifest


def write_manifest(folder: Path, roles: dict[str, tuple[str, str]]) -> None:
    """`roles` gives each one's file name and terms."""
    entries = {role: {"file": name, "terms": terms} for role, (name, terms) in roles.items()}
    _write(folder, {"format": FORMAT, "roles": entries, "thresholds": asdict(Thresholds())})


def write_thresholds(folder: Path, **changes: float) -> None:
    manifest = _read(folder)[1]
    _write(folder, manifest | {"format": FORMAT, "thresholds": manifest["thresholds"] | changes})


def _write(folder: Path, manifest: dict[str, Any]) -> None:
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
