"""Progress bars, shown only to a person at a terminal."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, TypeVar

from spkseg.kernels.threads import is_worker

T = TypeVar("T")

_terminal: IO[str] | None = None


def progress(items: Iterable[T], what: str, total: float | None = None) -> Iterable[T]:
    if is_worker() or not (_terminal or sys.stderr.isatty()):
        return items
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # its thread would rule out forking
    return tqdm(items, desc=what, total=total, delay=1, leave=False, file=_terminal or sys.stderr)


def show_on_terminal() -> None:
    """For a job, whose output goes to a log, when its step is at a terminal."""
    global _terminal
    with suppress(OSError):  # a job on another machine has no terminal
        _terminal = Path("/dev/tty").open("w")  # noqa: SIM115
