"""Where verification keeps its features, and how its tasks are shared among jobs."""

import importlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spkseg.io.store.text import read_text, write_lines

TASK_NAME = "task.json"
# task(folder, job, jobs, **arguments) does one share, and leaves its result in the folder.
Task = Callable[..., None]


@dataclass(frozen=True)
class Work:
    """`launch(name, folder, jobs)` has `do_job` called for each job; without it, we call it."""

    folder: Path
    jobs: int = 1
    launch: Callable[[str, Path, int], None] | None = None

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix="scratch.", dir=self.folder.absolute()) as folder:
            yield Path(folder)

    def run(self, task: Task, folder: Path, items: int, **arguments: Any) -> range:
        """Do a task of so many items, and return the numbers of its jobs. Arguments are JSON."""
        jobs = max(1, min(self.jobs, items)) if self.launch else 1
        if self.launch:
            described = {"task": [task.__module__, task.__name__], "arguments": arguments}
            write_lines(folder / TASK_NAME, [json.dumps(described)])
            self.launch(task.__name__, folder, jobs)
        else:
            task(folder, 1, 1, **arguments)
        return range(1, jobs + 1)


def do_job(folder: Path, job: int, jobs: int) -> None:
    described = json.loads(read_text(folder / TASK_NAME))
    module, name = described["task"]
    getattr(importlib.import_module(module), name)(folder, job, jobs, **described["arguments"])


@contextmanager
def temporary_work(folder: Path | None = None) -> Iterator[Work]:
    """In `folder`, where features stay for later runs, or else in one that is removed."""
    if folder:
        yield Work(folder)
        return
    with TemporaryDirectory(prefix="spkseg.") as temporary:
        yield Work(Path(temporary))
