"""The Numba settings that every kernel shares."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk.

    The cache misses edits in other files, so a kernel calls only kernels of its own module.
    """
    compiled = numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")(function)
    return cast(Function, compiled)
