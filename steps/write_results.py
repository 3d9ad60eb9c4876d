#!/usr/bin/env python3
"""Stage 6: write roles.rttm, speakers.rttm, turns.tsv and report.html in EXP."""

import logging

from spkseg.cli.diarize import add_reference_arguments
from spkseg.cli.program import run
from spkseg.cli.step import experiment_from, step_parser
from spkseg.io.audio.spool import step_spool
from spkseg.pipeline.diarize.in_memory import check_before_start
from spkseg.pipeline.diarize.stage_files import read_diarization
from spkseg.pipeline.diarize.stages import CLUSTER, RESULTS
from spkseg.reports.outputs import summary, write_results

log = logging.getLogger(__name__)


def main() -> None:
    parser = step_parser(__doc__)
    add_reference_arguments(parser)
    args = parser.parse_args()
    experiment = experiment_from(args)
    data = experiment.read_input()
    truth = check_before_start(data, experiment.config, args.reference, args.uem)
    with experiment.claimed():
        experiment.require(CLUSTER, data)
        result = read_diarization(experiment)
        experiment.require_replaceable(RESULTS, [args.reference, args.uem])
        experiment.clear(RESULTS)
        result = write_results(experiment, data, result, truth, step_spool(args.exp))
    log.info("%s; see %s", summary(result), args.exp)


if __name__ == "__main__":
    run(main)
