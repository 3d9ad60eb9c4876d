"""What a run is given: audio files or a data directory, reduced to what the system may see."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from spkseg.errors import SpksegError
from spkseg.io.audio.reading import count_channels
from spkseg.io.audio.recordings import find_recordings
from spkseg.io.audio.source import AudioError
from spkseg.io.kaldi.datadir import DataDir, Segment, read_data_dir, read_segments
from spkseg.pipeline.diarize.settings import InputConfig

log = logging.getLogger(__name__)

POOL_NAME = "pool"
NOTED_RECORDINGS = 5


def gather_input(
    audio: Sequence[Path],
    data_dir: Path | None,
    segments: Path | None,
    config: InputConfig,
    out: Path | None,
) -> DataDir:
    """Speakers, roles and text of a data directory are left behind."""
    if bool(audio) == bool(data_dir):
        raise SpksegError("give either audio files and folders, or a data directory")
    if out and data_dir and out.resolve().is_relative_to(data_dir.resolve()):
        raise SpksegError(f"{out}: the output cannot go inside the data directory {data_dir}")
    given = read_data_dir(data_dir) if data_dir else DataDir(find_recordings(audio, skip=out))
    spans = read_segments(segments, given.recordings) if segments else given.segments
    if spans is not None and not spans:
        raise SpksegError(f"{segments or data_dir}: the segments file is empty")
    kept = ["reco2num_spk", "reco2pool"]
    if config.given_feats:
        if missing := set(given.utterances) - set(given.tables.get("feats.scp", ())):
            raise SpksegError(f"given-feats: no feats.scp entry for utterance '{min(missing)}'")
        spans, kept = given.utterances, [*kept, "feats.scp", "vad.scp"]
    elif "feats.scp" in given.tables:
        log.info("%s/feats.scp is not used; --given-feats true would use it", data_dir)
    tables = {name: given.tables[name] for name in kept if name in given.tables}
    if config.pool:
        tables["reco2pool"] = dict.fromkeys(given.recordings, POOL_NAME)
    recordings = {
        name: replace(source, channel=source.channel or config.channel)
        for name, source in given.recordings.items()
    }
    if spans is not None:  # to the millisecond, as they are stored
        spans = {name: _rounded(span) for name, span in spans.items()}
    return DataDir(recordings, spans, tables=tables)


def note_channels(data: DataDir) -> None:
    """Log what is read of each file that has several channels."""
    noted = 0
    for name, source in data.recordings.items():
        try:
            channels = 1 if source.is_command else count_channels(source)
        except AudioError:  # reported when the recording is read
            continue
        if channels > 1 and (noted := noted + 1) <= NOTED_RECORDINGS:
            choice = f"reading channel {source.channel}" if source.channel else "mixing them"
            log.info("%s has %d channels: %s (see --channel)", name, channels, choice)
    if noted > NOTED_RECORDINGS:
        log.info("likewise for %d more recordings", noted - NOTED_RECORDINGS)


def _rounded(span: Segment) -> Segment:
    start, end = round(span.start, 3), round(span.end, 3)
    return Segment(span.recording, start, round(start + 0.001, 3) if end == start else end)
