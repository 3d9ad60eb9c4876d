"""Running again in one folder: which corrections hold, and which recordings need no new work.

A run's data directory marks the latter in `reco2kept`. Those marked `context` are heard once more,
beside the new ones of their pool, so that these get the same speakers; their turns stay too.
"""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import xxhash

from spkseg.errors import SpksegError
from spkseg.io.audio.fingerprint import files_behind, opening_of
from spkseg.io.audio.recordings import some_of
from spkseg.io.kaldi.datadir import MAX_OVERSHOOT, DataDir
from spkseg.io.labels.reading import read_marked_labels
from spkseg.io.labels.turn_table import read_turns
from spkseg.io.store.archive import ARCHIVE, Archive, Labelled, read_archive
from spkseg.io.store.stamp import digest, file_digest, read_stamp
from spkseg.pipeline.diarize import corrections
from spkseg.pipeline.diarize.settings import DiarizeConfig
from spkseg.pipeline.diarize.stages import STAGES
from spkseg.pipeline.runs.folder import CORRECTIONS, DATA, TURNS, read_run
from spkseg.turns import UNSCORED, by_recording, role_of

log = logging.getLogger(__name__)

TABLE, KEPT, CONTEXT = "reco2kept", "kept", "context"
# The context of a pool's new recordings ends at so many turns, or seconds.
CONTEXT_TURNS, CONTEXT_SECONDS = 100, 1800
LIBRARY = Path(__file__).parents[2]


def archive_of(run: Path | None) -> Archive:
    """A folder from before there were archives gives its ids and its speakers' labels."""
    if run is None or (run / ARCHIVE).exists():
        return read_archive(run) if run else Archive()
    archive = Archive()
    with suppress(SpksegError, OSError):
        data, audio = read_run(run), (read_stamp(run / DATA) or {}).get("audio")
        for name, source in data.recordings.items():
            archive.ids[source.location] = name.removesuffix(f"-ch{source.channel}"), 0
            archive.labelled[name] = Labelled(
                "", audio[name] if isinstance(audio, dict) else "", 0, []
            )
        for turn in read_turns(run / TURNS):
            if turn.recording in archive.labelled:
                archive.labelled[turn.recording].turns.append(turn)
    return archive


def with_given_corrections(
    data: DataDir, config: DiarizeConfig, run: Path | None, archive: Archive
) -> DataDir:
    """A file replaces the corrections in `archive` for each recording of which it has a row."""
    given, files = config.archive.corrections, []
    if run and (run / CORRECTIONS).is_file():
        if (found := file_digest(run / CORRECTIONS)) != archive.picked_up:
            files.append(run / CORRECTIONS)
        archive.picked_up = found
    if given.lower() == "none":
        archive.corrections.clear()
    else:
        for path in filter(None, [*files, config.archive.file]):
            _read_corrections(path, data, config, archive)
    rows = {}
    for name in archive.corrections.keys() & data.recordings.keys():
        opening, row = archive.corrections[name]
        if opening == opening_of(data.recordings[name]):
            rows[name] = row
        else:
            log.warning("%s is other audio than was corrected; its corrections are not used", name)
    return replace(data, tables={**data.tables, corrections.TABLE: rows}) if rows else data


def _read_corrections(path: Path, data: DataDir, config: DiarizeConfig, archive: Archive) -> None:
    known = {*data.recordings, *archive.labelled, *(name for name, _ in archive.ids.values())}
    marked = read_marked_labels(path, known, others="refuse")
    for name, spans in by_recording(marked).items():
        fixed = [span for span in spans if marked[span] and span.label not in UNSCORED]
        seconds = archive.labelled[name].seconds if name in archive.labelled else 0
        for span in fixed:
            where = f"{path}: '{span.label}' at {span.start:g} s of {name}"
            if bool(role_of(span.label)) != config.cluster.system.roles:
                wanted = (
                    "must" if config.cluster.system.roles else "cannot, in a run without roles,"
                )
                raise SpksegError(f"{where} {wanted} start with controller or pilot")
            if seconds and span.end > seconds + MAX_OVERSHOOT:
                raise SpksegError(f"{where} ends after the recording, at {span.end:g} s")
        if name in data.recordings:
            archive.corrections.pop(name, None)
            if fixed:
                opening = opening_of(data.recordings[name])
                archive.corrections[name] = opening, corrections.as_row(fixed)
    log.info("%s: %d corrected turns", path, sum(marked.values()))


