"""Kaldi data directories."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.audio.reading import MAX_HOURS, cut_spans, read_header, stream_audio
from spkseg.io.audio.recorder_names import RecorderName, parse_name, parse_time
from spkseg.io.audio.source import AudioError, AudioSource
from spkseg.io.store.text import Line, read_table, speller, write_table

TO_THE_END = -1.0
MAX_OVERSHOOT = 0.5  # seconds, as Kaldi's extract-segments allows
# The optional tables, by what their keys are.
UTTERANCE_TABLES = (
    *("text", "feats.scp", "vad.scp", "utt2num_frames", "utt2dur"),
    *("utt2channel", "utt2lang", "utt2role", "utt2confidence", "utt2session", "xvector.scp"),
)
SPEAKER_TABLES = ("spk2gender", "cmvn.scp")
RECORDING_TABLES = (
    "reco2file_and_channel",
    "reco2channel",
    "reco2num_spk",
    "reco2dur",
    "reco2pool",
    "reco2time",
    "reco2labels",
    "reco2kept",
)
SIDES = {"A": 1, "B": 2, "1": 1, "2": 2}
_COUNT = re.compile(r"0*[1-9][0-9]{0,5}")
_SPELT_FILE = re.compile(
    r"""cat "\$\(printf '((?:[\w./-]|\\(?!000)[0-3][0-7]{2})+)'\)" \|""", re.ASCII
)
_GENDERS = {"m": "m", "f": "f", "male": "m", "female": "f"}


class Segment(NamedTuple):
    recording: str
    start: float
    end: float


@dataclass(frozen=True)
class DataDir:
    """Without `segments`, each recording is one utterance with the recording's id."""

    recordings: Mapping[str, AudioSource]
    segments: Mapping[str, Segment] | None = None
    utt2spk: Mapping[str, str] = field(default_factory=dict)
    tables: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @cached_property
    def utterances(self) -> Mapping[str, Segment]:
        if self.segments is not None:
            return self.segments
        return {name: Segment(name, 0.0, TO_THE_END) for name in self.recordings}

    @cached_property
    def by_recording(self) -> dict[str, dict[str, Segment]]:
        """The utterances of each recording, in order of time."""
        grouped: dict[str, dict[str, Segment]] = {name: {} for name in sorted(self.recordings)}
        for name, segment in sorted(self.utterances.items(), key=lambda item: item[::-1]):
            grouped[segment.recording][name] = segment
        return grouped

    @cached_property
    def pools(self) -> dict[str, list[str]]:
        """The recordings that share speakers, by the name of their pool.

        They are in the order of the times in their names, or else tx_2 before tx_10.
        """
        given = self.tables.get("reco2pool", {})
        pools: dict[str, list[str]] = {}
        for recording in sorted(self.recordings, key=natural_order):
            pools.setdefault(given.get(recording, recording), []).append(recording)
        for own in pools.values():
            if len(own) > 1 and all(map(self.recorder_name, own)):
                names = {name: found for name in own if (found := self.recorder_name(name))}
                own.sort(key=lambda name: (names[name].frequency, names[name].start))
        return dict(sorted(pools.items()))

    def recorder_name(self, recording: str) -> RecorderName | None:
        source = self.recordings[recording]
        return parse_name(recording if source.is_command else Path(source.location).stem)

    @cached_property
    def start_times(self) -> dict[str, datetime]:
        """Of the recordings for which `reco2time` or the file's name gives one."""
        named = {r: name.time for r in self.recordings if (name := self.recorder_name(r))}
        given = self.tables.get("reco2time", {})
        return named | {r: datetime.fromisoformat(time) for r, time in given.items()}

    def speaker_of(self, utterance: str) -> str:
        return self.utt2spk.get(utterance, utterance)

    @cached_property
    def spk2utt(self) -> dict[str, list[str]]:
        grouped = defaultdict(list)
        for utterance in sorted(self.utterances):
            grouped[self.speaker_of(utterance)].append(utterance)
        return dict(sorted(grouped.items()))

    def subset(self, utterances: Iterable[str]) -> "DataDir":
        kept = {name: self.utterances[name] for name in sorted(utterances)}
        used = sorted({segment.recording for segment in kept.values()})
        utt2spk = {name: self.speaker_of(name) for name in kept}
        keys = _keys_by_table(kept, set(utt2spk.values()), used)
        tables = {
            name: {key: table[key] for key in keys[name] if key in table}
            for name, table in self.tables.items()
        }
        segments = None if self.segments is None else kept
        return DataDir({name: self.recordings[name] for name in used}, segments, utt2spk, tables)

    def utterance_audio(
        self, recording: str, rate: int, one_signal: bool = False
    ) -> Iterator[tuple[str, np.ndarray]]:
        """The samples of a recording's utterances, in order of time, from one decoding pass."""
        source, segments = self.recordings[recording], self.by_recording[recording]
        return read_utterances(source, segments, rate, one_signal)


