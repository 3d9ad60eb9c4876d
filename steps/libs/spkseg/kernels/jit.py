"""Compiling hot loops with numba."""

import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")


class kernel(Generic[P, R]):
    """Decorator: compile with numba, release the GIL, cache on disk.

    numba takes a third of a second to start, so it is imported at the first call. Kernels can call
    one another. numba's cache only notices edits to the file of the outermost kernel.
    """

    def __init__(self, function: Callable[P, R]) -> None:
        self.function = function
        self.__doc__ = function.__doc__

    @cached_property
    def compiled(self) -> Any:
        start_numba()
        return _compile(self.function)

    @property
    def _numba_type_(self) -> Any:
        return self.compiled._numba_type_

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.compiled(*args, **kwargs)


def is_jit_disabled() -> bool:
    """NUMBA_DISABLE_JIT, under which kernels run as plain Python."""
    import numba

    return bool(numba.config.DISABLE_JIT)  # type: ignore[attr-defined]


def _compile(function: Callable[..., Any]) -> Any:
    import numba

    if is_jit_disabled():
        return np.errstate(all="ignore")(function)  # as silent as compiled arithmetic
    # Infinities keep their meaning: they stand for impossible events.
    flags = {"contract", "reassoc", "nsz", "arcp"}
    options: dict[str, Any] = {"nogil": True, "fastmath": flags, "error_model": "numpy"}
    options["no_cfunc_wrapper"] = True  # nothing calls one, and it takes time to compile
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # nowhere to write: compile in every process
        return numba.njit(**options)(function)


@contextmanager
def without_collecting() -> Iterator[None]:
    """For importing numba, which makes many objects and no garbage; searching them takes 0.07 s."""
    if not gc.isenabled():  # the caller's choice, or another thread is in here
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # this makes them old, and so seldom searched
            gc.freeze()
            gc.unfreeze()
        gc.enable()


class _ScipyLinalgBlocker(threading.local):
    """While `is_on`, this thread alone cannot import scipy.linalg."""

    is_on = False

    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        if self.is_on and name == "scipy.linalg":
            raise ModuleNotFoundError(name)


@cache
def start_numba() -> None:
    """At its first call numba looks for scipy's BLAS, which adds a fifth to a short run.

    Without it, only np.correlate and np.convolve compile differently: to plain loops.
    """
    blocker = _ScipyLinalgBlocker()
    sys.meta_path.insert(0, blocker)  # it stays: a removal could upset an import in another thread
    blocker.is_on = True
    try:
        with without_collecting():
            _compile(_nothing)()
    finally:
        blocker.is_on = False


def _nothing() -> None:
    pass