def result_keys(data: DataDir, config: DiarizeConfig, audio: Mapping[str, str]) -> dict[str, str]:
    """A digest of all that each recording's turns depend on, except the rest of its pool."""
    settings = digest([_library(), *(stage.options(config) for stage in STAGES if stage.options)])
    fixed, counts = (data.tables.get(name, {}) for name in (corrections.TABLE, "reco2num_spk"))
    keys = {}
    for pool, names in data.pools.items():
        shared = digest([settings, pool, [(n, fixed[n]) for n in names if n in fixed]])
        for name in names:
            source, segments = data.recordings[name], data.segments and data.by_recording[name]
            own = source.location, source.channel, audio.get(name), segments, counts.get(name)
            keys[name] = digest([shared, *own])
    return keys


@cache
def _library() -> str:
    """A digest of this code and its models."""
    files = (path for path in sorted(LIBRARY.rglob("*.*")) if path.suffix in (".py", ".npz"))
    return xxhash.xxh3_64_hexdigest(b"".join(path.read_bytes() for path in files))


def planned(
    data: DataDir, config: DiarizeConfig, audio: Mapping[str, str], archive: Archive
) -> DataDir:
    """The paper's method is scored by its dendrograms, which are not kept."""
    if (
        not (archive.labelled and config.archive.reuse)
        or config.method == "paper"
        or config.input.given_feats
    ):
        return data
    keys, plan, cluster = result_keys(data, config, audio), dict[str, str](), config.cluster
    is_counted = cluster.num_speakers or cluster.max_speakers or cluster.min_speakers > 1
    is_told = is_counted or cluster.controller_at or "reco2num_spk" in data.tables
    for names in data.pools.values():
        same = {
            name: archive.labelled[name]
            for name in names
            if name in archive.labelled
            and archive.labelled[name].key == keys[name]
            and files_behind(data.recordings[name])  # or else no change would show
        }
        if len(same) == len(names) or not is_told:
            plan |= dict.fromkeys(same, KEPT) | dict.fromkeys(_context(names, same), CONTEXT)
    if not plan:
        return data
    new = [name for name in data.recordings if name not in plan]
    log.info("kept: %d; new or changed: %s", len(plan), some_of(new) or "none")
    return replace(data, tables={**data.tables, TABLE: plan})


def _context(names: Sequence[str], same: Mapping[str, Labelled]) -> list[str]:
    """The unchanged recordings that are nearest to the others in the pool's order."""
    is_same = np.array([name in same for name in names])
    old, new = np.flatnonzero(is_same), np.flatnonzero(~is_same)
    if not len(new):
        return []
    after = np.searchsorted(new, old)
    away = np.abs(new[np.clip([after - 1, after], 0, len(new) - 1)] - old).min(axis=0)
    chosen, turns, seconds = [], 0, 0.0
    for place in old[np.argsort(away, kind="stable")]:
        if turns < CONTEXT_TURNS and seconds < CONTEXT_SECONDS:
            chosen.append(name := names[place])
            turns, seconds = turns + len(same[name].turns), seconds + same[name].seconds
    return chosen


def pools_to_label(data: DataDir) -> dict[str, list[str]]:
    plan = data.tables.get(TABLE, {})
    pools = {pool: [n for n in own if plan.get(n) != KEPT] for pool, own in data.pools.items()}
    return {pool: own for pool, own in pools.items() if own}
