"""Pitch and formant tracking against Praat, and closed-phase LPCC against real time."""

import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from harness import Cost, Row, time_call

from spkseg.features.formants import ORDER, RATE, track_formants
from spkseg.features.lpcc import compute_lpcc
from spkseg.features.pitch import DEFAULT_PITCH, track_pitch
from spkseg.io.audio.reading import read_audio

SENTENCE = "Turn left heading two four zero, maintain three thousand, and contact the tower."


def compare(scratch: Path, quick: bool) -> Iterator[Row]:
    import parselmouth

    voices = []
    for voice in ("slt", "rms", "awb"):
        path = scratch / f"{voice}.wav"
        subprocess.run(["flite", "-voice", voice, "-t", SENTENCE, "-o", path], check=True)
        voices.append(read_audio(path, RATE))
    for seconds in (3,) if quick else (3, 300):
        samples = np.resize(np.concatenate(voices), seconds * RATE)
        sound = parselmouth.Sound(samples.astype(float), RATE)
        yield Row(
            f"Pitch, {seconds} s",
            time_call(partial(track_pitch, samples, RATE)),
            "Praat To Pitch",
            time_call(partial(sound.to_pitch, 0.01, DEFAULT_PITCH.min_f0, DEFAULT_PITCH.max_f0)),
        )
        yield Row(
            f"Formants, {seconds} s",
            time_call(partial(track_formants, samples)),
            "Praat To Formant (burg)",
            time_call(partial(sound.to_formant_burg, 0.01, ORDER / 2, RATE / 2)),
        )
        yield Row(
            f"Closed-phase LPCC, {seconds} s",
            time_call(partial(compute_lpcc, samples, RATE)),
            "real time",
            Cost(seconds, seconds),
        )
