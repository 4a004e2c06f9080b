"""Compiled kernels on disk.

Numba's own cache looks only at a kernel's file, though a kernel holds copies of the kernels and constants
of others. Here each signature has a file, named for all of the source that can have gone into it. It also
spares each start the imports that Numba's makes, which take half a second.
"""

import hashlib
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_IMPORT = re.compile(rb"^from (tracker[\w.]*) import \(?([\w, ]*)", re.MULTILINE)
_ROOT = Path(__file__).parents[2]


@cache
def _source(path: Path) -> tuple[bytes, list[Path]]:
    """A file's text, and the files of ours that it imports."""
    text, imported = path.read_bytes(), []
    for module, names in _IMPORT.findall(text):
        base = _ROOT.joinpath(*module.decode().split("."))
        imported += [base / name for name in names.decode().split(", ")] if base.is_dir() else [base]
    return text, [file for stem in imported if (file := stem.with_suffix(".py")).exists()]


@cache
def source_digest(path: Path) -> str:
    files, digest = [path], hashlib.sha256(numba.__version__.encode())
    for file in files:
        text, imported = _source(file)
        digest.update(text)
        files += [other for other in dict.fromkeys(imported) if other not in files]
    return digest.hexdigest()[:16]


def _folders(source: Path, make: bool = False) -> Iterator[Path]:
    """Where a file's kernels may be, best first. A read-only install may have come with them."""
    install = hashlib.sha256(bytes(_ROOT)).hexdigest()[:8]
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, install)
        return
    yield source.with_name("__pycache__")
    yield platformdirs.user_cache_path("numba") / install
    if hasattr(os, "getuid"):  # no home either, as in many containers
        own = Path(tempfile.gettempdir(), f"numba-{os.getuid()}")
        with suppress(OSError):  # these files are run, so nobody else may have been able to write them
            if make:
                own.mkdir(0o700, exist_ok=True)
            if (status := own.lstat()).st_uid == os.getuid() and not status.st_mode & 0o077:
                yield own / install


class KernelCache(NullCache):
    def __init__(self, function: Callable[..., object]) -> None:
        self._source = Path(function.__code__.co_filename)
        self._stem = f"{function.__module__}.{function.__name__}."
        self._format = CompileResultCacheImpl.__new__(CompileResultCacheImpl)  # only to pack and unpack

    def _name(self, signature: Any, codegen: Any) -> str:
        key = hashlib.sha256(repr((signature, codegen.magic_tuple(), sys.version)).encode()).hexdigest()[:16]
        return f"{self._stem}{source_digest(self._source)}.{key}.nbc"

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # Numba would import all that it can compile, which takes longer than this
        for folder in _folders(self._source):
            with suppress(Exception):  # missing or damaged: it is compiled again
                stored = pickle.loads((folder / self._name(signature, context.codegen())).read_bytes())
                return self._format.rebuild(context, stored)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:
            return
        for folder in _folders(self._source, make=True):
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                for older in folder.glob(f"{self._stem}*"):
                    if source_digest(self._source) not in older.name:
                        older.unlink(missing_ok=True)
                path = folder / self._name(signature, compiled.codegen)
                (draft := path.with_suffix(f".{os.getpid()}")).write_bytes(
                    dumps(self._format.reduce(compiled))
                )
                draft.replace(path)
                return
