"""Compiling the kernels on several cores, the first time that the command runs.

The command compiles each kernel as it first needs it, unless it is in the cache by then. Helpers fill the
cache with those in `kernels.json`, the longest first. An outdated list costs only time. To write it anew:

    python -m tracker.pipelines.first_run
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from numba.core import types

from tracker.cores import core_count
from tracker.geometry.kernel import Kernel, on_first_compile

KERNELS = Path(__file__).with_name("kernels.json")  # module, name and argument types
MOST_HELPERS = 3  # each takes 400 MB, and compiles Numba's own small functions again


@contextmanager
def compiling_in_parallel(notify: Callable[[], None]) -> Iterator[None]:
    """Within this context, a kernel that is missing from the cache calls `notify` and starts the helpers."""
    helpers: list[subprocess.Popen[bytes]] = []

    def start() -> None:
        notify()
        count, quiet = min(core_count() - 1, MOST_HELPERS), subprocess.DEVNULL
        for share in range(count):
            command = [sys.executable, "-P", "-m", __name__, str(share), str(count)]
            with suppress(OSError):
                helpers.append(subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet))

    try:
        with on_first_compile(start):
            yield
    finally:
        for helper in helpers:
            helper.kill()  # the cache is written by renaming, so no file is left half done
            helper.wait()


def listed() -> list[tuple[Kernel, tuple[types.Type, ...]]]:
    found = []
    for module, name, arguments in json.loads(KERNELS.read_bytes()):
        with suppress(ImportError, AttributeError):
            found.append((getattr(import_module(module), name), tuple(map(_type, arguments))))
    return found


def _type(spelt: Any) -> types.Type:
    if isinstance(spelt, str):
        return getattr(types, spelt)
    if isinstance(spelt, dict):
        return types.Array(_type(spelt["dtype"]), spelt["ndim"], spelt["layout"], spelt["readonly"])
    return types.BaseTuple.from_types([_type(part) for part in spelt])


def _spelt(kind: Any) -> Any:
    if isinstance(kind, types.Array):
        return {
            "dtype": _spelt(kind.dtype),
            "ndim": kind.ndim,
            "layout": kind.layout,
            "readonly": not kind.mutable,
        }
    return (
        [_spelt(part) for part in kind.types]
        if isinstance(kind, types.Tuple | types.UniTuple)
        else kind.name.replace("bool", "boolean")
    )


def _write_list() -> None:
    from tracker import DEMO_CLIP, track_video

    lines, compile_one = [], Kernel.compile

    def noting(kernel: Kernel, signature: Any) -> Any:
        lines.append(
            json.dumps([kernel.py_func.__module__, kernel.py_func.__name__, [*map(_spelt, signature)]])
        )
        return compile_one(kernel, signature)

    Kernel.compile = noting  # type: ignore[method-assign,assignment]
    list(track_video(DEMO_CLIP))
    KERNELS.write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    if sys.argv[1:]:
        share, count = map(int, sys.argv[1:])
        longest = sorted(listed(), key=lambda entry: -len(entry[0].py_func.__code__.co_code))
        for kernel, signature in longest[share::count]:
            with suppress(Exception):  # it no longer takes these arguments
                kernel.compile(signature)
    else:
        _write_list()