def natural_order(name: str) -> tuple[str, str]:
    """Names sort as if their numbers had leading zeros."""
    return re.sub("[0-9]+", lambda number: number[0].zfill(32), name), name


def read_utterances(
    source: AudioSource, segments: Mapping[str, Segment], rate: int, one_signal: bool
) -> Iterator[tuple[str, np.ndarray]]:
    """With `one_signal` it reads on to the end, where unrelated channels are refused."""
    chunks = stream_audio(source, rate, one_signal)
    yield from cut_utterances(chunks, segments, rate)
    if one_signal:
        deque(chunks, maxlen=0)


def cut_utterances(
    chunks: Iterable[np.ndarray], segments: Mapping[str, Segment], rate: int
) -> Iterator[tuple[str, np.ndarray]]:
    """`segments` are of one recording, in order of time. A slight overshoot is trimmed."""
    spans = [
        (round(start * rate), round((MAX_HOURS * 3600 if end == TO_THE_END else end) * rate))
        for _, start, end in segments.values()
    ]
    pieces = cut_spans(chunks, spans)
    for (name, segment), (first, stop), samples in zip(
        segments.items(), spans, pieces, strict=True
    ):
        if segment.end != TO_THE_END and stop - first - len(samples) > MAX_OVERSHOOT * rate:
            raise AudioError(
                f"segment {name} ends at {segment.end:g} s, past the end of {segment.recording}"
            )
        yield name, samples


def read_segments(path: Path, recordings: Collection[str]) -> dict[str, Segment]:
    segments, spell = {}, speller(recordings)
    for name, line in read_table(path).items():
        words = line.text.split()
        if len(words) != 3:
            raise line.error(
                f"expected 'utterance recording start end', found {len(words) + 1} fields"
            )
        if (recording := spell(words[0])) not in recordings:
            raise line.error(f"unknown recording '{recording}'")
        start, end = line.seconds_from(words[1], "start"), line.number_from(words[2], "end")
        if end != TO_THE_END and line.seconds_from(words[2], "end") <= start:
            raise line.error(f"the segment ends at {words[2]}, not after its start at {words[1]}")
        segments[name] = Segment(recording, start, end)
    return segments


def read_data_dir(path: Path, skip: Collection[str] = ()) -> DataDir:
    """Read and check a data directory. Rows may be in any order; `utt2spk` is optional."""
    if not (path / "wav.scp").is_file():
        raise SpksegError(f"{path}: not a data directory: it has no wav.scp")
    recordings = {name: _source_from(line) for name, line in read_table(path / "wav.scp").items()}
    if not recordings:
        raise SpksegError(f"{path / 'wav.scp'}: no recordings")
    has_segments = (path / "segments").exists()
    segments = read_segments(path / "segments", recordings) if has_segments else None
    utterances = recordings if segments is None else segments
    utt2spk = {}
    if (path / "utt2spk").exists():
        utt2spk = _read_values(path / "utt2spk", utterances)
        if missing := utterances.keys() - utt2spk.keys():
            raise SpksegError(f"{path / 'utt2spk'}: no speaker for utterance '{min(missing)}'")
    keys = _keys_by_table(utterances, set(utt2spk.values()) or utterances, recordings)
    present = (name for name in keys if name not in skip and (path / name).exists())
    tables = {name: _read_values(path / name, keys[name]) for name in present}
    for name, value in tables.get("reco2file_and_channel", {}).items():
        recordings[name] = _on_side(recordings[name], SIDES[value[-1].upper()])
    for name, value in tables.pop("reco2channel", {}).items():
        recordings[name] = replace(recordings[name], channel=int(value))
    return DataDir(recordings, segments, utt2spk, tables)


