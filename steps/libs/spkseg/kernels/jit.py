"""Compiling hot loops with numba."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class kernel(Generic[P, R]):
    """Decorator: compile with numba, release the GIL, cache on disk.

    numba takes half a second to start, so it is imported at the first call. Kernels can call
    one another. numba's cache only notices edits to the file of the outermost kernel.
    """

    def __init__(self, function: Callable[P, R]) -> None:
        self.function = function
        self.__doc__ = function.__doc__

    @cached_property
    def compiled(self) -> Any:
        import numba
        from numba.core import caching, runtime

        class Cache(caching.FunctionCache):
            def load_overload(self, signature: Any, context: Any) -> Any:
                """numba's own first imports its whole compiler, which takes 0.2 s."""
                runtime.rtsys.initialize(context)
                with self._guard_against_spurious_io_errors():
                    return self._load_overload(signature, context)

        # Infinities keep their meaning: they stand for impossible events.
        flags = {"contract", "reassoc", "nsz", "arcp"}
        dispatcher: Any = numba.njit(nogil=True, fastmath=flags, error_model="numpy")(self.function)
        with suppress(RuntimeError):  # nowhere to write: compile in every process
            dispatcher._cache = Cache(self.function)
        return dispatcher

    @property
    def _numba_type_(self) -> Any:
        return self.compiled._numba_type_

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.compiled(*args, **kwargs)
