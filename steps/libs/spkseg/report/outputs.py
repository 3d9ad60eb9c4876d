"""The files that a diarization run leaves for its user."""

from dataclasses import replace
from typing import TYPE_CHECKING

from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.labels.rttm import write_rttm
from spkseg.io.labels.turn_table import write_turns
from spkseg.io.store.owned import owned_files
from spkseg.io.store.text import write_table
from spkseg.pipeline.diarize.experiment import Experiment
from spkseg.pipeline.diarize.in_memory import Diarization
from spkseg.pipeline.diarize.stages import RESULTS
from spkseg.pipeline.runs.folder import DURATIONS, TURNS, warn_of_stale_exports
from spkseg.turns import spans_of

if TYPE_CHECKING:
    from spkseg.pipeline.runs.score import Reference


def write_results(
    experiment: Experiment, data: DataDir, result: Diarization, truth: "Reference | None"
) -> None:
    """The tables come first, so that they stand if the report is interrupted."""
    durations = {name: f"{seconds:.3f}" for name, seconds in result.durations.items()}
    with owned_files(experiment.folder(RESULTS)) as staging:
        write_table(staging / DURATIONS, durations)
        if result.failed:
            write_table(staging / "failed", result.failed)
        write_rttm(staging / "roles.rttm", spans_of(result.turns, "role"))
        write_rttm(staging / "speakers.rttm", spans_of(result.turns, "speaker"))
        write_turns(staging / TURNS, result.turns)
    warn_of_stale_exports(experiment.path)
    reference = None
    try:
        if truth:
            truth.require_within(result.durations)
            reference = truth.spans
    finally:  # a reference that is refused does not cost the run its report
        if experiment.config.report:
            from spkseg.report.page import write_report

            data = replace(data, tables={**data.tables, "reco2dur": durations})
            with owned_files(experiment.folder(RESULTS)) as staging:
                page = staging / "report.html"
                write_report(page, data, result.turns, result.distances, reference, result.failed)


def summary(result: Diarization) -> str:
    count = len(result.durations)
    roles = sorted({turn.role for turn in result.turns})
    turns = [f"{sum(turn.role == role for turn in result.turns)} {role} turns" for role in roles]
    minutes = sum(result.durations.values()) / 60
    return (
        f"{' and '.join(turns) or 'no speech'} in {count} recording{'s' * (count != 1)} "
        f"({minutes:.1f} min)"
    )
