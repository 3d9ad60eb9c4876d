#!/usr/bin/env python3
"""Stage 1: check the input and write it, without any labels, as the data directory EXP/data."""

from pathlib import Path

from spkseg.cli.diarize import add_input_arguments, add_reference_arguments
from spkseg.cli.program import given_settings, run
from spkseg.cli.step import experiment_from, step_parser
from spkseg.pipeline.diarize.experiment import files_read
from spkseg.pipeline.diarize.in_memory import check_before_start
from spkseg.pipeline.diarize.inputs import gather_input
from spkseg.pipeline.diarize.planning import archive_of, pools_to_label, with_given_corrections
from spkseg.pipeline.diarize.stages import INPUT
from spkseg.pipeline.diarize.unused import refuse_unused_settings

UNCHANGED = 3


def main() -> int:
    parser = step_parser(__doc__)
    parser.add_argument("--audio", type=Path, action="append", default=[], help="file or folder")
    add_input_arguments(parser)
    add_reference_arguments(parser)
    parser.add_argument("--check", action="store_true", help="only compare with what EXP holds")
    parser.add_switch("--if-changed", f"exit with {UNCHANGED} if stages 1 to 5 have nothing to do")
    args = parser.parse_args()
    experiment = experiment_from(args)
    config, archive = experiment.config, archive_of(args.exp)
    data = gather_input(args.audio, args.data, args.segments, config, args.exp, archive)
    refuse_unused_settings(given_settings(args), config, data, bool(args.reference))
    data = with_given_corrections(data, config, args.exp, archive)
    check_before_start(data, config, args.reference, args.uem)
    if args.check:
        experiment.require_input(data)
        return 0
    with experiment.claimed():
        given = args.segments, args.reference, args.uem, config.archive.file
        experiment.require_replaceable(INPUT, files_read(data, args.data, *given))
        whole, (data, stamp) = data, experiment.planned(data, archive)
        if not pools_to_label(data):
            if args.if_changed and experiment.is_clustered(stamp):
                return UNCHANGED
            data = whole  # the files of the stages are wanted, so they are made for all
        experiment.write_input(data, stamp, archive)
    return 0


if __name__ == "__main__":
    run(main)
