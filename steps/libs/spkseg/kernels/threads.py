"""Spreading work over the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from threading import local
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_worker = local()


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count() -> int:
    """OMP_NUM_THREADS if set, else the cores that this process may use."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdecimal() and int(limit) > 0 else core_count()


def is_worker() -> bool:
    """Whether this thread has one core of several, so that what it starts should run serially."""
    return getattr(_worker, "busy", False)


def become_worker() -> None:
    _worker.busy = True


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on all cores: lazy, in order, with few items in flight. Nested calls run serially."""
    threads = thread_count()
    stream = iter(items)
    head = list(islice(stream, 2)) if threads > 1 else []
    items = chain(head, stream)
    if len(head) < 2 or is_worker():  # one item leaves the cores to its parts
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads, initializer=become_worker) as executor:
        yield from in_order(executor, function, items, 2 * threads)


def in_order(
    executor: Executor, function: Callable[[T], R], items: Iterable[T], ahead: int
) -> Iterator[R]:
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Also a decorator. On small matrices, BLAS threads spin for longer than the work takes."""
    if os.environ.get("OPENBLAS_NUM_THREADS") == "1":
        yield
        return
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield
