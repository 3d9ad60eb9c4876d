import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import spkseg
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.labels.rttm import read_rttm, write_rttm
from spkseg.kernels.threads import one_blas_thread
from spkseg.turns import Span
from support import DEMO, run


@pytest.fixture(scope="session", autouse=True)
def blas_as_in_the_programs():
    with one_blas_thread():
        yield


@pytest.fixture(scope="session", params=["bash", "bash-3.2"])
def each_bash(request, tmp_path_factory):
    """An environment with this machine's bash, then with the 3.2 that SPKSEG_BASH32 names."""
    if request.param == "bash":
        return {}
    if not (program := os.environ.get("SPKSEG_BASH32")):
        pytest.skip("needs SPKSEG_BASH32, the path of a bash 3.2 such as macOS's /bin/bash")
    folder = tmp_path_factory.mktemp("bash32")
    (folder / "bash").symlink_to(Path(program).absolute())
    env = {
        "PATH": os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    }
    assert "version 3.2" in run("bash", "--version", env=env).stdout
    return env


@pytest.fixture(scope="session")
def tower(tmp_path_factory):
    """The demo's first 36 transmissions as a.wav, b.wav and c.wav, with a reference and a run.

    That run also loads everything that `forked` programs would otherwise each load.
    """
    root = tmp_path_factory.mktemp("tower")
    samples, turns = read_audio(DEMO / "demo.opus", 8000), read_rttm(DEMO / "demo.rttm")
    cuts = [0, *(round((turns[k - 1].end + turns[k].start) / 2, 2) for k in (12, 24, 36))]
    spans = []
    for name, first, last in zip("abc", cuts, cuts[1:], strict=False):
        write_wav(root / f"audio/{name}.wav", samples[int(first * 8000) : int(last * 8000)], 8000)
        inside = [turn for turn in turns if first <= turn.start < last]
        spans += [Span(name, t.start - first, t.end - first, t.label) for t in inside]
    write_rttm(root / "ref.rttm", spans)
    result = spkseg.diarize(root / "audio", root / "out", reference=root / "ref.rttm")
    return SimpleNamespace(
        audio=root / "audio",
        wav=root / "audio/a.wav",
        samples=read_audio(root / "audio/a.wav", 8000),
        reference=root / "ref.rttm",
        out=root / "out",
        turns=[turn for turn in result.turns if turn.recording == "a"],
    )
