"""What the verification commands share with their steps, which add --nj and --cmd."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from spkseg.cli.program import Parser
from spkseg.jobs.arrays import add_job_arguments, run_jobs
from spkseg.jobs.work import Work, do_job, temporary_work


def add_work_argument(parser: Parser) -> None:
    parser.add_argument(
        "--work", type=Path, metavar="DIR", help="keep features here, for later runs to reuse"
    )


@contextmanager
def work_from(args: argparse.Namespace) -> Iterator[Work]:
    """Jobs may run on other machines, so their folder is beside the output unless it is given."""
    if not getattr(args, "in_jobs", False):
        with temporary_work(args.work) as work:
            yield work
        return
    work = Work(args.work or Path(f"{args.out.resolve()}.work"), args.nj)

    def launch(name: str, task: Path, jobs: int) -> None:
        run_jobs(args.cmd, jobs, work.folder / "log", name, [task])

    yield replace(work, launch=launch)


def run_step(description: str | None, command: ModuleType) -> None:
    """A `spkseg` command as a step: it starts this same script for each of its jobs."""
    parser = Parser(description)
    add_job_arguments(parser)
    if sys.argv[1:2] == ["--job"]:
        parser.add_argument("task", type=Path)
        args = parser.parse_args()
        do_job(args.task, args.job, args.nj)
        return
    command.add_arguments(parser)
    args = parser.parse_args()
    args.in_jobs = args.nj > 1 or args.cmd.removeprefix("utils/") != parser.get_default("cmd")
    command.execute(args)
