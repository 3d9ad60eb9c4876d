#!/usr/bin/env python3
"""Run a command, or an array of jobs, on a Slurm cluster and wait. Logs are those of utils/run.py.

usage: utils/slurm.py [--option value]... [JOB=1:N] LOG_FILE COMMAND...

  --max-jobs-run N   jobs that may run at once
  --num-threads N    cores for each job (default: 1)
  --gpu N            GPUs for each job

Any other option, such as --mem 2G, --time 1:00:00 or --partition NAME, goes to sbatch.
"""

import logging
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from spkseg.cli.program import run
from spkseg.errors import SpksegError
from spkseg.jobs.launch import Launch, exit_code_in, parse_launch

log = logging.getLogger(__name__)

FIRST_POLL, LONGEST_POLL = 0.3, 15.0
CONTROLLER_PATIENCE = 600.0
# How long a shared disk may take to show what a node wrote.
DISK_PATIENCE = 30.0


def submit(launch: Launch, messages: Path) -> str:
    """Each task is run.py on one job number. What Slurm itself has to say goes into `messages`."""
    options = dict(launch.options)
    threads, limit = options.pop("num-threads", "1"), options.pop("max-jobs-run", None)
    if (gpus := options.pop("gpu", "0")) != "0":
        options["gres"] = f"gpu:{gpus}"
    array = f"{launch.numbers[0]}-{launch.numbers[-1]}" + (f"%{limit}" if limit else "")
    job_name = launch.log.stem.removesuffix(f".{launch.name}")
    options = {"job-name": job_name, "export": "ALL", "cpus-per-task": threads} | options
    options |= {"array": array, "output": str(messages).replace("%", "%%") + "/%a"}
    runner = shlex.join([sys.executable, str(Path(__file__).resolve().with_name("run.py"))])
    number = f"{launch.name}=$SLURM_ARRAY_TASK_ID" if launch.name else ""
    script = (
        f'#!/bin/sh\nexec {runner} --num-threads "$SLURM_CPUS_PER_TASK" {number} '
        f"{shlex.join([str(launch.log), *launch.words])}\n"
    )
    flags = [f"--{name}={value}" for name, value in options.items()]
    done = call(["sbatch", "--parsable", "--no-requeue", *flags], script)
    if done.returncode:
        raise SpksegError(done.stderr.strip())
    return done.stdout.strip().split(";")[0]


def wait_for(job: str) -> None:
    """Until the array has left the queue. sbatch --wait would look up to half a minute late."""
    pause, last_answer, reasons = FIRST_POLL, time.monotonic(), {"None", "Priority", "Resources"}
    while True:
        time.sleep(pause)
        pause = min(1.2 * pause, LONGEST_POLL)
        done = call(["squeue", "--noheader", "--format=%t %r", f"--jobs={job}"])
        if "Invalid job id" in done.stderr or not (done.returncode or done.stdout.strip()):
            return
        if not done.returncode:
            last_answer = time.monotonic()
        elif time.monotonic() - last_answer > CONTROLLER_PATIENCE:
            raise SpksegError(done.stderr.strip())
        pending = {row[3:] for row in done.stdout.splitlines() if row.startswith("PD ")}
        for reason in pending - reasons - {"JobArrayTaskLimit"}:
            log.info("job %s is waiting: %s", job, reason)
            reasons.add(reason)


def has_failed(launch: Launch, number: int, messages: Path, deadline: float) -> bool:
    """A job that Slurm stopped gets Slurm's reason in its log."""
    path, output = launch.log_of(number), messages / str(number)
    while True:
        said = output.read_text(errors="replace") if output.exists() else ""
        code = exit_code_in(path)
        is_late = code is None and "slurmstepd" not in said and time.monotonic() < deadline
        if not is_late:
            break
        time.sleep(FIRST_POLL)
    if code is None or "slurmstepd" in said:
        with path.open("a") as file:
            file.write(f"{said}# Stopped by Slurm, or never started\n")
        return True
    return code != 0


def call(command: list[str], script: str = "") -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        command, input=script, capture_output=True, text=True, errors="surrogateescape"
    )


def main() -> int:
    launch = parse_launch(sys.argv[1:], __doc__)
    if not shutil.which("sbatch"):
        raise SpksegError("sbatch is not on PATH; use run.py to run jobs on this machine")
    logs = [launch.log_of(number) for number in launch.numbers]
    for path in logs:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # an old log must not vouch for a job that never ran
    with TemporaryDirectory(prefix=".slurm-", dir=logs[0].parent.absolute()) as folder:
        job = submit(launch, Path(folder))
        try:
            wait_for(job)
        except BaseException:
            call(["scancel", job])
            raise
        deadline = time.monotonic() + DISK_PATIENCE
        failed = [has_failed(launch, number, Path(folder), deadline) for number in launch.numbers]
    return launch.conclude(sum(failed))


if __name__ == "__main__":
    run(main)
