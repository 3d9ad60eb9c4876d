"""What the launchers share: Kaldi's command line for jobs, and the form of a job's log."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from spkseg.errors import SpksegError

MAX_JOBS = 100_000
# Our own last line, and that of Kaldi's launchers.
_LAST_LINE = re.compile(rb"^# (?:Ended \(code (\d+)\) at|Finished at .* with status (\d+))", re.M)


class Launch(NamedTuple):
    """`[--option value]... [JOB=1:N] LOG_FILE COMMAND...`; `name` is JOB, if there is an array."""

    options: dict[str, str]
    name: str | None
    numbers: range
    log: Path
    words: list[str]

    def command_of(self, number: int) -> str:
        command = " ".join(map(_quoted, self.words))
        return command.replace(self.name, str(number)) if self.name else command

    def log_of(self, number: int) -> Path:
        if self.name is None:
            return self.log
        if self.name in self.log.name:  # then a folder with JOB in its name is left alone
            return self.log.with_name(self.log.name.replace(self.name, str(number)))
        return Path(str(self.log).replace(self.name, str(number)))

    def conclude(self, failures: int) -> int:
        """Say how many jobs failed, and give the launcher's exit status."""
        if failures:
            message = f"{failures} of {len(self.numbers)} jobs failed; see {self.log}"
            print(f"{Path(sys.argv[0]).name}: {message}", file=sys.stderr)
        return int(failures > 0)


def parse_launch(words: list[str], usage: str | None) -> Launch:
    if words[:1] in (["-h"], ["--help"]):
        print(usage)
        sys.exit(0)
    options = {}
    name, numbers = None, range(1)
    while words:
        if array := re.fullmatch(r"(\w+)=(\d{1,9})(?::(\d{1,9}))?", words[0]):
            name, numbers = array[1], range(int(array[2]), int(array[3] or array[2]) + 1)
            words = words[1:]
        elif option := re.fullmatch(r"--([\w-]+)(=.*)?", words[0]):
            value = option[2][1:] if option[2] else "".join(words[1:2])
            options[option[1].replace("_", "-")] = value
            words = words[1 if option[2] else 2 :]
        else:
            break
    if len(words) < 2 or words[0].startswith("-"):
        raise SpksegError(f"expected a log file and a command\n{usage}")
    if not 0 < len(numbers) <= MAX_JOBS:
        raise SpksegError(f"the range of {name} must hold from 1 to {MAX_JOBS} jobs")
    if len(numbers) > 1 and name and name not in words[0]:
        raise SpksegError(f"the log file's name must hold {name}, or the jobs would share it")
    for key in options.keys() & {"max-jobs-run", "num-threads"}:
        if not re.fullmatch(r"0*[1-9][0-9]*", options[key]):
            raise SpksegError(f"--{key} must be 1 or more, not '{options[key]}'")
    return Launch(options, name, numbers, Path(words[0]), words[1:])


@contextmanager
def job_log(log: Path, command: str) -> Iterator[tuple[IO[str], list[int]]]:
    """Yields the open log, and a list for the exit code, with which the log then ends."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w", buffering=1, errors="surrogateescape") as file:
        began, codes = time.time(), list[int]()
        file.write(f"# {command}\n# Started at {time.ctime()}\n#\n")
        try:
            yield file, codes
        finally:
            code, elapsed = codes[0] if codes else 1, time.time() - began
            file.write(
                f"#\n# Ended (code {code}) at {time.ctime()}, elapsed time {elapsed:.1f} s\n"
            )


@contextmanager
def logged_job(launch: Launch, number: int) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a job. Leaving the block waits for it."""
    command = launch.command_of(number)
    with job_log(launch.log_of(number), command) as (file, codes):
        shell = ["bash", "-o", "pipefail", "-c", command]
        with subprocess.Popen(shell, stdin=subprocess.DEVNULL, stdout=file, stderr=file) as job:
            yield job
        # A job that a signal ended has the code that a shell would give it.
        codes.append(job.returncode if job.returncode >= 0 else 128 - job.returncode)


def exit_code_in(log: Path) -> int | None:
    """What the last line of a log says. None if the job has not ended, or was killed outright."""
    if not log.exists():
        return None
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 200))
        ending = _LAST_LINE.match(b"".join(file.read().splitlines()[-1:]))
    return int(ending[1] or ending[2]) if ending else None


def _quoted(word: str) -> str:
    """As run.pl quotes: only words with spaces, so that `|` and `>` keep their meaning."""
    if re.fullmatch(r"\S+", word):
        return word
    return f"'{word}'" if '"' in word else f'"{word}"'
