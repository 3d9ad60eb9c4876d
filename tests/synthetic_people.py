"""People for the verification tests: flite's four voices, each played at several speeds."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.signal import resample_poly

from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.audio.recordings import find_recordings
from spkseg.io.kaldi.datadir import DataDir, write_data_dir
from spkseg.io.store.text import write_lines
from spkseg.turns import Span
from spkseg.verification.side import RATE
from support import run, tool

GENDERS = {"awb": "m", "kal16": "m", "rms": "m", "slt": "f"}
SENTENCES = (
    "The old man sat alone in the yellow evening light and sang a simple song.",
    "Many years ago they sailed to a tiny island in the middle of the ocean.",
    "She said that the narrow lane was always silent in the early morning.",
    "My young nephew may yet learn the name of every animal on this land.",
    "Seven lazy lions lay in the shade as the sun slowly made its way home.",
    "Then the mayor gave us a lemon pie and a map of the entire valley.",
)
# Of a person's speech, in percent of the voice's own.
LENGTHS = (100, 84, 118, 92, 109)
TINY = {
    f"{name}_mixtures": 8
    for name in ("speech", "narrow", "root", "fmbwf0", "lpcc", "psmfcc", "nap")
} | {"mfcc_mixtures": 32, "iterations": 1}
TINY_MFCC = {k: v for k, v in TINY.items() if not k.startswith(("fmbwf0", "lpcc", "psmfcc", "nap"))}


@cache
def sentence(voice, number):
    """Samples and true phones."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "a.wav")
        said = run(tool("flite"), "-voice", voice, "-psdur", "-t", SENTENCES[number], "-o", path)
        labels, ends = zip(*(word.split(":") for word in said.stdout.split()), strict=True)
        times = [0, *map(float, ends)]
        phones = [Span("", times[k], times[k + 1], label) for k, label in enumerate(labels)]
        return read_audio(path, RATE), phones


def voice_of(person):
    return list(GENDERS)[person % 4]


def gender_of(person):
    return GENDERS[voice_of(person)]


def speech(person, *numbers):
    """Some sentences over faint noise, each after a pause."""
    parts = [np.pad(sentence(voice_of(person), number)[0], (1600, 0)) for number in numbers]
    samples = resample_poly(np.concatenate(parts), LENGTHS[person // 4], 100)
    return samples + np.random.default_rng([person, *numbers]).normal(0, 8, len(samples))


def ctm_rows(name, channel, person, number):
    """The phones of `speech(person, number)`, and its words at made-up times."""
    scale = LENGTHS[person // 4] / 100
    phones = [
        f"{name} {channel} {scale * (start + 0.2):.2f} {scale * (end - start):.2f} {label}"
        for _, start, end, label in sentence(voice_of(person), number)[1]
    ]
    words = [*SENTENCES[number].split(), voice_of(person)]
    return phones, [f"{name} {channel} {k / 5} 0.2 {word}" for k, word in enumerate(words)]


def write_background(folder, people, sentences=range(4)):
    """A data directory with a session for each sentence, and all the labels."""
    rows = {f"p{person:02d}-{n}-0": (person, n) for person in people for n in sentences}
    for name, (person, number) in rows.items():
        write_wav(folder / f"{name}.wav", speech(person, number), RATE)
    tables = {
        "spk2gender": {name[:3]: gender_of(person) for name, (person, _) in rows.items()},
        "utt2channel": {name: "ab"[number % 2] for name, (_, number) in rows.items()},
    }
    utt2spk = {name: name[:3] for name in rows}
    write_data_dir(folder, DataDir(find_recordings([folder]), None, utt2spk, tables))
    labels = [ctm_rows(name, 1, *row) for name, row in rows.items()]
    for column, unit in enumerate(("phones", "words")):
        write_lines(folder / f"{unit}.ctm", (row for own in labels for row in own[column]))
    return folder
