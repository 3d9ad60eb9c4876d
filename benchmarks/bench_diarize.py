"""Diarizing a WAV file, whole process, against pydiar.

SPKSEG_BENCH_WAV names the file; by default it is the synthetic demo, repeated to half an hour.
PYDIAR_PYTHON names a Python that has pydiar, which needs version 3.10 or older.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import ROOT, Row, time_command

from spkseg.io.audio.reading import read_audio, write_wav

RATE = 8000
WITH_PYDIAR = """
import sys, wave, numpy
from pydiar.models import BinaryKeyDiarizationModel
with wave.open(sys.argv[1]) as file:
    samples = numpy.frombuffer(file.readframes(file.getnframes()), numpy.int16)
    BinaryKeyDiarizationModel().diarize(file.getframerate(), samples)
"""


def compare(scratch: Path, quick: bool) -> Iterator[Row]:
    samples = read_audio(
        Path(os.environ.get("SPKSEG_BENCH_WAV", ROOT / "local/demo/demo.opus")), RATE
    )
    command, peer = Path(sys.executable).with_name("spkseg"), os.environ.get("PYDIAR_PYTHON")
    for minutes in (3,) if quick else (3, 30):
        write_wav(wav := scratch / "feed.wav", np.resize(samples, minutes * 60 * RATE), RATE)
        out = scratch / "out"
        ours = time_command([command, "diarize", wav, "--no-report", "--out", out], 3, out)
        theirs = time_command([peer, "-c", WITH_PYDIAR, wav], 2) if peer else None
        yield Row(f"`spkseg diarize --no-report`, {minutes} min", ours, "pydiar", theirs)
