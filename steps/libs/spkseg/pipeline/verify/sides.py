"""The utterances of a data directory as sides: streams on disk, and the labels of its tables."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from spkseg.errors import SpksegError
from spkseg.io.kaldi.archives import ScpReader
from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.store.text import Line, read_table
from spkseg.jobs.tasks import Jobs
from spkseg.kernels.threads import parallel_map
from spkseg.pipeline.verify.feature_store import refuse_all, stored_streams
from spkseg.pipeline.verify.transcripts import annotate
from spkseg.progress import progress
from spkseg.verification.background import BackgroundConfig
from spkseg.verification.common import CommonModels
from spkseg.verification.side import Side
from spkseg.verification.systems import system_names


def load_sides(
    folder: Path,
    data: DataDir,
    config: BackgroundConfig,
    jobs: Jobs,
    names: Collection[str] | None = None,
    summed: bool = False,
    one_signal: bool = True,
    failed: dict[str, str] | None = None,
) -> dict[str, Side]:
    """All utterances of `data`, which was read from `folder`, or those in `names`. Not prepared.

    Unreadable recordings are an error, unless there is a `failed` to take their causes.
    """
    part, systems = data if names is None else data.subset(names), system_names(config.systems)
    vectors = _table_for(folder / "xvector.scp", part) if "xvector" in systems else {}
    sessions = part.tables.get("utt2session", {})
    if sessions and (missing := part.utterances.keys() - sessions.keys()):
        raise SpksegError(f"{folder / 'utt2session'}: no row for utterance '{min(missing)}'")
    causes = {} if failed is None else failed
    streams, sides = stored_streams(part, config, jobs, summed, one_signal, causes), {}
    if failed is None:
        refuse_all("recordings cannot be read", list(causes.values()))

    def label(table: str, key: str) -> str:
        return data.tables.get(table, {}).get(key, "")

    for name, entries in streams.items():
        sides[name] = Side(
            name,
            ScpReader(entries | ({"xvector": vectors[name]} if vectors else {})),
            speaker=data.speaker_of(name),
            session=sessions[name] if sessions else _session_of(name, data),
            gender=label("spk2gender", data.speaker_of(name)),
            channel=label("utt2channel", name),
            language=label("utt2lang", name),
            words=label("text", name).split(),
        )
    return annotate(sides, folder, data) if {"psmfcc", "wlm"} & set(systems) else sides


def prepared(common: CommonModels, sides: Mapping[str, Side]) -> dict[str, Side]:
    found = progress(parallel_map(common.prepare, sides.values()), "speech", len(sides))
    return dict(zip(sides, found, strict=True))


def _session_of(name: str, data: DataDir) -> str:
    """The recording of a segment; else the id less its last field, as in speaker-chapter-0001."""
    if data.segments is not None:
        return data.segments[name].recording
    return re.sub(r"[-_][^-_]*$", "", name)


def _table_for(path: Path, data: DataDir) -> dict[str, Line]:
    table = read_table(path, data.utterances)
    if missing := data.utterances.keys() - table.keys():
        raise SpksegError(f"{path}: no row for utterance '{min(missing)}'")
    return table
