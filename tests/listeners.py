"""`spkseg listen` as a process, and the demo as its audio."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from queue import Queue
from tempfile import TemporaryFile
from threading import Thread

import numpy as np

from spkseg.io.audio.reading import read_audio
from spkseg.io.labels.rttm import read_rttm
from support import DEMO, ROOT

PATIENCE = 60


@cache
def demo():
    """Its samples as int16 at 8 kHz, and its true turns."""
    samples = np.rint(read_audio(DEMO / "demo.opus", 8000)).clip(-32768, 32767).astype(np.int16)
    return samples, read_rttm(DEMO / "demo.rttm")


def calls(first, stop):
    """The demo's turns of these numbers, each with a quarter of a second on either side."""
    samples, turns = demo()
    quiet = np.zeros(2000, np.int16)
    spans = ((round(8000 * t.start), round(8000 * t.end)) for t in turns[first:stop])
    return [np.r_[quiet, samples[a:b], quiet] for a, b in spans]


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Listening:
    def __init__(self, process, errors):
        self.process, self._errors, self.lines = process, errors, Queue()
        self._reader = Thread(target=lambda: [*map(self.lines.put, process.stdout)], daemon=True)
        self._reader.start()

    def take(self, count):
        return [json.loads(self.lines.get(timeout=PATIENCE)) for _ in range(count)]

    def said(self):
        return os.pread(self._errors.fileno(), 1 << 20, 0).decode()

    def end(self, number=signal.SIGINT):
        """Gives the lines that were not taken."""
        self.process.send_signal(number)
        self.process.wait(PATIENCE)
        self._reader.join()
        return self.take(self.lines.qsize())


@contextmanager
def listening(*arguments):
    program = [sys.executable, "-c", "from spkseg.cli.main import main; main()", "listen", "--json"]
    env = os.environ | {"PYTHONPATH": str(ROOT / "steps/libs")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with TemporaryFile() as errors:
        process = subprocess.Popen(
            [*program, *map(str, arguments)], env=env, stderr=errors, **pipes
        )
        try:
            yield (listener := Listening(process, errors))
        finally:
            process.kill()
            process.wait()
        assert "Traceback" not in listener.said(), listener.said()
