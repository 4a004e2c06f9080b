"""The Numba settings that every kernel shares."""

import gc
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from typing import Any, TypeVar, cast

from numba.core import event, sigutils, types
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., object])
# Without `forceinline`, a fresh kernel and its cached copy call differently optimised copies of
# another kernel, and the first run's results differ from all later ones.
_OPTIONS = {
    "nopython": True, "nogil": True, "fastmath": True, "error_model": "numpy",
    "forceinline": True, "no_cfunc_wrapper": True,
}  # fmt: skip


class _Inlined(CPUDispatcher):
    """A kernel as other kernels see it."""

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Numba would compile it again for each constant that it is given."""
        return super().get_call_template([types.unliteral(kind) for kind in arguments], keywords)


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that it can compile, which takes longer than the loading."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            found = self._load_overload(signature, context)
            # Two processes that save two signatures at once can leave one's code under the other's name.
            return (
                found
                if found and found.signature.args == sigutils.normalize_signature(signature)[0]
                else None
            )


class Kernel(CPUDispatcher):
    def enable_caching(self) -> None:
        self._cache = _Cache(self.py_func)

    @cached_property
    def _numba_type_(self) -> types.Dispatcher:
        """Calls from other kernels need no wrapper for Python, which is slow to compile."""
        self._inlined = _Inlined(self.py_func, targetoptions=_OPTIONS | {"no_cpython_wrapper": True})
        return types.Dispatcher(self._inlined)

    def compile(self, signature: Any) -> Any:
        collecting = gc.isenabled()
        gc.disable()  # the compiler makes so many objects that collecting takes a tenth of its time
        try:
            return super().compile(signature)
        finally:
            if collecting:
                gc.enable()


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk.

    The cache misses edits in other files, so delete it after editing a kernel that another module calls.
    Kernels spell out their loops: array expressions take several times as long to compile.
    """
    compiled = Kernel(function, targetoptions=dict(_OPTIONS))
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
