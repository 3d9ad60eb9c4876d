"""The files that a diarization run leaves for its user."""

from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from spkseg.io.audio.spool import Spool
from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.labels.rttm import write_rttm
from spkseg.io.labels.turn_table import read_transcript, write_turns
from spkseg.io.store.archive import Labelled, read_archive, write_archive
from spkseg.io.store.owned import owned_files, remove_owned
from spkseg.io.store.text import write_table
from spkseg.pipeline.diarize import planning
from spkseg.pipeline.diarize.experiment import Experiment, remove_reels
from spkseg.pipeline.diarize.in_memory import Diarization
from spkseg.pipeline.diarize.merging import merged
from spkseg.pipeline.runs.folder import DURATIONS, PAGE, TRANSCRIPT, TURNS, warn_of_stale_exports
from spkseg.turns import Said, Turn, spans_of

if TYPE_CHECKING:
    from spkseg.pipeline.runs.score import Reference


def write_results(
    experiment: Experiment,
    data: DataDir,
    fresh: Diarization,
    truth: "Reference | None",
    spool: Spool,
) -> Diarization:
    """Gives all the run's turns. The tables come first, and stand if the report is interrupted."""
    run, archive = experiment.path, read_archive(experiment.path)
    audio = experiment.audio_fingerprints()
    earlier = experiment.earlier_results(data, archive)
    result = merged(fresh, data, earlier)
    durations = {name: f"{seconds:.3f}" for name, seconds in result.durations.items()}
    kept = data.tables.get(planning.TABLE, {})
    said = _with_words(run, result.turns, earlier, kept)
    page = None
    if experiment.config.report:
        from spkseg.reports.earlier_page import EarlierPage

        page = EarlierPage(run / PAGE, earlier)
    # Whatever is about other audio goes before the archive forgets that audio.
    is_stale = earlier.keys() != archive.labelled.keys() or not earlier or not page
    remove_owned([run / PAGE] * is_stale + [run / TRANSCRIPT] * (not any(t.text for t in said)))
    with owned_files(run) as staging:
        write_table(staging / DURATIONS, durations)
        if result.failed:
            write_table(staging / "failed", result.failed)
        write_rttm(staging / "roles.rttm", spans_of(result.turns, "role"))
        write_rttm(staging / "speakers.rttm", spans_of(result.turns, "speaker"))
        write_turns(staging / TURNS, result.turns, starts=data.start_times)
        if (run / TRANSCRIPT).exists():
            write_turns(staging / TRANSCRIPT, said, Said._fields, data.start_times)
    keys = planning.result_keys(data, experiment.config, audio)
    archive.labelled = {
        n: Labelled(keys[n], audio.get(n, ""), s, []) for n, s in result.durations.items()
    }
    for turn in result.turns:
        archive.labelled[turn.recording].turns.append(turn)
    write_archive(run, archive)
    warn_of_stale_exports(run)
    reference = None
    try:
        if truth:
            truth.require_within(result.durations)
            reference = truth.spans
    finally:  # a reference that is refused does not cost the run its report
        if page:
            from spkseg.reports.page import write_page

            data = replace(data, tables={**data.tables, "reco2dur": durations})
            write_page(run, data, said, result.distances, reference, result.failed, page, spool)
        else:
            remove_reels(run)
    return result


def _with_words(
    run: Path, turns: Sequence[Turn], same_audio: Container[str], kept: Container[str]
) -> list[Said]:
    """A turn keeps its words, and in a recording that was kept, the transcript's labels too."""
    rows = read_transcript(run / TRANSCRIPT) if (run / TRANSCRIPT).exists() else []
    before = {row[:3]: row for row in rows if row.recording in same_audio}
    found = ((turn, before.get(turn[:3], Said(*turn, "", ""))) for turn in turns)
    return [row if turn.recording in kept else Said(*turn, *row[6:]) for turn, row in found]


def summary(result: Diarization) -> str:
    count = len(result.durations)
    roles = sorted({turn.role for turn in result.turns})
    turns = [f"{sum(turn.role == role for turn in result.turns)} {role} turns" for role in roles]
    minutes = sum(result.durations.values()) / 60
    return (
        f"{' and '.join(turns) or 'no speech'} in {count} recording{'s' * (count != 1)} "
        f"({minutes:.1f} min)"
    )
