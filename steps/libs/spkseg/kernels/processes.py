"""Spreading work over copies of this process, where threads would wait for each other."""

import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import BrokenExecutor
from queue import SimpleQueue
from typing import Any, TypeVar

from spkseg.errors import SpksegError
from spkseg.kernels.threads import become_worker, in_order, is_worker, parallel_map, thread_count

T = TypeVar("T")
R = TypeVar("R")

# In a copy: its work, and what that has logged.
_function: Callable[[Any], Any]
_logged: SimpleQueue[logging.LogRecord] = SimpleQueue()


def forked_map(function: Callable[[T], R], items: Collection[T]) -> Iterator[R]:
    """`parallel_map` for a function that changes nothing in memory. Its log comes out here."""
    workers = min(thread_count(), len(items))
    if workers < 2 or is_worker() or not _may_fork():
        yield from parallel_map(function, items)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(workers, get_context("fork"), _adopt, (function,)) as executor:
        try:
            for result, records in in_order(executor, _work, items, 4 * workers):
                for record in records:
                    logging.getLogger(record.name).handle(record)
                yield result
        except BrokenExecutor:
            raise SpksegError("a worker was killed; OMP_NUM_THREADS=1 needs less memory") from None


def _may_fork() -> bool:
    """Only on Linux, without other threads, and not in a worker of the caller's own pool."""
    from multiprocessing import current_process

    is_alone = threading.active_count() == 1 and not current_process().daemon
    return is_alone and sys.platform == "linux"


def _adopt(function: Callable[[Any], Any]) -> None:
    from logging.handlers import QueueHandler

    global _function
    _function = function
    gc.freeze()  # garbage of the parent may wait for threads that the copy lacks
    become_worker()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_DFL)
    ours = logging.getLogger("spkseg")
    ours.handlers, ours.propagate = [QueueHandler(_logged)], False
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Or else a killed run's copies would keep its folder locked."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _work(item: object) -> tuple[Any, list[logging.LogRecord]]:
    return _function(item), [_logged.get() for _ in range(_logged.qsize())]
