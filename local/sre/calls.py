"""Stand-ins for the 2005 conditions: LibriSpeech chapters cut into sides of telephone calls."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, cycle, groupby, islice, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.kaldi.datadir import Segment, write_data_dir
from spkseg.io.store.text import write_table
from spkseg.kernels.threads import parallel_map
from spkseg.options import option
from spkseg.progress import progress
from spkseg.verification.side import RATE
from sre.conditions import TESTS, TRAINING, Trial, write_condition, write_key
from sre.readings import Reading, data_of, readers_of, trials_between
from sre.telephone import HANDSETS, converse, transmit

MOST_SIDES, CALLS = 8, 3
HALVES = ("a", "b")


@dataclass(frozen=True)
class CallConfig:
    side_seconds: float = option(15.0, "a side is whole utterances, at least this long", low=1)
    short_seconds: float = option(5.0, "what stands for the 10sec4w excerpt", low=1)
    background_sides: int = option(6, "most sides from a chapter of the background", low=1)
    seed: int = option(0, "random seed", low=0)

    def __post_init__(self) -> None:
        if self.short_seconds > self.side_seconds:
            raise SpksegError("short-seconds cannot be more than side-seconds")

    def random_for(self, name: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, zlib.crc32(name.encode())])


class CallSide(NamedTuple):
    """`speech` is clean and of unit power; `reading.path` is where it goes after `handset`."""

    reading: Reading
    speech: np.ndarray
    handset: str


class Simulator(NamedTuple):
    """Files are written to `folder`, which will be renamed to `place`."""

    folder: Path
    place: Path
    config: CallConfig

    def run(self, readings: Sequence[Reading]) -> None:
        self.write_background([r for r in readings if r.part == "background"])
        readings = [r for r in readings if r.part != "background"]
        halves = halves_of(readings)
        audio: dict[str, list[Reading]] = {"4w": [], "2w": []}
        partners: dict[str, Reading] = {}
        for half in HALVES:
            own = [r for r in readings if halves[r.reader] == half]
            sides = list(self.record(own, MOST_SIDES, self.config.side_seconds))
            audio["4w"] += [side.reading for side in sides]
            for call, partner in parallel_map(self.record_call, self.pair_up(sides)):
                audio["2w"].append(call)
                partners[call.name] = partner
        self.write_conditions(audio, partners, halves)

    def write_background(self, readings: Sequence[Reading]) -> None:
        sides, handsets = [], {}
        for side, _, handset in self.record(readings, self.config.background_sides, 0):
            sides.append(side)
            handsets[side.name] = handset
        write_data_dir(self.folder / "background", data_of(sides, "reader"))
        write_table(self.folder / "background/utt2channel", handsets)
        write_table(self.folder / "background/utt2session", {s.name: s.chapter for s in sides})

    def record(self, readings: Sequence[Reading], most: int, shortest: float) -> Iterator[CallSide]:
        """Write up to `most` sides of each chapter. A last one must be `shortest` seconds long."""

        def record_chapter(chapter: list[Reading]) -> list[CallSide]:
            sides = []
            cut = islice(cut_sides(chapter, self.config.side_seconds, shortest), most)
            for number, (text, speech) in enumerate(cut, 1):
                side = self.named(chapter[0], f"side{number:03d}")._replace(text=text)
                random = self.config.random_for(side.name)
                handset = str(random.choice(list(HANDSETS)))
                self.save(side, transmit(speech, HANDSETS[handset], random))
                sides.append(CallSide(side, speech, handset))
            return sides

        chapters = by_chapter(readings).values()
        for sides in progress(parallel_map(record_chapter, chapters), "chapters", len(chapters)):
            yield from sides

    def pair_up(self, sides: Sequence[CallSide]) -> Iterator[tuple[CallSide, CallSide]]:
        """The first sides of each chapter, each with a side of a different other reader."""
        of_reader = defaultdict(list)
        for side in sides:
            of_reader[side.reading.reader].append(side)
        if len(of_reader) <= CALLS:
            raise SpksegError(f"calls need {CALLS + 1} readers with a whole side in each half")
        for chapter, own in groupby(sides, lambda side: side.reading.chapter):
            random, first = self.config.random_for(chapter), list(islice(own, CALLS))
            others = random.permutation(sorted(of_reader.keys() - {first[0].reading.reader}))
            for side, other in zip(first, others, strict=False):
                yield side, of_reader[other][random.integers(len(of_reader[other]))]

    def record_call(self, sides: tuple[CallSide, CallSide]) -> tuple[Reading, Reading]:
        """The summed call and the partner in it."""
        own, partner = (side.reading for side in sides)
        call = self.named(own, own.name.rpartition("-")[2].replace("side", "call"))
        random = self.config.random_for(call.name)
        tracks = converse([side.speech for side in sides], random)
        lines = [
            transmit(track, HANDSETS[side.handset], random)
            for track, side in zip(tracks, sides, strict=True)
        ]
        self.save(call, np.sum(lines, axis=0))
        return call._replace(text=""), partner

    def named(self, reading: Reading, suffix: str) -> Reading:
        name = f"{reading.chapter}-{suffix}"
        return reading._replace(name=name, path=self.place / "audio" / f"{name}.wav")

    def save(self, reading: Reading, samples: np.ndarray) -> None:
        write_wav(self.folder / reading.path.relative_to(self.place), samples, RATE)

    def write_conditions(
        self,
        audio: Mapping[str, list[Reading]],
        partners: Mapping[str, Reading],
        halves: Mapping[str, str],
    ) -> None:
        """All training conditions have the same models: the chapters with MOST_SIDES sides."""
        models = {c: own for c, own in by_chapter(audio["4w"]).items() if len(own) == MOST_SIDES}
        if not models:
            raise SpksegError(f"no chapter gives {MOST_SIDES} sides; lower --side-seconds")
        train = {}
        for name in TRAINING:
            count, chapters = 1 if "sec" in name else int(name[0]), by_chapter(audio[name[-2:]])
            train[name] = [reading for model in models for reading in chapters[model][:count]]
            self.write_data(f"train/{name}", train[name], "chapter")
        for name in TESTS:
            self.write_data(f"test/{name}", audio[name[-2:]], "name")
        readers = readers_of(audio["4w"] + audio["2w"])
        write_table(self.folder / "speakers", readers)
        write_table(self.folder / "partners", {call: r.name for call, r in partners.items()})
        mixed = Counter(r.chapter for r in audio["2w"] if r.gender != partners[r.name].gender)
        write_table(self.folder / "mixed_calls", {model: mixed[model] for model in models})

        for training, test in product(TRAINING, TESTS):
            condition, trials = f"{training}-{test}", {half: list[Trial]() for half in HALVES}
            for trial in clear_trials(train[training], audio[test[-2:]], partners):
                if (half := halves[readers[trial.model]]) == halves[readers[trial.test]]:
                    trials[half].append(trial)
            write_condition(self.folder, condition, sorted(chain(*trials.values())))
            for half in HALVES:
                write_key(self.folder / f"keys_{half}" / condition, trials[half])

    def write_data(self, name: str, readings: Sequence[Reading], speaker: str) -> None:
        data = data_of(readings, speaker)
        if "sec" in name:
            excerpts = {r.name: Segment(r.name, 0, self.config.short_seconds) for r in readings}
            data = replace(data, segments=excerpts)
        if not name.endswith("conv4w"):  # the text is that of a whole side
            data = replace(data, tables={k: v for k, v in data.tables.items() if k != "text"})
        write_data_dir(self.folder / name, data)


def by_chapter(readings: Iterable[Reading]) -> dict[str, list[Reading]]:
    chapters = defaultdict(list)
    for reading in readings:
        chapters[reading.chapter].append(reading)
    return chapters


def halves_of(readings: Iterable[Reading]) -> dict[str, str]:
    """Readers of each gender, dealt in turn: the halves stand for two years' evaluations."""
    readers = [reader for _, reader in sorted({(r.gender, r.reader) for r in readings})]
    return dict(zip(readers, cycle(HALVES)))


