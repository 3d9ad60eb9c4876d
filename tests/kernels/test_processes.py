"""Work in forked processes, from programs of their own, since pytest may have threads."""

import subprocess
import sys

import pytest

from support import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
START = """
import logging, multiprocessing, os, pathlib, sys, threading, time
os.environ["OMP_NUM_THREADS"] = "2"
from spkseg.kernels.processes import forked_map
def places(_=None): return {pid == os.getpid() for pid in forked_map(lambda _: os.getpid(), "abc")}
"""


def printed(script):
    return run(sys.executable, "-c", START + script).stdout.splitlines()


def test_results_and_logs_come_in_order():
    script = """
logging.basicConfig(stream=sys.stdout, format="%(message)s")
def work(n):
    time.sleep(0.1 * (n == 0))
    logging.getLogger("spkseg.x").warning("at %s", n)
    return n * n
for square in forked_map(work, range(20)): print(square)"""
    assert printed(script) == [line for n in range(20) for line in (f"at {n}", str(n * n))]


def test_it_forks_only_where_that_is_safe():
    script = """
print(places())
with multiprocessing.get_context("fork").Pool(1) as pool: print(*pool.map(places, [0]))
threading.Thread(target=time.sleep, args=[9], daemon=True).start()
print(places())"""
    assert printed(script) == ["{False}", "{True}", "{True}"]


def test_a_killed_worker_is_an_error_and_a_killed_parent_leaves_no_worker():
    script = """
try: list(forked_map(lambda _: os.kill(os.getpid(), 9), "ab"))
except Exception as error: print(error, flush=True)
parent = os.getpid()
list(forked_map(lambda _: (os.kill(parent, 9), time.sleep(60)), "ab"))"""
    done = subprocess.run([sys.executable, "-c", START + script], capture_output=True, timeout=30)
    assert b"a worker was killed" in done.stdout and done.returncode == -9


def test_forks_share_a_spool(tmp_path):
    script = f"""
from spkseg.io.audio import spool
from spkseg.io.audio.source import AudioSource
import numpy as np
spool.stream_audio = lambda s, *_: [np.full(999, int(s.location), np.float32)] * 50
own = spool.Spool(pathlib.Path({str(tmp_path)!r}))
def total(n): return int(sum(chunk.sum() for chunk in own.chunks(AudioSource(str(n)), 8000)))
first = list(forked_map(total, range(40)))
spool.stream_audio = None
print(first == list(map(total, range(40))) == [999 * 50 * n for n in range(40)])"""
    assert printed(script) == ["True"]
