#!/usr/bin/env python3
"""Simulate dialogs of two to four readers of LibriSpeech's test-clean.

OUT gets audio/ and ref.rttm. Turns last about 3 s, and a third follow the last with no pause.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np

import librispeech
from radio_sim.voices import FRAME, SETS, SILENCE_DB, SPLIT, read_split
from spkseg.cli.program import Parser, config_from, run
from spkseg.errors import SpksegError
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.labels.rttm import write_rttm
from spkseg.io.store.owned import owned_directory
from spkseg.options import option
from spkseg.progress import progress
from spkseg.turns import Span

RATE = 8000
TURNS, SPEAKERS = (15, 80), (2, 4)
MEDIAN_SECONDS, LOG_SPREAD, TURN_SECONDS = 3.0, 0.5, (0.8, 10.0)
NO_PAUSE_SHARE, PAUSE_SECONDS = 1 / 3, (0.1, 1.2)


@dataclass(frozen=True)
class DialogConfig:
    readers: str = option("test", "which set of the split speaks", choices=SETS)
    dialogs: int = option(30, "number of recordings", low=1, high=999)
    seed: int = option(0, "random seed", low=0)


def trimmed(samples: np.ndarray, loud: float) -> np.ndarray:
    """Without the silence at its ends, given the power of the reader's loud frames."""
    power = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME).var(axis=1)
    heard = np.flatnonzero(power > loud * 10 ** (-SILENCE_DB / 10))
    return samples[FRAME * heard[0] : FRAME * (heard[-1] + 1)] if len(heard) else samples[:0]


def turns_of(chapter: Sequence[Path], rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Consecutive stretches of a reading, which keep its inner pauses."""
    held, files = np.zeros(0, np.float32), cycle(chapter)
    while True:
        size = int(RATE * np.clip(MEDIAN_SECONDS * rng.lognormal(0, LOG_SPREAD), *TURN_SECONDS))
        while len(held) < size:
            read = read_audio(next(files), RATE)
            loud = np.percentile(read[: len(read) // FRAME * FRAME].reshape(-1, FRAME).var(1), 95)
            held = np.concatenate([held, read])
        turn, held = trimmed(held[:size], loud), held[size:]
        if len(turn) >= RATE * TURN_SECONDS[0] / 2:
            yield turn


def dialog(
    name: str, chapters: dict[str, list[list[Path]]], rng: np.random.Generator
) -> tuple[np.ndarray, list[Span]]:
    count = rng.integers(*SPEAKERS, endpoint=True)
    readers = rng.choice(sorted(chapters), count, replace=False).tolist()
    voices = [turns_of(chapters[r][rng.integers(len(chapters[r]))], rng) for r in readers]
    pieces, spans, position, talker = [], [], 0, 0
    for _ in range(rng.integers(*TURNS)):
        talker = int(talker + rng.integers(1, count)) % len(readers)
        pause = int(RATE * rng.uniform(*PAUSE_SECONDS)) * (rng.random() >= NO_PAUSE_SHARE)
        pieces += [np.zeros(pause, np.float32), next(voices[talker])]
        start, position = position + pause, position + pause + len(pieces[-1])
        spans.append(Span(name, start / RATE, position / RATE, f"reader{readers[talker]}"))
    samples = np.concatenate(pieces)
    return samples + rng.choice([0, 3, 15]) * rng.standard_normal(len(samples), np.float32), spans


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("out", type=Path, metavar="OUT")
    librispeech.add_corpus_arguments(parser)
    parser.add_options(DialogConfig())
    args = parser.parse_args()
    config = config_from(args, DialogConfig())
    root, wanted = librispeech.corpus_from(args, ["test-clean"]), read_split(SPLIT, config.readers)
    files: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for utterance in librispeech.find_utterances(root, "test-clean").values():
        if utterance.speaker in wanted:
            files[utterance.speaker][utterance.chapter].append(utterance.path)
    if len(files) < SPEAKERS[1]:
        raise SpksegError(f"{root}: test-clean has fewer than {SPEAKERS[1]} readers of the set")
    chapters = {reader: list(own.values()) for reader, own in files.items()}
    rng, spans = np.random.default_rng(config.seed), []
    with owned_directory(args.out, root) as folder:
        (folder / "audio").mkdir()
        for number in progress(range(config.dialogs), "dialogs", config.dialogs):
            name = f"{config.readers}_dialog_{number + 1:03d}"
            samples, own = dialog(name, chapters, rng)
            write_wav(folder / "audio" / f"{name}.wav", samples, RATE)
            spans += own
        write_rttm(folder / "ref.rttm", spans)


if __name__ == "__main__":
    run(main)
