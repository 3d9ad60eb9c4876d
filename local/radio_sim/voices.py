"""LibriSpeech readers as talkers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, cycle
from pathlib import Path

import numpy as np

from radio_sim.channel import KEYING, RATE
from radio_sim.traffic import Call
from spkseg.errors import SpksegError
from spkseg.io.audio.reading import read_audio
from spkseg.io.store.text import read_table
from spkseg.turns import CONTROLLER

SPLIT = Path(__file__).with_name("split.txt")
SETS = ("tune", "test")
FRAME = RATE // 100
SILENCE_DB = 30
KEPT_SILENT_FRAMES = 10
CALLSIGN_SAMPLES, CALLSIGN_SHARE, CALLSIGN_BLUR = 9 * RATE // 10, 0.6, 0.4


def read_split(path: Path, name: str) -> dict[str, float]:
    """The readers of one set, with the seconds of speech that each can supply."""
    seconds = {}
    for reader, line in read_table(path).items():
        part, amount = line.fields("reader tune|test seconds", 2)
        if part.lower() not in SETS:
            raise line.error(f"the set must be {' or '.join(SETS)}, not '{part}'")
        if part.lower() == name:
            seconds[reader] = line.seconds_from(amount, "seconds")
    if not seconds:
        raise SpksegError(f"{path}: no reader in the set '{name}'")
    return seconds


def speech_samples(call: Call) -> int:
    return round((call.end - call.start - KEYING) * RATE)


def cast_readers(
    calls: Sequence[Call],
    supply: Mapping[str, float],
    session: int,
    repeat: bool,
    rng: np.random.Generator,
) -> dict[str, str]:
    """A reader for each talker, with enough speech.

    The busiest talker's reader goes round with the session number. With `repeat`, controllers
    take the readers with most speech, and pilots take all the others in turn.
    """
    need: Counter[str] = Counter()
    for call in calls:
        need[call.talker] += speech_samples(call)
    free = sorted(supply, key=lambda reader: -supply[reader])
    if repeat:
        controllers = [talker for talker in need if talker.startswith(CONTROLLER)]
        pilots = [talker for talker in need if talker not in controllers]
        others = rng.permutation(free[len(controllers) :]).tolist()
        if not others:
            raise SpksegError(f"the split has too few readers for {len(controllers)} controllers")
        return dict(
            zip(controllers + pilots, chain(free[: len(controllers)], cycle(others)), strict=False)
        )
    readers: dict[str, str] = {}
    for talker, samples in need.most_common():
        able = [reader for reader in free if supply[reader] * RATE >= samples]
        if not able:
            raise SpksegError(
                f"the split has no reader left with {samples / RATE:.0f} s of speech for {talker}"
            )
        readers[talker] = able[(rng.integers(len(able)) if readers else session) % len(able)]
        free.remove(readers[talker])
    return readers


def shorten_pauses(samples: np.ndarray) -> np.ndarray:
    """Speech of unit power with no pause over 0.2 s, as on the radio."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    power = frames.var(axis=1)
    if not power.any():
        return samples[:0]
    loud = power > np.percentile(power, 95) * 10 ** (-SILENCE_DB / 10)
    near = np.convolve(loud, np.ones(2 * KEPT_SILENT_FRAMES + 1))
    kept = frames[near[KEPT_SILENT_FRAMES:-KEPT_SILENT_FRAMES] > 0].ravel()
    return kept / kept.std()


class Tape:
    """A reader's utterances end to end, decoded as needed."""

    def __init__(self, reader: str, files: Iterable[Path]) -> None:
        self.reader, self.files = reader, iter(files)
        self.held = np.zeros(0, np.float32)

    def take(self, size: int) -> np.ndarray:
        while len(self.held) < size:
            file = next(self.files, None)
            if file is None:
                raise SpksegError(
                    f"the corpus has less speech of reader {self.reader} than the split lists"
                )
            self.held = np.concatenate([self.held, shorten_pauses(read_audio(file, RATE))])
        speech, self.held = self.held[:size], self.held[size:]
        return speech


def with_callsigns(
    spoken: Sequence[tuple[Call, np.ndarray]], rng: np.random.Generator
) -> Iterator[tuple[Call, np.ndarray]]:
    """Some calls start, and some replies end, with a phrase that their talker keeps for the flight.

    A repeat is played a little faster or slower, and half buried in other speech.
    """
    phrases: dict[tuple[str, str], np.ndarray] = {}
    for (call, speech), (reply, _) in zip(spoken, [*spoken[1:], spoken[-1]], strict=True):
        is_call = call.talker.startswith(CONTROLLER)
        place = slice(CALLSIGN_SAMPLES) if is_call else slice(-CALLSIGN_SAMPLES, None)
        if len(speech) >= CALLSIGN_SAMPLES and rng.random() < CALLSIGN_SHARE:
            phrase = phrases.setdefault((call.talker, reply.talker * is_call), speech[place].copy())
            times = np.arange(CALLSIGN_SAMPLES) * rng.uniform(0.95, 1.05)
            again = np.interp(times, np.arange(CALLSIGN_SAMPLES), phrase, right=0)
            speech[place] = (again + CALLSIGN_BLUR * speech[place]) / np.hypot(1, CALLSIGN_BLUR)
        yield call, speech
