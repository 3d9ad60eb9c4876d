"""Starting an array of jobs through a Kaldi-style launcher."""

import logging
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spkseg.errors import SpksegError
from spkseg.jobs.launch import exit_code_in, job_log
from spkseg.kernels.threads import thread_count

JOB_MODULE = "spkseg.cli.job"
LOG_TAIL_LINES = 15
# Launchers exist only in a checkout, where the library is in steps/libs.
UTILS = (Path(__file__).resolve().parent / "../../../../utils").resolve()


def run_array(cmd: str, jobs: int, log_dir: Path, name: str, task: Path) -> None:
    """Have `tasks.do_job` called for each job, and wait. Any failed job is an error."""
    launcher = _launcher_for(cmd)
    _remove_logs(log_dir, name)
    # Kaldi's launchers for clusters hand a job no more of the environment than PATH.
    program = [
        "OMP_NUM_THREADS=${OMP_NUM_THREADS:-${SLURM_CPUS_PER_TASK:-1}}",
        f"PYTHONPATH={_shell_word(os.environ.get('PYTHONPATH', ''))}",
        *map(_shell_word, (sys.executable, "-P", "-m", JOB_MODULE, name, str(task))),
    ]
    pattern = str(log_dir / f"{name}.JOB.log")
    if launcher[0].endswith(".pl"):
        pattern = _plain_path(pattern, launcher[0])
    command = [*launcher, f"JOB=1:{jobs}", pattern, *program, "JOB"]
    threads = str(max(1, thread_count() // jobs))
    with subprocess.Popen(command, env=os.environ | {"OMP_NUM_THREADS": threads}) as process:
        try:
            status = process.wait()
        finally:
            process.terminate()
    logs = [log_dir / f"{name}.{job}.log" for job in range(1, jobs + 1)]
    if status or any(exit_code_in(path) for path in logs):
        raise SpksegError(f"{name} failed{_first_failure(logs)}")
    for log in filter(Path.exists, logs):  # what was said of the recordings must not stay hidden
        lines = log.read_text(errors="replace").splitlines(keepends=True)
        sys.stderr.writelines(line for line in lines if line.startswith(f"{name}: "))


@contextmanager
def logged_here(log_dir: Path, name: str) -> Iterator[None]:
    """Gives a job in this process the log that a launcher would."""
    _remove_logs(log_dir, name)
    command = f"{sys.executable} {JOB_MODULE} {name}, within {Path(sys.argv[0]).name}"
    with job_log(log_dir / f"{name}.1.log", command) as (file, codes):
        logging.root.addHandler(handler := logging.StreamHandler(file))
        try:
            yield
            codes.append(0)
        except (SpksegError, OSError) as error:
            print(f"error: {error}", file=file)
            raise
        finally:
            logging.root.removeHandler(handler)


def _remove_logs(log_dir: Path, name: str) -> None:
    """A log of ours has our command line in it; that of version 0.1 has --job."""
    log_dir.mkdir(parents=True, exist_ok=True)
    logs = [path for path in log_dir.glob(f"{name}.*.log") if path.suffixes[-2][1:].isdecimal()]
    for path in logs:
        text = path.read_text(errors="replace")
        if text and not re.search(rf" {JOB_MODULE} | --job \d+ --nj |# Stopped by Slurm", text):
            raise SpksegError(f"{path} is not spkseg's, and would be lost; move it")
    for path in logs:
        path.unlink()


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