def cut_sides(
    chapter: Sequence[Reading], seconds: float, shortest: float
) -> Iterator[tuple[str, np.ndarray]]:
    """The text and speech of runs of whole utterances, with a full stop between their texts."""
    texts, speech = [], np.zeros(0, np.float32)
    for reading in chapter:
        texts.append(reading.text)
        speech = np.append(speech, read_audio(reading.path, RATE))
        if len(speech) >= RATE * (shortest if reading is chapter[-1] else seconds):
            if not speech.std():
                raise SpksegError(f"{reading.path}: it is silent")
            yield " . ".join(filter(None, texts)), speech / speech.std()
            texts, speech = [], speech[:0]


def clear_trials(
    train: Sequence[Reading], tests: Sequence[Reading], partners: Mapping[str, Reading]
) -> Iterator[Trial]:
    """Without the trials in which a call's partner is also heard on the other side of the trial."""
    heard: dict[str, set[str]] = defaultdict(set)
    guests = defaultdict(set)
    for name, reading in [(r.chapter, r) for r in train] + [(r.name, r) for r in tests]:
        if reading.name in partners:
            guests[name].add(partners[reading.name].reader)
        heard[name] |= {reading.reader} | guests[name]
    for trial in trials_between(train, tests):
        model, test, _ = trial
        if not (guests[model] & heard[test] or guests[test] & heard[model]):
            yield trial
