#!/usr/bin/env python3
"""Run a command, or an array of jobs, on a Slurm cluster and wait. Logs are those of utils/run.py.

usage: utils/slurm.py [--option value]... [JOB=1:N] LOG_FILE COMMAND...

  --max-jobs-run N   jobs that may run at once
  --num-threads N    cores for each job (default: 1)
  --gpu N            GPUs for each job

Any other option, such as --mem 2G, --time 1:00:00 or --partition NAME, goes to sbatch. More jobs
than the cluster's MaxArraySize run as several arrays, one after the other.
"""

import logging
import os
import re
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
DEFAULT_MAX_ARRAY_SIZE = 1001
# The final states in squeue(1): those in which Slurm ended the job, and all of them.
STOPPED = {
    "BOOT_FAIL",
    "CANCELLED",
    "DEADLINE",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}
ENDED = STOPPED | {"COMPLETED", "FAILED"}
NO_RECORD = "no record; it was cancelled before it started, or ended long ago"


def largest_array() -> int:
    """The most tasks in one array, with indices from 0, that slurm.conf allows."""
    config = call(["scontrol", "show", "config"]).stdout
    limits = re.findall(r"\b(?:MaxArraySize|max_array_tasks) *= *(\d+)", config)
    if not (size := min(map(int, limits), default=DEFAULT_MAX_ARRAY_SIZE)):
        raise SpksegError("this cluster allows no job arrays (MaxArraySize is 0); use run.py")
    return size


def submit(launch: Launch, offset: int, messages: Path) -> str:
    """Task i is run.py on job number i + offset. What Slurm itself says goes into `messages`."""
    options = dict(launch.options)
    threads, limit = options.pop("num-threads", "1"), options.pop("max-jobs-run", None)
    if (gpus := options.pop("gpu", "0")) != "0":
        options["gres"] = f"gpu:{gpus}"
    array = f"{launch.numbers[0] - offset}-{launch.numbers[-1] - offset}"
    job_name = launch.log.stem.removesuffix(f".{launch.name}")
    output = str(messages).replace("%", "%%") + "/%a"
    options = {"job-name": job_name, "export": "ALL", "cpus-per-task": threads} | options
    options |= {"array": array + (f"%{limit}" if limit else ""), "output": output, "error": output}
    runner = shlex.join([sys.executable, str(Path(__file__).resolve().with_name("run.py"))])
    number = f"{launch.name}=$((SLURM_ARRAY_TASK_ID + {offset}))" if launch.name else ""
    script = (
        f'#!/bin/sh\nexec {runner} --num-threads "$SLURM_CPUS_PER_TASK" {number} '
        f"{shlex.join([str(launch.log), *launch.words])}\n"
    )
    flags = [f"--{name}={value}" for name, value in options.items()]
    done = call(["sbatch", "--parsable", "--no-requeue", *flags], script)
    if done.returncode:
        raise SpksegError(done.stderr.strip())
    return done.stdout.strip().split(";")[0]


def wait_for(job: str) -> dict[int, str]:
    """The final state of each task, if it was seen before Slurm forgot the task (MinJobAge).

    sbatch --wait would return up to half a minute late, and sacct needs a database.
    """
    pause, last_answer = FIRST_POLL, time.monotonic()
    reasons = {"None", "Priority", "Resources", "JobArrayTaskLimit"}
    query = ["squeue", "--noheader", "--array", "--states=all", "--format=%K %T %r", f"-j{job}"]
    ended: dict[int, str] = {}
    while True:
        time.sleep(pause)
        pause = min(1.2 * pause, LONGEST_POLL)
        done = call(query)
        if done.returncode and "Invalid job id" not in done.stderr:
            if time.monotonic() - last_answer > CONTROLLER_PATIENCE:
                raise SpksegError(done.stderr.strip())
            continue
        last_answer = time.monotonic()
        rows = re.findall(r"(?m)^(\S+) (\S+) (.*)$", done.stdout)
        ended |= {int(i): state for i, state, _ in rows if i.isdecimal() and state in ENDED}
        if all(state in ENDED for _, state, _ in rows):
            return ended
        for reason in {reason for _, state, reason in rows if state == "PENDING"} - reasons:
            log.info("job %s is waiting: %s", job, reason)
            reasons.add(reason)


def has_failed(job_log: Path, state: str | None, output: Path, deadline: float) -> bool:
    """The log's exit code and Slurm's state decide. Slurm's messages only explain a failure:
    their form changes between versions, and many that say "error" are harmless."""
    while exit_code_in(job_log) is None and state not in STOPPED and time.monotonic() < deadline:
        time.sleep(FIRST_POLL)
    code = exit_code_in(job_log)
    if code == 0 and state not in STOPPED:
        return False
    if code is None or state != "FAILED":  # more than the command's own failure
        said = output.read_text(errors="replace") if output.exists() else ""
        with job_log.open("a") as file:
            file.write(f"{said}# Slurm's state for this job: {state or NO_RECORD}\n")
    return True


def run_array(launch: Launch, offset: int, folder: Path) -> int:
    """Run one array to its end, and count its failures."""
    with TemporaryDirectory(prefix=".slurm-", dir=folder) as messages:
        job = submit(launch, offset, Path(messages))
        try:
            states = wait_for(job)
        except BaseException:
            call(["scancel", job])
            raise
        for state in STOPPED.intersection(states.values()):
            log.error("Slurm stopped part or all of job %s: %s", job, state)
        deadline = time.monotonic() + DISK_PATIENCE
        return sum(
            has_failed(launch.log_of(i + offset), states.get(i), Path(messages, str(i)), deadline)
            for i in (number - offset for number in launch.numbers)
        )


def call(command: list[str], script: str = "") -> "subprocess.CompletedProcess[str]":
    # A user's defaults for squeue and scancel, such as SQUEUE_PARTITION, could hide our job.
    env = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    return subprocess.run(
        command, input=script, env=env, capture_output=True, text=True, errors="surrogateescape"
    )


def main() -> int:
    launch = parse_launch(sys.argv[1:], __doc__)
    if not shutil.which("sbatch"):
        raise SpksegError("sbatch is not on PATH; use run.py to run jobs on this machine")
    if launch.options.keys() & {"cluster", "clusters"}:
        raise SpksegError("--clusters: set SLURM_CLUSTERS instead, which squeue reads too")
    size = largest_array()
    logs = [launch.log_of(number) for number in launch.numbers]
    for path in logs:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # an old log must not vouch for a job that never ran
    failures = 0
    for first in range(0, len(launch.numbers), size):
        numbers = launch.numbers[first : first + size]
        offset = numbers[0] if numbers[-1] >= size else 0
        failures += run_array(launch._replace(numbers=numbers), offset, logs[0].parent.absolute())
    return launch.conclude(failures)


if __name__ == "__main__":
    run(main)
