"""The Numba settings that every kernel shares."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk.

    The cache misses edits in other files, so a kernel calls only kernels of its own module.
    Kernels spell out their loops: array expressions take several times as long to compile.
    """
    compiled = numba.njit(fastmath=True, nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # nowhere is writable, as in some containers: compile on every run
        compiled.enable_caching()
    return cast(Function, compiled)


class PlainInterrupts(AbstractContextManager[None]):
    """Ctrl-C while a kernel returns arrives as the cause of a SystemError. This raises it as itself."""

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        while isinstance(error, SystemError):
            error = error.__cause__
            if isinstance(error, KeyboardInterrupt):
                raise error from None


def on_first_compile(notify: Callable[[], None]) -> AbstractContextManager[object]:
    """Within this context, `notify` is called once if any kernel is missing from the cache."""
    pending = [notify]

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            if pending:
                pending.pop()()

        def on_end(self, _: object) -> None:
            pass

    return event.install_listener("numba:compile", Listener())
