"""Measuring: CPU seconds on one core, so that a busy machine changes the ratios little."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]


class Cost(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float | None = None


class Row(NamedTuple):
    """One task. `theirs` is None where there is no peer, or the peer is not installed."""

    task: str
    ours: Cost
    peer: str = ""
    theirs: Cost | None = None


def time_call(function: Callable[[], object], repeats: int = 3) -> Cost:
    """The cheapest of a few calls in this process, so compilation does not count."""
    costs = []
    for _ in range(repeats):
        cpu, wall = time.process_time(), time.perf_counter()
        function()
        costs.append(Cost(time.process_time() - cpu, time.perf_counter() - wall))
    return min(costs)


def time_command(command: Sequence[object], repeats: int = 1, out: Path | None = None) -> Cost:
    """A whole process with its children. `out` is removed first, since a run would reuse it."""
    costs = []
    for _ in range(repeats):
        if out:
            shutil.rmtree(out, ignore_errors=True)
        began = time.perf_counter()
        # GNU time, because a child of ours would start with our own peak memory as its record.
        done = subprocess.run(
            ["time", "--format", "%U %S %M", *map(str, command)],
            cwd=ROOT,
            env=os.environ | {"LC_NUMERIC": "C"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"{command[0]} failed:\n{done.stderr[-2000:]}")
        user, system, kilobytes = map(float, done.stderr.split()[-3:])
        costs.append(Cost(user + system, time.perf_counter() - began, kilobytes / 1024))
    return min(costs)
