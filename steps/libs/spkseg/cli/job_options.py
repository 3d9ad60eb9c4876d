"""`--nj`, `--cmd` and `--work`."""

import argparse
import logging
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from types import ModuleType

from spkseg.cli.program import Parser, positive
from spkseg.errors import SpksegError
from spkseg.jobs.tasks import Jobs, in_this_process

log = logging.getLogger(__name__)

LOCAL = "run.py"


def add_job_arguments(parser: Parser) -> None:
    parser.add_argument("--nj", type=positive, default=1, metavar="N", help="jobs (default: 1)")
    parser.add_argument("--cmd", default=LOCAL, metavar="LAUNCHER", help=f"(default: {LOCAL})")


def add_work_argument(parser: Parser) -> None:
    parser.add_argument(
        "--work", type=Path, metavar="DIR", help="keep features here, to be used again"
    )


def job_count(wanted: int, items: int, what: str) -> int:
    count = max(1, min(wanted, items))
    if count < wanted:
        log.info("--nj lowered from %d to %d, the number of %s", wanted, count, what)
    return count


def launcher_from(args: argparse.Namespace) -> tuple[int, str | None]:
    """The number of jobs and their launcher. One local job is done in this process, with none."""
    count, cmd = getattr(args, "nj", 1), getattr(args, "cmd", LOCAL)
    return count, None if count == 1 and cmd.removeprefix("utils/") == LOCAL else cmd


def jobs_from(args: argparse.Namespace) -> AbstractContextManager[Jobs]:
    """Jobs work beside `--out`, unless in `--work`."""
    count, cmd = launcher_from(args)
    if not cmd:
        return in_this_process(args.work)
    if not (args.work or args.out):
        raise SpksegError("jobs need a folder to work in: give --out or --work")
    return nullcontext(Jobs(args.work or Path(f"{args.out.resolve()}.work"), count, cmd))


def run_as_step(description: str | None, command: ModuleType) -> int:
    """A `spkseg` command with `--nj` and `--cmd`."""
    parser = Parser(description)
    add_job_arguments(parser)
    command.add_arguments(parser)
    return int(command.execute(parser.parse_args()) or 0)
