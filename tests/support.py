"""What tests share: places, outside tools, and running programs as a user does."""

import gc
import logging
import os
import runpy
import shutil
import signal
import subprocess
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

import pytest

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared" / "data"
DEMO = ROOT / "local" / "demo"
RESULTS = ("roles.rttm", "speakers.rttm", "turns.tsv")
STEPS = ("prepare_data", "segment", "make_mfcc", "compute_distances", "cluster", "write_results")


def shared(relative):
    """A file or folder of the public test data; skips the test where that is absent."""
    if not (SHARED / relative).exists():
        pytest.skip(f"needs the test data ../shared/data/{relative}")
    return SHARED / relative


def tool(name):
    """An outside program on PATH. Its absence skips the test, except in CI, where it fails."""
    found = shutil.which(name)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name} on PATH")
    return found


def run(*command, status=0, cwd=ROOT, env=None):
    """Run a program in the tests' environment; check its status and that it left no traceback."""
    environment = os.environ | {
        "SPKSEG_VENV": sys.prefix,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": os.pathsep.join([str(ROOT / "steps/libs"), str(ROOT / "local")]),
    }
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=environment | (env or {}),
        capture_output=True,
        text=True,
        errors="replace",
    )
    return _checked(done, status)


def forked(program, *arguments, status=0, prepare=None):
    """`run` for `spkseg` or a script of steps/, without the start-up: in a copy of this process.

    A step's jobs run in that copy too, one after the other. The copy first calls `prepare`.
    With `status=None` any status will do.
    """
    with TemporaryFile("w+") as out, TemporaryFile("w+", errors="replace") as err:
        if not (child := os.fork()):
            code = 99
            try:
                gc.freeze()  # garbage of the parent may wait for threads that the copy lacks
                signal.alarm(300)
                sys.stdout, sys.stderr = out, err
                logging.root.handlers.clear()
                if prepare:
                    prepare()
                code = _execute(program, arguments)
            except BaseException:
                traceback.print_exc()
            finally:
                with suppress(OSError):
                    out.flush(), err.flush()
                os._exit(code)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        out.seek(0), err.seek(0)
        return _checked(
            subprocess.CompletedProcess(arguments, code, out.read(), err.read()), status
        )


def _execute(program, arguments):
    from spkseg.cli import main
    from spkseg.jobs import tasks

    def run_array_here(cmd, jobs, log_dir, name, task):
        for job in range(1, jobs + 1):
            tasks.do_job(task, job)

    tasks.run_array = run_array_here
    sys.argv = [str(word) for word in (ROOT / "steps" / program, *arguments)]
    try:
        main.main() if program == "spkseg" else runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        return stop.code or 0


def _checked(done, status):
    assert "Traceback" not in done.stderr, done.stderr
    assert status in (done.returncode, None), done.stdout + done.stderr
    return done


def run_steps(exp, inputs, *options, first=1, last=6, **keywords):
    """The steps of run.sh, each `forked`. Gives what the last one said."""
    for step in STEPS[first - 1 : last]:
        given = inputs if step == STEPS[0] else ()
        done = forked(f"{step}.py", *given, *options, exp, **keywords)
    return done


def results(folder):
    return {name: (folder / name).read_text() for name in RESULTS}


def contents(folder, skip=("log",)):
    """The bytes of every file below a folder, by relative path."""
    paths = {path.relative_to(folder): path for path in sorted(folder.rglob("*"))}
    return {
        str(name): path.read_bytes()
        for name, path in paths.items()
        if path.is_file() and name.parts[0] not in skip
    }
