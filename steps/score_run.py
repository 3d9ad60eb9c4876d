#!/usr/bin/env python3
"""Stage 7: print the error tables of a run, and save them in EXP/scoring."""

from spkseg.cli.diarize import add_reference_arguments
from spkseg.cli.program import run
from spkseg.cli.stage import experiment_from, step_parser
from spkseg.pipeline.diarize.stage_files import read_diarization
from spkseg.pipeline.runs.score import read_reference, score_run
from spkseg.report.tables import error_tables, format_tables, save_tables


def main() -> None:
    parser = step_parser(__doc__)
    add_reference_arguments(parser)
    args = parser.parse_args()
    if not args.reference:
        parser.error("--reference is required")
    experiment = experiment_from(args)
    data = experiment.read_input()
    truth = read_reference(args.reference, args.uem, data.recordings)
    with experiment.claimed():
        experiment.require(5, data)
        result = read_diarization(experiment)
        scores = score_run(
            truth, result.turns, result.distances, experiment.config, result.durations
        )
        tables = error_tables(scores)
        experiment.clear_scores()
        save_tables(experiment.scoring, tables)
    print(format_tables(tables))


if __name__ == "__main__":
    run(main)
