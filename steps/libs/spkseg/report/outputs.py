"""The files that a diarization run leaves for its user."""

from dataclasses import replace
from typing import TYPE_CHECKING

from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.labels.rttm import write_rttm
from spkseg.io.labels.turn_table import write_turns
from spkseg.io.store.text import write_table
from spkseg.pipeline.diarize.experiment import Experiment
from spkseg.pipeline.diarize.in_memory import Diarization
from spkseg.turns import spans_of

if TYPE_CHECKING:
    from spkseg.pipeline.runs.score import Reference


def write_outputs(
    experiment: Experiment, data: DataDir, result: Diarization, truth: "Reference | None"
) -> None:
    path = experiment.path
    durations = {name: f"{seconds:.3f}" for name, seconds in result.durations.items()}
    write_table(experiment.folder(1) / "reco2dur", durations)
    if result.failed:
        write_table(path / "failed", result.failed)
    write_rttm(path / "roles.rttm", spans_of(result.turns, "role"))
    write_rttm(path / "speakers.rttm", spans_of(result.turns, "speaker"))
    write_turns(path / "turns.tsv", result.turns)
    reference = None
    try:
        if truth:
            truth.require_within(result.durations)
            reference = truth.spans
    finally:  # a reference that is refused does not cost the run its report
        if experiment.config.report:
            from spkseg.report.page import write_report

            data = replace(data, tables={**data.tables, "reco2dur": durations})
            write_report(
                path / "report.html", data, result.turns, result.distances, reference, result.failed
            )


def summary(result: Diarization) -> str:
    count = len(result.durations)
    roles = sorted({turn.role for turn in result.turns})
    turns = [f"{sum(turn.role == role for turn in result.turns)} {role} turns" for role in roles]
    minutes = sum(result.durations.values()) / 60
    return (
        f"{' and '.join(turns) or 'no speech'} in {count} recording{'s' * (count != 1)} "
        f"({minutes:.1f} min)"
    )
