"""The one protocol for jobs: a task is split into shares, and each leaves a folder to gather."""

import importlib
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

from spkseg.io.store.atomic import scratch_directory
from spkseg.io.store.text import read_text, write_lines
from spkseg.jobs.arrays import logged_here, run_array
from spkseg.progress import show_on_terminal

T = TypeVar("T")


class Share(NamedTuple):
    """Job `number` of `jobs`, counted from 1, and the folder for its results."""

    number: int
    jobs: int
    out: Path = Path()

    def of(self, items: Sequence[T]) -> Sequence[T]:
        first, stop = (k * len(items) // self.jobs for k in (self.number - 1, self.number))
        return items[first:stop]


@dataclass(frozen=True)
class Jobs:
    """Up to `most` jobs through the launcher `cmd`, or without one a single share in this process.

    `folder` gets their scratch files and `log/`, so every machine must see it.
    """

    folder: Path
    most: int = 1
    cmd: str | None = None
    always_logs: bool = False

    @contextmanager
    def run(
        self, name: str, task: Callable[..., None], items: int, **arguments: object
    ) -> Iterator[list[Path]]:
        """Call `task(share, **arguments)` for each share, and yield the shares' folders.

        `task` is a function of the library, and JSON must be able to hold its arguments.
        """
        jobs = max(1, min(self.most, items)) if self.cmd else 1
        with scratch_directory(self.folder.absolute()) as scratch:
            if self.cmd:
                path, function = scratch / "task.json", [task.__module__, task.__name__]
                described = [function, jobs, sys.stderr.isatty(), arguments]
                write_lines(path, [json.dumps(described)])
                run_array(self.cmd, jobs, self.folder / "log", name, path)
            else:
                with logged_here(self.folder / "log", name) if self.always_logs else nullcontext():
                    task(_share(scratch, 1, 1), **arguments)
            yield [scratch / str(number) for number in range(1, jobs + 1)]


def do_job(path: Path, number: int) -> None:
    """One share of the task that `Jobs.run` described in the file `path`."""
    (module, function), jobs, is_watched, arguments = json.loads(read_text(path))
    if is_watched:
        show_on_terminal()
    task = getattr(importlib.import_module(module), function)
    task(_share(path.parent, number, jobs), **arguments)


@contextmanager
def in_this_process(folder: Path | None) -> Iterator[Jobs]:
    """Without `folder`, in a temporary one."""
    with nullcontext(folder) if folder else TemporaryDirectory(prefix="spkseg.") as place:
        yield Jobs(Path(str(place)))


def _share(scratch: Path, number: int, jobs: int) -> Share:
    (scratch / str(number)).mkdir(exist_ok=True)
    return Share(number, jobs, scratch / str(number))
