"""The listed LibriSpeech utterances, and the fixed protocol on them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import librispeech
from spkseg.errors import SpksegError
from spkseg.io.audio.source import AudioSource
from spkseg.io.kaldi.datadir import DataDir, write_data_dir
from spkseg.io.store.text import read_table, write_table
from sre.conditions import Trial, write_key

SUBSETS = ("test-clean", "train-clean-100")
LIST = Path(__file__).resolve().parents[2] / "egs/sre_librispeech/utterances"
PARTS = ("background", "enroll", "test", "spare")


class Reading(NamedTuple):
    """`chapter` is `reader-chapter`, and `part` one of PARTS."""

    name: str
    reader: str
    chapter: str
    gender: str
    part: str
    text: str
    path: Path


def read_list(path: Path, root: Path) -> list[Reading]:
    utterances, genders = librispeech.find_utterances(root), librispeech.read_genders(root)
    texts = librispeech.read_transcripts(utterances.values())
    readings = []
    is_background: dict[str, bool] = {}
    for name, line in read_table(path).items():
        if (part := line.text.lower()) not in PARTS:
            raise line.error(f"the part must be {' or '.join(PARTS)}, not '{line.text}'")
        if name not in utterances or utterances[name].speaker not in genders:
            raise line.error(f"{name} is not in {root}; the recipe needs {' and '.join(SUBSETS)}")
        reader, chapter, _, file = utterances[name]
        if is_background.setdefault(reader, part == "background") != (part == "background"):
            raise line.error(f"reader {reader} is both in the background and under test")
        text = texts.get(name, "")
        readings.append(
            Reading(name, reader, f"{reader}-{chapter}", genders[reader], part, text, file)
        )
    if missing := set(PARTS[:3]) - {reading.part for reading in readings}:
        raise SpksegError(f"{path}: no utterance has the part '{min(missing)}'")
    return readings


def data_of(readings: Sequence[Reading], speaker: str) -> DataDir:
    """`speaker` is the field that stands for the speaker. Tests, by `name`, get no labels."""
    tables = {"text": {r.name: r.text for r in readings}}
    if speaker != "name":
        tables["spk2gender"] = {getattr(r, speaker): r.gender for r in readings}
    return DataDir(
        {r.name: AudioSource(str(r.path)) for r in readings},
        utt2spk={r.name: getattr(r, speaker) for r in readings},
        tables=tables,
    )


def trials_between(models: Iterable[Reading], tests: Sequence[Reading]) -> Iterator[Trial]:
    """Each chapter against every test of its gender from another chapter."""
    for chapter, model in {reading.chapter: reading for reading in models}.items():
        for test in tests:
            if test.gender == model.gender and test.chapter != chapter:
                yield Trial(chapter, test.name, test.reader == model.reader)


def readers_of(readings: Iterable[Reading]) -> Mapping[str, str]:
    return {name: r.reader for r in readings for name in (r.name, r.chapter)}


def write_fixed_protocol(folder: Path, readings: Sequence[Reading]) -> None:
    background, enroll, test = ([r for r in readings if r.part == part] for part in PARTS[:3])
    write_data_dir(folder / "background", data_of(background, "reader"))
    write_table(folder / "background/utt2session", {r.name: r.chapter for r in background})
    write_data_dir(folder / "enroll", data_of(enroll, "chapter"))
    write_data_dir(folder / "test", data_of(test, "name"))
    write_key(folder / "trials", trials_between(enroll, test))
    write_table(folder / "speakers", readers_of(enroll + test))
