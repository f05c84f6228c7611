"""Compile a kernel for fixed sizes, once per machine."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# numba's cache notices edits to a kernel's own file only, and not to what the kernel calls.
_HELPERS = (Path(__file__).with_name("simd.py"), Path(__file__).parents[2] / "randomness.py")
_HELPERS_HASH = hashlib.sha256(b"".join(path.read_bytes() for path in _HELPERS)).hexdigest()[:8]


def specialised(factory: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a function that takes sizes and returns a kernel, in which they are constants."""

    @functools.cache
    def compiled(*sizes: int) -> Any:
        kernel = factory(*sizes)
        # The name tells specialisations apart, on disk and among the loaded symbols.
        kernel.__qualname__ = "_".join([factory.__name__, *map(str, sizes), _HELPERS_HASH])
        jit = functools.partial(numba.njit, kernel, nogil=True, error_model="numpy")
        try:
            return jit(cache=True)  # beside the source, or in the user's cache folder if that is read-only
        except RuntimeError:  # neither is writable
            return jit()

    return compiled
