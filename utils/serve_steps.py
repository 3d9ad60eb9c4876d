#!/usr/bin/env python3
"""Run a recipe's steps in this one process, for utils/one_process.sh.

usage: serve_steps.py EXP 7<REQUESTS 8>REPLIES

A request is the number of words and then the words, each ended by a null byte. The reply is a
line with the step's exit status.
"""

import os
import runpy
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO

from spkseg.io.audio.spool import STEP_SPOOLS, Spool


def words_in(requests: IO[bytes]) -> Iterator[str]:
    rest = b""
    while data := requests.read(1 << 16):
        *words, rest = (rest + data).split(b"\0")
        yield from map(os.fsdecode, words)


def status_of(step: str, arguments: list[str]) -> object:
    sys.argv = [shutil.which(step) or step, *arguments]
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        return stop.code or 0
    except KeyboardInterrupt:  # while it was starting
        return 128 + signal.SIGINT
    finally:
        sys.stdout.flush()
    return 0


def main() -> None:
    with (
        suppress(BrokenPipeError),
        os.fdopen(7, "rb", 0) as requests,
        os.fdopen(8, "w", 1) as replies,
    ):
        exp, words = Path(sys.argv[1]).resolve(), words_in(requests)
        STEP_SPOOLS[exp] = Spool(exp)
        for count in words:
            step, *arguments = islice(words, int(count))
            # Bash has its background commands ignore Ctrl-C.
            signal.signal(signal.SIGINT, signal.default_int_handler)
            status = status_of(step, arguments)
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            print(status, file=replies)


if __name__ == "__main__":
    main()
