"""Validating, fixing, subsetting, combining and splitting data directories."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spkseg.errors import SpksegError
from spkseg.io.audio.source import AudioError
from spkseg.io.kaldi.datadir import (
    SPEAKER_TABLES,
    TO_THE_END,
    UTTERANCE_TABLES,
    DataDir,
    read_data_dir,
)
from spkseg.io.kaldi.rules import MEASURING_RATE, TABLES, kaldi_problems, write_for_kaldi
from spkseg.io.store.owned import owned_directory
from spkseg.io.store.text import Line, composed, read_lines, speller, write_lines
from spkseg.progress import progress

log = logging.getLogger(__name__)

# As in Kaldi's fix_data_dir.sh, an utterance stays only if each of these that exists has it.
ESSENTIAL_TABLES = ("utt2spk", "text", "feats.scp", "vad.scp")


def save(out: Path, parts: Mapping[str, DataDir], *sources: Path) -> None:
    """Write each part to its subfolder of `out`; the name "" is `out` itself."""
    with owned_directory(out, *sources) as folder:
        for name, data in parts.items():
            write_for_kaldi(folder / name, data)
    others = {file.name for source in sources for file in source.glob("[!.]*") if file.is_file()}
    if others := others - set(TABLES):
        log.info("not carried over: %s", ", ".join(sorted(others)))


def problems_in(path: Path, data: DataDir, decode: bool) -> Iterator[str]:
    """With `decode`, also whether all audio can be read and holds its segments."""
    yield from kaldi_problems(path, data)
    for name, source in progress(data.recordings.items(), "recordings"):
        if not source.is_command and not Path(source.location).is_file():
            yield f"{path / 'wav.scp'}: recording '{name}': no file {source.location}"
        elif decode:
            try:
                for _ in data.utterance_audio(name, MEASURING_RATE):
                    pass
            except AudioError as error:
                yield f"{path}: recording '{name}': {error}"


def read_repaired(path: Path) -> DataDir:
    """Read a data directory, leaving out repeated rows, empty segments and rows with no partner."""
    tables = {name: _read_rows(path / name) for name in TABLES if (path / name).exists()}
    if "wav.scp" not in tables:
        return read_data_dir(path)  # which says so
    spk2utt = tables.pop("spk2utt", {})
    if spk2utt and "utt2spk" not in tables:
        tables["utt2spk"] = _inverted(spk2utt)
    recordings = tables["wav.scp"].keys()
    utterances = set(recordings)
    if "segments" in tables:
        utterances = {key for key, row in tables["segments"].items() if _is_usable(row, recordings)}
    utterances = utterances.intersection(*(tables[n] for n in ESSENTIAL_TABLES if n in tables))
    if not utterances:
        raise SpksegError(f"{path}: no utterance is in all of the tables")
    speakers = utterances
    if "utt2spk" in tables:
        speakers = {composed("".join(tables["utt2spk"][u].text.split()[1:2])) for u in utterances}
    with TemporaryDirectory() as folder:
        for name, rows in tables.items():
            is_by_utterance = name in (*UTTERANCE_TABLES, "segments", "utt2spk")
            keys = recordings if "segments" in tables else utterances
            keys = utterances if is_by_utterance else speakers if name in SPEAKER_TABLES else keys
            _write_kept(Path(folder, name), rows, keys)
        try:
            return read_data_dir(Path(folder))
        except SpksegError as error:
            raise SpksegError(str(error).replace(folder, str(path))) from None


def read_ids(path: Path, known: Collection[str], what: str) -> set[str]:
    """The first word of each line, so that a table serves as a list."""
    spell = speller(known)
    lines = {spell(line.text.split()[0]): line for line in read_lines(path)}
    for name, line in lines.items():
        if name not in known:
            raise line.error(f"unknown {what} '{name}'")
    return set(lines)


def combine(paths: Sequence[Path]) -> DataDir:
    """An id may be in several directories only if they agree about it."""
    parts = [read_data_dir(path) for path in paths]
    merged: dict[str, dict[str, Any]] = defaultdict(dict)
    for path, part in zip(paths, parts, strict=True):
        utt2spk = {name: part.speaker_of(name) for name in part.utterances}
        own = {"wav.scp": part.recordings, "segments": part.utterances, "utt2spk": utt2spk}
        for name, table in (own | dict(part.tables)).items():
            for key, value in table.items():
                if merged[name].setdefault(key, value) != value:
                    raise SpksegError(
                        f"{path / name}: '{key}' means something else in an earlier directory"
                    )
    recordings, segments, speakers = (merged.pop(n) for n in ("wav.scp", "segments", "utt2spk"))
    data = DataDir(recordings, segments, speakers, dict(merged))
    return data if any(part.segments for part in parts) else replace(data, segments=None)


def groups_of(data: DataDir, by: str) -> list[list[str]]:
    """The utterances of each speaker, or of each recording or pool of recordings."""
    if by == "speaker":
        return list(data.spk2utt.values())
    pools = data.tables.get("reco2pool", {})
    groups: dict[tuple[bool, str], list[str]] = defaultdict(list)
    for recording, utterances in data.by_recording.items():
        groups[recording in pools, pools.get(recording, recording)] += utterances
    return [group for group in groups.values() if group]


def _read_rows(path: Path) -> dict[str, Line]:
    rows: dict[str, Line] = {}
    for line in read_lines(path):
        key = composed(line.text.split()[0])
        if rows.setdefault(key, line).text.split() != line.text.split():
            raise line.error(f"'{key}' has another value on line {rows[key].number}; remove one")
    return rows


def _inverted(spk2utt: Mapping[str, Line]) -> dict[str, Line]:
    utt2spk: dict[str, Line] = {}
    for speaker, line in spk2utt.items():
        for name in composed(line.text).split()[1:]:
            if name in utt2spk:
                raise line.error(f"utterance '{name}' is listed twice")
            utt2spk[name] = Line(line.path, len(utt2spk) + 1, f"{name} {speaker}")
    return utt2spk


def _is_usable(segment: Line, recordings: Collection[str]) -> bool:
    _, recording, first, last = segment.fields("utterance recording start end", 4)
    start, end = segment.number_from(first, "start"), segment.number_from(last, "end")
    return composed(recording) in recordings and (end > start or end == TO_THE_END)


def _write_kept(path: Path, rows: Mapping[str, Line], keys: Collection[str]) -> None:
    """Rows stay on their lines, so that a message about the copy is true of the original."""
    if dropped := [line for key, line in rows.items() if key not in keys]:
        log.info("%s: left out %d of %d rows, from here", dropped[0].place, len(dropped), len(rows))
    kept = {line.number: line.text for key, line in rows.items() if key in keys}
    write_lines(path, (kept.get(number, "") for number in range(1, max(kept, default=0) + 1)))
