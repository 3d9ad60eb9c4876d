#!/usr/bin/env python3
"""Run a command, or an array of jobs, on this machine with logs. It stands in for Kaldi's run.pl.

usage: utils/run.py [--max-jobs-run N] [--num-threads N] [JOB=1:N] LOG_FILE COMMAND...

Jobs start as cores come free, each taking --num-threads of them, unless --max-jobs-run says how
many run at once. --mem, --gpu, --time, --partition and --config are accepted and ignored.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from spkseg.cli.program import run
from spkseg.jobs.launch import logged_job, parse_launch
from spkseg.kernels.threads import core_count
from spkseg.options import Setting, unknown_option

OPTIONS = ("max-jobs-run", "num-threads", "mem", "gpu", "time", "partition", "config")


def main() -> int:
    launch = parse_launch(sys.argv[1:], __doc__)
    for name in launch.options:
        if name not in OPTIONS:
            raise unknown_option(Setting(f"--{name}", "", "command line"), OPTIONS)
    threads = int(launch.options.get("num-threads", 1))
    at_once = int(launch.options.get("max-jobs-run", max(1, core_count() // threads)))
    share = str(max(1, core_count() // min(at_once, len(launch.numbers))))
    os.environ["OMP_NUM_THREADS"] = (
        launch.options.get("num-threads") or os.environ.get("OMP_NUM_THREADS") or share
    )
    stopping = Event()
    started: list[subprocess.Popen[bytes]] = []

    def fails(number: int) -> bool:
        with logged_job(launch, number) as job:
            started.append(job)
            if stopping.is_set():
                job.terminate()
        return job.returncode != 0

    pool = ThreadPoolExecutor(at_once)
    try:
        return launch.conclude(sum(pool.map(fails, launch.numbers)))
    finally:
        stopping.set()
        pool.shutdown(wait=False, cancel_futures=True)
        for job in started:
            job.terminate()


if __name__ == "__main__":
    run(main)
