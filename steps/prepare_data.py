#!/usr/bin/env python3
"""Stage 1: check the input and write it, without any labels, as the data directory EXP/data."""

from pathlib import Path

from spkseg.cli.diarize import add_input_arguments, add_reference_arguments
from spkseg.cli.program import given_settings, run
from spkseg.cli.step import experiment_from, step_parser
from spkseg.pipeline.diarize.experiment import files_read
from spkseg.pipeline.diarize.in_memory import check_before_start
from spkseg.pipeline.diarize.inputs import gather_input
from spkseg.pipeline.diarize.stages import INPUT
from spkseg.pipeline.diarize.unused import refuse_unused_settings


def main() -> None:
    parser = step_parser(__doc__)
    parser.add_argument("--audio", type=Path, action="append", default=[], help="file or folder")
    add_input_arguments(parser)
    add_reference_arguments(parser)
    parser.add_argument("--check", action="store_true", help="only compare with what EXP holds")
    args = parser.parse_args()
    experiment = experiment_from(args)
    data = gather_input(args.audio, args.data, args.segments, experiment.config.input, args.exp)
    refuse_unused_settings(given_settings(args), experiment.config, data, bool(args.reference))
    check_before_start(data, experiment.config, args.reference, args.uem)
    if args.check:
        experiment.require_input(data)
        return
    with experiment.claimed():
        inputs = files_read(data, args.data, args.segments, args.reference, args.uem)
        experiment.require_replaceable(INPUT, inputs)
        experiment.write_input(data, experiment.input_stamp(data))


if __name__ == "__main__":
    run(main)
