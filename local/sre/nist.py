"""The files of NIST's 2005 evaluation: training lists, trial indexes, the key and SPHERE audio."""

import logging
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from spkseg.errors import SpksegError
from spkseg.io.audio.recordings import find_files
from spkseg.io.audio.source import MIX, AudioSource
from spkseg.io.kaldi.datadir import DataDir, write_data_dir
from spkseg.io.store.text import Line, read_lines, write_table
from sre.conditions import CONDITIONS, Trial, write_condition

log = logging.getLogger("spkseg.nist")

CHANNELS = {"a": 1, "b": 2, "": MIX}
GENDER_FOLDERS = {"male": "m", "female": "f"}
UNKNOWN_PERSON = "xxxx"
HEADER_BYTES = 1024


class Segment(NamedTuple):
    """`side` is a or b, or empty for a summed call."""

    file: str
    side: str

    @property
    def name(self) -> str:
        return f"{self.file}_{self.side}" if self.side else self.file


class Model(NamedTuple):
    gender: str
    segments: list[Segment]


class Key(NamedTuple):
    """Who is behind each model, and who is heard in each segment."""

    models: dict[str, str]
    segments: dict[Segment, set[str]]

    def judge(self, model: str, segment: Segment) -> bool | None:
        known = model in self.models and segment in self.segments
        return self.models[model] in self.segments[segment] if known else None


def read_key(path: Path) -> Key:
    """Rows pair a model with a segment of its speaker: fields 1, 2, 5 (side) and 6 (person)."""
    models: dict[str, str] = {}
    segments = defaultdict(set)
    for line in read_lines(path):
        layout = "model segment language - side person ..."
        model, file, _, _, side, person, *_ = (w.lower() for w in line.fields(layout, 6, 99))
        if person != UNKNOWN_PERSON:
            if models.setdefault(model, person) != person:
                raise line.error(f"model {model} is both person {models[model]} and {person}")
            for heard_in in {"", side} & CHANNELS.keys():
                segments[Segment(Path(file).stem, heard_in)].add(person)
    return Key(models, dict(segments))


@dataclass(frozen=True)
class Corpus:
    """Files are found by name at any depth below `roots`, in either case."""

    roots: Sequence[Path]

    @cached_property
    def _found(self) -> list[Path]:
        found = (find_files(root.resolve(), (".sph", ".trn", ".ndx")) for root in self.roots)
        return sorted(set().union(*found))

    def files(self, suffix: str) -> list[Path]:
        return [path for path in self._found if path.suffix.lower() == suffix]

    @cached_property
    def audio(self) -> dict[str, Path]:
        found: dict[str, Path] = {}
        for path in self.files(".sph"):
            if found.setdefault(path.stem.lower(), path) != path:
                raise SpksegError(f"{found[path.stem.lower()]} and {path} have the same name")
        return found

    def lines(self, condition: str, suffix: str) -> Iterator[Line]:
        """Those of `<condition><suffix>`, for both genders."""
        for path in self.files(suffix):
            if path.stem.lower() == condition:
                yield from read_lines(path)

    def segment(self, line: Line, word: str, condition: str) -> Segment:
        name, _, side = word.lower().partition(":")
        file = name.removesuffix(".sph")
        if file not in self.audio:
            raise line.error(f"{file}.sph is not in the corpus")
        if condition.endswith("2w"):
            return Segment(file, "")
        if side not in ("a", "b"):
            raise line.error(f"{file} needs a side, A or B, in the condition {condition}")
        return Segment(file, side)

    def models(self, training: str) -> dict[str, Model]:
        models = {}
        for line in self.lines(training, ".trn"):
            name, listed = line.fields("model file.sph:A,file.sph:B,...", 2)
            gender = GENDER_FOLDERS.get(line.path.parent.name.lower())
            if gender is None:
                raise SpksegError(f"{line.path}: must be in a folder named male or female")
            if name.lower() in models:
                raise line.error(f"model {name} is listed twice")
            segments = [self.segment(line, word, training) for word in listed.split(",")]
            models[name.lower()] = Model(gender, segments)
        return models

    def trials(self, condition: str, models: Mapping[str, Model]) -> list[tuple[str, Segment]]:
        training, test = condition.split("-")
        trials = set()
        for line in self.lines(condition, ".ndx"):
            name, gender, *where = (w.lower() for w in line.fields("model m|f segment side", 3, 4))
            if name not in models:
                raise line.error(f"model {name} is in no {training}.trn")
            if gender != models[name].gender:
                raise line.error(f"model {name} is '{models[name].gender}' in {training}.trn")
            trials.add((name, self.segment(line, ":".join(where), test)))
        return sorted(trials)

    def data_of(self, utterances: Iterable[tuple[str, str, Segment]]) -> DataDir:
        """From rows of utterance, speaker and segment."""
        sources, utt2spk, sides, languages = {}, {}, {}, {}
        for name, speaker, (file, side) in utterances:
            path, channel = self.audio[file], CHANNELS[side]
            with path.open("rb") as sphere:
                header = sphere.read(HEADER_BYTES).decode("latin-1")
            sources[name], utt2spk[name] = AudioSource(str(path), channel=channel), speaker
            if "ulaw,embedded-shorten" in header:
                command = f"sph2pipe -f wav -p {shlex.quote(str(path))}"
                sources[name] = AudioSource(command, is_command=True, channel=channel)
            if side:
                sides[name] = f"{file} {side.upper()}"
            if language := re.search(r"(?m)^language -s\d+ (\S+)", header):
                languages[name] = language[1].lower()
        tables = {"reco2file_and_channel": sides, "utt2lang": languages}
        return DataDir(sources, None, utt2spk, {k: v for k, v in tables.items() if v})


def write_evaluation(folder: Path, corpus: Corpus, key: Key) -> None:
    """Every condition of the slides that the corpus has an index for."""
    tests: dict[str, set[Segment]] = defaultdict(set)
    trainings: dict[str, dict[str, Model]] = {}
    people: dict[str, str] = {}
    for condition in CONDITIONS:
        training, test = condition.split("-")
        models = trainings.get(training) or corpus.models(training)
        if not (pairs := corpus.trials(condition, models)):
            continue
        trials = [Trial(model, segment.name, key.judge(model, segment)) for model, segment in pairs]
        if {True, False} - {trial.is_target for trial in trials}:
            raise SpksegError(f"by the key, {condition} has no target or no nontarget trials")
        if unkeyed := sum(trial.is_target is None for trial in trials):
            log.warning(
                "%s: %d trials are not in the key: no error counts them", condition, unkeyed
            )
        write_condition(folder, condition, trials)
        trainings[training] = models
        tests[test] |= {segment for _, segment in pairs}
        people |= {model: key.models[model] for model in models if model in key.models}
        people |= {s.name: min(key.segments[s]) for s in tests[test] if s in key.segments}
    if not trainings:
        raise SpksegError(f"{corpus.roots[0]}: no trial index, such as 1conv4w-1conv4w.ndx")
    for training, models in trainings.items():
        rows = ((f"{m}-{s.name}", m, s) for m, model in models.items() for s in model.segments)
        write_data_dir(folder / "train" / training, corpus.data_of(rows))
        genders = {name: model.gender for name, model in models.items()}
        write_table(folder / "train" / training / "spk2gender", genders)
    for test, segments in tests.items():
        rows = ((s.name, s.name, s) for s in segments)
        write_data_dir(folder / "test" / test, corpus.data_of(rows))
    write_table(folder / "speakers", people)
