"""Running a step as an array of jobs through a Kaldi-style launcher."""

import argparse
import logging
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from spkseg.errors import SpksegError
from spkseg.jobs.launch import exit_code_in
from spkseg.kernels.threads import thread_count

log = logging.getLogger(__name__)
T = TypeVar("T")

LOG_TAIL_LINES = 15
# Steps exist only in a checkout, where the library is in steps/libs.
UTILS = (Path(__file__).resolve().parent / "../../../../utils").resolve()


def add_job_arguments(parser: argparse.ArgumentParser) -> None:
    """A step that is given `--job` is one of its own jobs, and does only that share."""
    parser.add_argument("--nj", type=positive, default=1, help="number of jobs (default: 1)")
    parser.add_argument("--cmd", default="run.py", help="launcher (default: %(default)s)")
    parser.add_argument("--job", type=positive, help=argparse.SUPPRESS)


def job_count(wanted: int, items: int, what: str = "recordings") -> int:
    count = max(1, min(wanted, items))
    if count < wanted:
        log.info("--nj lowered from %d to %d, the number of %s", wanted, count, what)
    return count


def share_of(items: Sequence[T], job: int, jobs: int) -> Sequence[T]:
    """The consecutive items of job number `job`, counted from 1."""
    return items[(job - 1) * len(items) // jobs : job * len(items) // jobs]


def run_jobs(cmd: str, jobs: int, log_dir: Path, name: str, arguments: Sequence[object]) -> None:
    """Run this script once for each job, with `--job JOB --nj jobs` before the arguments."""
    launcher = _launcher_for(cmd)
    logs = [log_dir / f"{name}.{job}.log" for job in range(1, jobs + 1)]
    log_dir.mkdir(parents=True, exist_ok=True)
    for stale in log_dir.glob(f"{name}.*.log"):
        stale.unlink()
    # Kaldi's launchers for clusters hand a job no more of the environment than PATH.
    program = [
        "OMP_NUM_THREADS=${OMP_NUM_THREADS:-${SLURM_CPUS_PER_TASK:-1}}",
        f"PYTHONPATH={_shell_word(os.environ.get('PYTHONPATH', ''))}",
        *map(_shell_word, (sys.executable, sys.argv[0])),
    ]
    words = ["--job", "JOB", "--nj", str(jobs), *(_shell_word(str(a)) for a in arguments)]
    pattern = str(log_dir / f"{name}.JOB.log")
    if launcher[0].endswith(".pl"):
        pattern = _plain_path(pattern, launcher[0])
    command = [*launcher, f"JOB=1:{jobs}", pattern, *program, *words]
    threads = str(max(1, thread_count() // jobs))
    with subprocess.Popen(command, env=os.environ | {"OMP_NUM_THREADS": threads}) as process:
        try:
            status = process.wait()
        finally:
            process.terminate()
    if status or any(exit_code_in(path) for path in logs):
        raise SpksegError(f"{name} failed{_first_failure(logs)}")


def positive(word: str) -> int:
    if not word.isdecimal() or int(word) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not '{word}'")
    return int(word)


def _launcher_for(cmd: str) -> list[str]:
    """Our own launchers are found from any folder, with or without path.sh."""
    try:
        words = shlex.split(cmd)
    except ValueError as error:
        raise SpksegError(f"--cmd {cmd}: {str(error).lower()}") from None
    if not words:
        raise SpksegError("--cmd is empty")
    ours = UTILS / words[0].removeprefix("utils/")
    if ours.parent == UTILS and ours.suffix == ".py" and ours.exists():
        return [sys.executable, str(ours), *words[1:]]
    if not shutil.which(words[0]):
        raise SpksegError(f"--cmd: no launcher {words[0]}; quote its path if that has a space")
    return words


def _plain_path(pattern: str, launcher: str) -> str:
    """Kaldi's launchers put the log's path into a shell command as it stands."""
    for path in (pattern, os.path.relpath(pattern)):
        if _shell_word(path.replace(".JOB.log", "")) == path.replace(".JOB.log", ""):
            return path
    raise SpksegError(
        f"{Path(launcher).name} cannot log to {pattern}: the folder's path has a space, "
        "a special character or JOB in it. Choose another folder, or run.py or slurm.py"
    )


def _shell_word(word: str) -> str:
    """Launchers replace JOB, quote words with spaces and hand the rest to bash as it stands."""
    if re.fullmatch(r"[\w./:=+,@-]+", word, re.ASCII) and "JOB" not in word:
        return word
    escaped = re.sub(rb"[^\w./-]|J", lambda byte: b"\\x%02x" % byte[0][0], os.fsencode(word))
    return f"$'{escaped.decode()}'"


def _first_failure(logs: list[Path]) -> str:
    for path in filter(Path.exists, logs):
        if exit_code_in(path) != 0:
            lines = path.read_text(errors="replace").splitlines()
            return f"; the end of {path}:\n" + "\n".join(lines[-LOG_TAIL_LINES:])
    return " before any job wrote to its log"
