"""The streams of each utterance, in Kaldi archives, under keys made of the audio and the settings.

Runs that share a work folder therefore share features, and never read stale ones.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from functools import cache
from pathlib import Path
from secrets import token_hex
from typing import Any

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.audio.fingerprint import fingerprint
from spkseg.io.audio.source import AudioSource
from spkseg.io.kaldi.archives import write_archive
from spkseg.io.kaldi.datadir import DataDir, Segment, read_utterances
from spkseg.io.store.stamp import digest
from spkseg.io.store.text import Line, read_table, write_table
from spkseg.jobs.batch import attempt_each
from spkseg.jobs.tasks import Jobs, Share
from spkseg.options import configure, settings_from, values_of
from spkseg.pipeline.verify.front_ends import front_ends
from spkseg.verification.background import BackgroundConfig
from spkseg.verification.side import RATE, FrontEnd

STORE_VERSION = 1
NAMED_FAULTS = 20


def stored_streams(
    data: DataDir,
    config: BackgroundConfig,
    jobs: Jobs,
    summed: bool,
    one_signal: bool,
    failed: dict[str, str],
) -> dict[str, dict[str, Line]]:
    """Where each stream of each utterance is. What the store lacks is computed first.

    `failed` gets the cause for each recording that cannot be read.
    """
    store, identify = (jobs.folder / "features").absolute(), cache(_identity)
    settings = {
        stream: repr(end) + " of a mix" * (not one_signal)
        for stream, end in front_ends(config, summed).items()
    }
    keys = {
        name: {
            stream: digest([STORE_VERSION, identify(data.recordings[at]), start, end, how])
            for stream, how in settings.items()
        }
        for name, (at, start, end) in data.utterances.items()
    }
    index, wanted = _read_index(store), {}
    for recording, segments in data.by_recording.items():
        lacking = {
            name: (segment, missing)
            for name, segment in segments.items()
            if (missing := {stream: key for stream, key in keys[name].items() if key not in index})
        }
        if lacking:
            wanted[recording] = astuple(data.recordings[recording]), lacking, one_signal
    if wanted:
        task = {"store": str(store), "values": values_of(config), "wanted": wanted}
        with jobs.run("make_features", make_features, len(wanted), **task) as shares:
            failed |= {k: line.text for s in shares for k, line in read_table(s / "failed").items()}
        index = _read_index(store)
    read = (name for name in keys if data.utterances[name].recording not in failed)
    return {name: {stream: index[key] for stream, key in keys[name].items()} for name in read}


def refuse_all(what: str, faults: Sequence[str]) -> None:
    """Name the faults together, so that they can be mended at once."""
    if faults:
        rest = [f"and {len(faults) - NAMED_FAULTS} more"] * (len(faults) > NAMED_FAULTS)
        raise SpksegError("\n  ".join([f"{what} ({len(faults)}):", *faults[:NAMED_FAULTS], *rest]))


def make_features(
    share: Share, store: str, values: Mapping[str, object], wanted: Mapping[str, Any]
) -> None:
    ends = front_ends(configure(BackgroundConfig(), settings_from(values, "the task")))

    def analyse(recording: str) -> list[tuple[str, np.ndarray]]:
        source, lacking, one_signal = wanted[recording]
        return list(_streams_of(AudioSource(*source), lacking, one_signal, ends))

    failed: dict[str, str] = {}
    found = attempt_each(analyse, share.of(list(wanted)), failed, "features")
    archive = Path(store, f"{token_hex(8)}.ark")
    entries = write_archive(archive, (item for _, items in found for item in items))
    offsets = {key: entry.rpartition(":")[2] for key, entry in entries.items()}
    write_table(archive.with_suffix(".offsets"), offsets)
    write_table(share.out / "failed", failed)


def _streams_of(
    source: AudioSource,
    lacking: Mapping[str, Any],
    one_signal: bool,
    ends: Mapping[str, FrontEnd],
) -> Iterator[tuple[str, np.ndarray]]:
    segments = {name: Segment(*segment) for name, (segment, _) in lacking.items()}
    for name, samples in read_utterances(source, segments, RATE, one_signal):
        for stream, key in lacking[name][1].items():
            yield key, ends[stream].compute(samples)


def _identity(source: AudioSource) -> str:
    """A command may read other files when it runs in another folder."""
    return digest([astuple(source), source.is_command and str(Path.cwd()), fingerprint(source)])


def _read_index(store: Path) -> dict[str, Line]:
    return {
        key: line._replace(text=f"{archive}:{line.text}")
        for archive in sorted(store.glob("*.ark"))
        if archive.with_suffix(".offsets").exists()
        for key, line in read_table(archive.with_suffix(".offsets")).items()
    }
