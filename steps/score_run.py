#!/usr/bin/env python3
"""Stage 7: print the error tables of a run, and save them in EXP/scoring."""

from spkseg.cli.diarize import add_reference_arguments
from spkseg.cli.program import run
from spkseg.cli.step import experiment_from, step_parser
from spkseg.io.store.archive import read_archive
from spkseg.pipeline.diarize.in_memory import evaluate
from spkseg.pipeline.diarize.merging import merged
from spkseg.pipeline.diarize.stage_files import read_diarization
from spkseg.pipeline.diarize.stages import CLUSTER, SCORING
from spkseg.pipeline.runs.score import read_reference
from spkseg.reports.tables import error_tables, format_tables, save_tables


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
        experiment.require(CLUSTER, data)
        earlier = experiment.earlier_results(data, read_archive(args.exp))
        result = merged(read_diarization(experiment), data, earlier)
        tables = error_tables(evaluate(result, truth, experiment.config))
        experiment.clear(SCORING)
        save_tables(experiment.folder(SCORING), tables)
    print(format_tables(tables))


if __name__ == "__main__":
    run(main)
