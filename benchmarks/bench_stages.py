"""Every step and interface of the main recipe, as whole processes, on repeats of the demo."""

import importlib.util
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import ROOT, Cost, Row, time_command

from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.labels.rttm import read_rttm, write_rttm
from spkseg.turns import Span

RATE = 8000
DEMO = ROOT / "local/demo"
MINUTES = {"1 min": 1, "30 min": 30, "5 h": 300}
PYANNOTE = """
import sys
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate
reference, system = map(load_rttm, sys.argv[1:])
metric = DiarizationErrorRate(collar=0.5)
print([metric(reference[name], system[name]) for name in reference])
"""


def compare(scratch: Path, quick: bool) -> Iterator[Row]:
    samples, turns = read_audio(DEMO / "demo.opus", RATE), read_rttm(DEMO / "demo.rttm")
    audio, reference = scratch / "x.wav", scratch / "x.rttm"
    for size, minutes in list(MINUTES.items())[: 1 if quick else None]:
        write_wav(audio, np.resize(samples, minutes * 60 * RATE), RATE)
        write_rttm(reference, _repeated(turns, len(samples) / RATE, minutes * 60))
        if minutes == 1:
            yield from _first_run(audio, scratch)
        repeats = 3 if minutes <= 30 else 1
        yield from _steps(size, audio, reference, scratch / f"steps{minutes}", repeats)
        yield from _interfaces(size, audio, scratch / "exp", repeats)
        yield from _later_commands(size, scratch / "exp")
        yield from _scorers(size, reference, scratch / "exp/speakers.rttm")


def _repeated(turns: list[Span], period: float, seconds: float) -> Iterator[Span]:
    for shift in np.arange(0, seconds, period):
        for _, start, end, label in turns:
            if end + shift <= seconds:
                yield Span("x", start + shift, end + shift, label)


def _first_run(audio: Path, scratch: Path) -> Iterator[Row]:
    command = ["spkseg", "diarize", audio, "--out", scratch / "exp", "--no-report"]
    cold = time_command(["env", f"NUMBA_CACHE_DIR={scratch / 'cache'}", *command])
    yield Row("spkseg diarize --no-report, 1 min, first run (compiles)", cold)
    time_command(command, out=scratch / "exp")  # warms the usual cache for all that follows


def _steps(size: str, audio: Path, reference: Path, exp: Path, repeats: int) -> Iterator[Row]:
    steps: dict[str, list[object]] = {
        "prepare_data": ["--audio", audio],
        "segment": [],
        "make_mfcc": [],
        "compute_distances": [],
        "cluster": [],
        "write_results": [],
        "score_run": ["--reference", reference],
    }
    for step, words in steps.items():
        yield Row(f"{step}.py, {size}", time_command([f"{step}.py", *words, exp], repeats))


def _interfaces(size: str, audio: Path, exp: Path, repeats: int) -> Iterator[Row]:
    command = ["spkseg", "diarize", audio, "--out", exp]
    call = f"import spkseg; spkseg.diarize({str(audio)!r})"
    interfaces: dict[str, list[object]] = {
        "spkseg.diarize()": [sys.executable, "-c", call],
        "spkseg listen": ["spkseg", "listen", audio],
        "spkseg diarize --no-report": [*command, "--no-report"],
        "spkseg diarize": [*command],
        "run.sh": [ROOT / "run.sh", "--audio", audio, "--exp", exp],
    }
    for name, words in interfaces.items():
        yield Row(f"{name}, {size}", time_command(words, repeats, exp))


def _later_commands(size: str, exp: Path) -> Iterator[Row]:
    for words in ["stats"], ["report"], *(["export", "--format", form] for form in ("kaldi", "hf")):
        yield Row(f"spkseg {' '.join(words)}, {size}", time_command(["spkseg", *words, exp], 2))


def _scorers(size: str, reference: Path, system: Path) -> Iterator[Row]:
    ours = time_command(["spkseg", "score", reference, system], 3)
    md_eval: Cost | None = None
    pyannote: Cost | None = None
    if shutil.which("md-eval.pl"):
        md_eval = time_command(["md-eval.pl", "-c", 0.25, "-r", reference, "-s", system], 3)
    if importlib.util.find_spec("pyannote"):
        pyannote = time_command([sys.executable, "-c", PYANNOTE, reference, system])
    yield Row(f"spkseg score, {size}", ours, "md-eval", md_eval)
    yield Row(f"spkseg score, {size}", ours, "pyannote.metrics", pyannote)