def write_data_dir(path: Path, data: DataDir) -> None:
    """Write every table. Segment ends must be real times."""
    write_table(path / "wav.scp", {name: _entry_for(s) for name, s in data.recordings.items()})
    if channels := {name: s.channel for name, s in data.recordings.items() if s.channel}:
        write_table(path / "reco2channel", channels)
    if data.segments is not None:
        write_segments(path / "segments", data.segments)
    write_table(path / "utt2spk", {name: data.speaker_of(name) for name in data.utterances})
    write_table(path / "spk2utt", {name: " ".join(utts) for name, utts in data.spk2utt.items()})
    for name, table in data.tables.items():
        write_table(path / name, table)


def write_segments(path: Path, segments: Mapping[str, Segment]) -> None:
    rows = {name: f"{s.recording} {s.start:.3f} {s.end:.3f}" for name, s in segments.items()}
    write_table(path, rows)


def _keys_by_table(
    utterances: Collection[str], speakers: Collection[str], recordings: Collection[str]
) -> dict[str, Collection[str]]:
    return (
        dict.fromkeys(UTTERANCE_TABLES, utterances)
        | dict.fromkeys(SPEAKER_TABLES, speakers)
        | dict.fromkeys(RECORDING_TABLES, recordings)
    )


def _read_values(path: Path, keys: Collection[str]) -> dict[str, str]:
    values, spell = {}, speller()
    for key, line in read_table(path, keys, allow_empty=path.name == "text").items():
        if key not in keys:
            raise line.error(f"'{key}' is not an id in this data directory")
        value = line.text if path.suffix == ".scp" else spell(" ".join(line.text.split()))
        if path.name == "spk2gender":
            if value.lower() not in _GENDERS:
                raise line.error(f"the gender must be m or f, not '{value}'")
            value = _GENDERS[value.lower()]
        elif path.name in ("reco2num_spk", "reco2channel") and not _COUNT.fullmatch(value):
            raise line.error(f"expected a whole number from 1 up, not '{value}'")
        elif path.name == "reco2file_and_channel" and not re.fullmatch(r"\S+ [ABab12]", value):
            raise line.error("expected 'recording file A|B'")
        elif path.name == "reco2time":
            value = parse_time(value, line.place).isoformat()
        elif path.name.startswith(("utt2", "reco2pool", "reco2dur")) and " " in value:
            raise line.error(f"expected one value after the id, found '{value}'")
        values[key] = value
    return values


def _source_from(line: Line) -> AudioSource:
    if spelt := _SPELT_FILE.fullmatch(line.text):
        return AudioSource(
            os.fsdecode(spelt[1].encode().decode("unicode_escape").encode("latin-1"))
        )
    if line.text.endswith("|"):
        return AudioSource(line.text[:-1].strip(), is_command=True)
    return AudioSource(str(Path(line.text).absolute()))


def _on_side(source: AudioSource, channel: int) -> AudioSource:
    """A side of a call is a channel of the file, unless the file or command holds just that."""
    try:
        whole_call = not source.is_command and sum(read_header(source).tracks) > 1
    except AudioError:  # reported when the recording is read
        whole_call = False
    return replace(source, channel=channel) if whole_call else source


def _entry_for(source: AudioSource) -> str:
    name = source.location
    if source.is_command:
        return f"{name} |"
    if name.isprintable() and "|" not in name and not name.endswith(" "):
        return name
    # No line of wav.scp can hold this name as it stands. Kaldi runs the command; we decode it.
    spelt = re.sub(rb"[^\w./-]", lambda byte: b"\\%03o" % byte[0][0], os.fsencode(name))
    return f"""cat "$(printf '{spelt.decode()}')" |"""
