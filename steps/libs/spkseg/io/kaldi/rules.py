"""What Kaldi demands of a data directory beyond what `read_data_dir` does, and meeting it."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from spkseg.errors import SpksegError
from spkseg.io.audio.reading import stream_audio
from spkseg.io.audio.recordings import as_id
from spkseg.io.audio.source import AudioSource
from spkseg.io.kaldi.datadir import (
    RECORDING_TABLES,
    SPEAKER_TABLES,
    TO_THE_END,
    UTTERANCE_TABLES,
    DataDir,
    Segment,
    write_data_dir,
)
from spkseg.io.store.text import read_table
from spkseg.turns import Span, role_of

log = logging.getLogger(__name__)

TABLES = (
    *("wav.scp", "segments", "utt2spk", "spk2utt"),
    *(*UTTERANCE_TABLES, *SPEAKER_TABLES, *RECORDING_TABLES),
)
# Kaldi does not know these, so they may cover a part of the data.
PARTIAL_TABLES = (
    *("utt2channel", "utt2role"),
    *("reco2channel", "reco2num_spk", "reco2pool", "reco2time", "reco2labels", "reco2kept"),
)
MEASURING_RATE = 8000


class Utterance(NamedTuple):
    """A labelled stretch. `speaker` is unique over all recordings."""

    span: Span
    speaker: str
    text: str | None = None
    confidence: float | None = None


def data_of_utterances(
    sources: Mapping[str, AudioSource], utterances: Iterable[Utterance]
) -> DataDir:
    """Ids are `speaker-recording-start-end`, in milliseconds, and sort as Kaldi needs."""
    utterances = sorted(utterances, key=lambda utterance: utterance[:2])
    speaker_ids = _sortable_ids({utterance.speaker for utterance in utterances})
    segments, utt2spk = {}, {}
    tables: dict[str, dict[str, str]] = {}
    for (recording, start, end, label), speaker, text, confidence in utterances:
        first, last = round(1000 * start), round(1000 * end)
        if last <= first:
            continue
        name = f"{speaker_ids[speaker]}-{recording}-{first:09d}-{last:09d}"
        segments[name] = Segment(recording, first / 1000, last / 1000)
        utt2spk[name] = speaker_ids[speaker]
        for table, value in (
            ("utt2role", role_of(label)),
            ("text", text),
            ("utt2confidence", confidence),
        ):
            if value is not None:
                tables.setdefault(table, {})[name] = str(value)
    return DataDir(sources, segments, utt2spk, tables).subset(segments)


def duration_of(data: DataDir, recording: str) -> float:
    """From `reco2dur` if it is there, or else by decoding."""
    if known := data.tables.get("reco2dur", {}).get(recording):
        try:
            return float(known)
        except ValueError:
            raise SpksegError(f"reco2dur: '{known}' of '{recording}' is not a number") from None
    return sum(map(len, stream_audio(data.recordings[recording], MEASURING_RATE))) / MEASURING_RATE


def write_for_kaldi(folder: Path, data: DataDir) -> None:
    """Write a data directory that Kaldi accepts, with a note on each change that this takes."""
    if not data.utterances:
        raise SpksegError("no utterance is left, and a data directory cannot be empty")
    if unused := data.recordings.keys() - {s.recording for s in data.utterances.values()}:
        log.info("left out %d recordings with no segment, such as '%s'", len(unused), min(unused))
    data = data.subset(data.utterances)
    tables = {name: table for name, table in data.tables.items() if table}
    for name, key in _gaps(data):
        if tables.pop(name, None):
            log.warning("left out %s, which has no row for '%s'", name, key)
    if sides := tables.get("reco2file_and_channel"):
        letters = str.maketrans("12ab", "ABAB")
        tables["reco2file_and_channel"] = {
            name: side[:-1] + side[-1].translate(letters) for name, side in sides.items()
        }
    segments = data.segments and {
        name: s._replace(end=duration_of(data, s.recording)) if s.end == TO_THE_END else s
        for name, s in data.segments.items()
    }
    data = replace(data, segments=segments, tables=tables)
    write_data_dir(folder, data if _sorts_by_speaker(data) else _with_speaker_prefixes(data))


def kaldi_problems(path: Path, data: DataDir) -> Iterator[str]:
    """Why Kaldi would refuse the directory at `path`, from which `data` was read."""
    for name in TABLES:
        if (path / name).exists():
            yield from _layout_problems(path / name)
        elif name in ("utt2spk", "spk2utt"):
            yield f"{path / name}: missing"
    if (path / "spk2utt").exists():
        listed = {key: line.text.split() for key, line in read_table(path / "spk2utt").items()}
        if listed != data.spk2utt:
            yield f"{path / 'spk2utt'}: does not agree with utt2spk"
    if not _sorts_by_speaker(data):
        yield f"{path / 'utt2spk'}: utterance ids must sort like their speakers' ids"
    if unused := [name for name, utterances in data.by_recording.items() if not utterances]:
        yield f"{path / 'segments'}: no segment of recording '{unused[0]}'"
    if open_ended := [name for name, s in (data.segments or {}).items() if s.end == TO_THE_END]:
        yield f"{path / 'segments'}: '{open_ended[0]}' ends at -1, not at a time"
    for name, key in _gaps(data):
        yield f"{path / name}: no row for '{key}'"


def _layout_problems(path: Path) -> Iterator[str]:
    *rows, rest = path.read_bytes().split(b"\n")
    previous = b""
    for number, row in enumerate(rows, 1):
        key = b"".join(row.split()[:1])
        faults = {
            "a blank line or a comment": not key or key.startswith((b"#", b";;")),
            "a byte order mark": key.startswith(b"\xef\xbb\xbf"),
            "a Windows line end": row.endswith(b"\r"),
            "not sorted as LC_ALL=C sorts": key < previous,
            "the gender must be m or f": path.name == "spk2gender"
            and row.split()[1:] not in ([b"m"], [b"f"]),
        }
        if cause := next((cause for cause, found in faults.items() if found), None):
            yield f"{path}:{number}: {cause}"
            return
        previous = key
    if rest:
        yield f"{path}:{len(rows) + 1}: no newline at the end"


def _gaps(data: DataDir) -> Iterator[tuple[str, str]]:
    """Each table that Kaldi needs whole and that is not, with an id that it lacks."""
    for name, table in data.tables.items():
        keys: Collection[str] = data.utterances if name in UTTERANCE_TABLES else data.recordings
        missing = set(data.spk2utt if name in SPEAKER_TABLES else keys) - table.keys()
        if missing and name not in PARTIAL_TABLES:
            yield name, min(missing)


def _sorts_by_speaker(data: DataDir) -> bool:
    speakers = [data.speaker_of(name) for name in sorted(data.utterances)]
    return speakers == sorted(speakers)


def _sortable_ids(speakers: Collection[str]) -> dict[str, str]:
    """Distinct ids with no character at or below `-`: they sort the same with `-...` after them."""
    ids: dict[str, str] = {}
    for speaker in sorted(speakers):
        name = re.sub(r"[\x00-\x2d]", "_", as_id(speaker))
        while name in ids:
            name += "_"
        ids[name] = speaker
    return {speaker: name for name, speaker in ids.items()}


def _with_speaker_prefixes(data: DataDir) -> DataDir:
    prefixes = dict(zip(data.spk2utt, data.spk2utt, strict=True))
    if sorted(prefixes, key=lambda speaker: f"{speaker}-\U0010ffff") != list(prefixes):
        width = len(str(len(prefixes)))
        prefixes = {speaker: f"{index:0{width}d}" for index, speaker in enumerate(prefixes)}
    new = {name: f"{prefixes[data.speaker_of(name)]}-{name}" for name in data.utterances}
    log.warning("renamed the utterances to sort by speaker: '%s' is now '%s'", *min(new.items()))

    def renamed(table: Mapping[str, Any]) -> dict[str, Any]:
        return {new[key]: value for key, value in table.items()}

    whole = data.segments is None  # then recordings have the ids of their utterances
    affected = UTTERANCE_TABLES + (RECORDING_TABLES if whole else ())
    return DataDir(
        renamed(data.recordings) if whole else data.recordings,
        None if whole else renamed(data.utterances),
        renamed(data.utt2spk),
        {name: renamed(t) if name in affected else t for name, t in data.tables.items()},
    )
