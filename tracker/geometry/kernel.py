"""The Numba settings that every kernel shares."""

import gc
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, cast

import numpy as np
from numba.core import event, types
from numba.core.registry import CPUDispatcher

from tracker.geometry.kernel_cache import KernelCache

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


class Kernel(CPUDispatcher):
    def enable_caching(self) -> None:
        self._cache = KernelCache(self.py_func)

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


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile on first use and cache on disk.

    Kernels spell out their loops: array expressions take several times as long to compile.
    """
    compiled = Kernel(function, targetoptions=dict(_OPTIONS))
    compiled.enable_caching()
    return cast(Function, compiled)


@kernel
def is_nan(value: float) -> bool:
    """By its bits: fast maths lets the compiler assume that nothing is."""
    return bool(np.float32(value).view(np.uint32) & 0x7FFFFFFF > 0x7F800000)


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
