"""What a run is given: audio files or a data directory, reduced to what the system may see."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from spkseg.errors import SpksegError
from spkseg.io.audio.envelopes import distinct_signals
from spkseg.io.audio.fingerprint import fingerprint
from spkseg.io.audio.reading import read_envelopes, read_header
from spkseg.io.audio.recorder_names import parse_time
from spkseg.io.audio.recordings import find_recordings, some_of
from spkseg.io.audio.source import MIX, AudioError, OpenAudio
from spkseg.io.audio.twins import find_twins
from spkseg.io.kaldi.datadir import SIDES, DataDir, Segment, read_data_dir, read_segments
from spkseg.io.labels.reading import id_finder
from spkseg.io.store.archive import Archive
from spkseg.kernels.threads import parallel_map
from spkseg.pipeline.diarize.pooling import find_pools
from spkseg.pipeline.diarize.settings import DiarizeConfig

log = logging.getLogger(__name__)

POOL_NAME = "pool"
T = TypeVar("T")


def gather_input(
    audio: Sequence[Path],
    data_dir: Path | None,
    segments: Path | None,
    settings: DiarizeConfig,
    out: Path | None,
    archive: Archive | None = None,
) -> DataDir:
    """Speakers, roles and text of a data directory are left behind.

    `archive` gives the ids and channels of earlier runs, and gets those of this one.
    """
    config, archive = settings.input, archive or Archive()
    if bool(audio) == bool(data_dir):
        raise SpksegError("give either audio files and folders, or a data directory")
    if out and data_dir and out.resolve().is_relative_to(data_dir.resolve()):
        raise SpksegError(f"{out}: the output cannot go inside the data directory {data_dir}")
    given = (
        read_data_dir(data_dir) if data_dir else DataDir(find_recordings(audio, out, archive.ids))
    )
    spans = read_segments(segments, given.recordings) if segments else given.segments
    if spans is not None and not spans:
        raise SpksegError(f"{segments or data_dir}: the segments file is empty")
    kept = ["reco2num_spk", "reco2pool", "reco2time"]
    if config.given_feats:
        if segments:
            raise SpksegError("--given-feats has features for its own segments, not for --segments")
        if missing := set(given.utterances) - set(given.tables.get("feats.scp", ())):
            raise SpksegError(f"given-feats: no feats.scp entry for utterance '{min(missing)}'")
        spans, kept = given.utterances, [*kept, "feats.scp", "vad.scp"]
    elif "feats.scp" in given.tables:
        log.info("%s/feats.scp is not used; --given-feats true would use it", data_dir)
    tables = {name: given.tables[name] for name in kept if name in given.tables}
    if config.pool == "true":
        tables["reco2pool"] = dict.fromkeys(given.recordings, POOL_NAME)
    if spans is not None:  # to the millisecond, as they are stored
        spans = {name: _rounded(span) for name, span in spans.items()}
    recordings = {
        name: replace(source, channel=source.channel or config.channel)
        for name, source in given.recordings.items()
    }
    headers = {}
    for source in recordings.values():
        # A command costs a process to look into, so that is done only where it can matter.
        if not source.is_command or source.channel == MIX or "reco2pool" in tables:
            with suppress(AudioError):  # reported when the recording is read
                headers[source.location] = read_header(source)
    if config.pool == "auto" and _may_pool(settings, tables):
        files = {n: Path(s.location) for n, s in recordings.items() if not s.is_command}
        seconds = {n: headers[str(f)].seconds for n, f in files.items() if str(f) in headers}
        if pools := find_pools({name: files[name] for name in seconds}, seconds):
            tables["reco2pool"], names = pools, sorted(set(pools.values()))
            log.info("%d short files are pooled (see --pool): %s", len(pools), some_of(names))
    sides = given.tables.get("reco2file_and_channel", {})
    is_ours = tables.get("reco2pool") is not given.tables.get("reco2pool")
    if times := _start_times(settings.archive.start_time, recordings):
        tables["reco2time"] = {**tables.get("reco2time", {}), **times}
    data = DataDir(recordings, spans, tables=tables)
    data = _by_signal(data, headers, sides, is_ours, archive.channels)
    if "reco2pool" not in tables or (spans is not None and is_ours and config.pool == "auto"):
        return data  # pooling that nobody asked for must not cost a given segment its label
    return _without_twins(data, headers)


def _start_times(entries: str, recordings: Collection[str]) -> dict[str, str]:
    times, find = {}, id_finder(recordings if entries else ())
    for entry in filter(None, map(str.strip, entries.split(","))):
        name, _, time = entry.rpartition("=")
        name = find(name.strip()) if name or len(recordings) > 1 else min(recordings)
        if name not in recordings:
            raise SpksegError(
                f"start-time '{entry}': expected TIME for a single recording, or "
                f"RECORDING=TIME with an id such as '{min(recordings)}'"
            )
        times[name] = parse_time(time, "start-time").isoformat()
    return times


def _may_pool(config: DiarizeConfig, tables: Mapping[str, object]) -> bool:
    """Only the default system on radio, and not where the user gave pools or speaker counts."""
    cluster = config.cluster
    is_counted = cluster.num_speakers or cluster.max_speakers or cluster.min_speakers > 1
    is_told = is_counted or "reco2pool" in tables or "reco2num_spk" in tables
    return config.method == "default" and cluster.system.roles and not is_told


def _by_signal(
    data: DataDir,
    headers: Mapping[str, OpenAudio],
    sides: Mapping[str, str],
    one_pool: bool,
    known: dict[str, list[int]],
) -> DataDir:
    """A recording for each unrelated channel or track, and a pool for each such channel.

    `known` has the distinct signals of files, by their fingerprints.
    """

    def channels_to_read(name: str) -> list[int]:
        source = data.recordings[name]
        if source.channel == MIX and name in sides:
            return [SIDES[sides[name][-1].upper()]]
        with suppress(AudioError):
            if source.channel == MIX:
                found = None if source.is_command else known.get(fingerprint(source))
                found = found or distinct_signals(read_envelopes(source))
                known[fingerprint(source)] = found
                if found == [MIX] and len(headers[source.location].tracks) > 1:
                    return [1]
                if len(found) == 1 or data.segments is None:  # or else reading it will fail
                    return found
        return [source.channel]

    counts = {location: sum(header.tracks) for location, header in headers.items()}
    several = [name for name, s in data.recordings.items() if counts.get(s.location, 1) > 1]
    if not several:
        return data
    chosen = dict(zip(several, parallel_map(channels_to_read, several), strict=True))
    recordings, origins, notes = {}, {}, defaultdict(list)
    for name, source in data.recordings.items():
        channels = chosen.get(name, [source.channel])
        for channel in channels:
            own = f"{name}-ch{channel}" if len(channels) > 1 else name
            if own != name and own in data.recordings:
                raise SpksegError(f"channel {channel} of {name} needs the id {own}; rename one")
            recordings[own], origins[own] = replace(source, channel=channel), name
            if name in chosen:
                how = f"reading channel {channel}" if channel else "mixing them"
                notes[f"{counts[source.location]} channels: {how}"].append(own)
    for note, names in notes.items():
        log.info(
            "%s %s %s (see --channel)", some_of(names), "has" if len(names) == 1 else "have", note
        )
    tables = dict(data.tables)
    for table in {"reco2pool", "reco2num_spk", "reco2time"} & tables.keys():
        rows = data.tables[table]
        tables[table] = {own: rows[name] for own, name in origins.items() if name in rows}
    # Channels that the user chose stay in their pool, unless --pool would join those of one file.
    uses = Counter(source.location for source in set(recordings.values()))
    apart = {
        own: source.channel
        for own, source in recordings.items()
        if source.channel != data.recordings[origins[own]].channel
        or (one_pool and uses[source.location] > 1)
    }
    if pools := tables.get("reco2pool"):
        tables["reco2pool"] = _pools_by_channel(pools, apart)
    return DataDir(dict(sorted(recordings.items())), data.segments, tables=tables)


def _pools_by_channel(pools: Mapping[str, str], channels: Mapping[str, int]) -> dict[str, str]:
    in_use = Counter(pool for pool, _ in {(pools.get(n), c) for n, c in channels.items()})
    return {
        name: f"{pool}-ch{channels[name]}" if name in channels and in_use[pool] > 1 else pool
        for name, pool in pools.items()
    }


def _without_twins(data: DataDir, headers: Mapping[str, OpenAudio]) -> DataDir:
    """A copy would double its speakers. One with segments of its own is not a copy."""

    def times(name: str) -> list[tuple[float, float]]:
        return [(span.start, span.end) for span in data.by_recording[name].values()]

    twins: dict[str, str] = {}
    for names in data.pools.values():
        sources = {n: s for n in names if (s := data.recordings[n]).location in headers}
        found = find_twins(sources, headers)
        twins |= {copy: first for copy, first in found.items() if times(copy) == times(first)}
    if not twins:
        return data
    pairs = [f"{copy} (of {twins[copy]})" for copy in sorted(twins)]
    log.info("left out of the pool, as copies: %s", some_of(pairs))
    gone = {key for name in twins for key in (name, *data.by_recording[name])}

    def kept(table: Mapping[str, T]) -> dict[str, T]:
        return {key: value for key, value in table.items() if key not in gone}

    tables = {name: kept(table) for name, table in data.tables.items()}
    return DataDir(kept(data.recordings), data.segments and kept(data.segments), tables=tables)


def _rounded(span: Segment) -> Segment:
    start, end = round(span.start, 3), round(span.end, 3)
    return Segment(span.recording, start, round(start + 0.001, 3) if end == start else end)
