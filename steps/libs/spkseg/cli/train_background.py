"""`spkseg train-background`."""

import argparse
import logging
from pathlib import Path

from spkseg.cli.job_options import add_work_argument, jobs_from
from spkseg.cli.program import Parser, given_settings
from spkseg.pipeline.verify.training import train_files
from spkseg.verification.background import BackgroundConfig

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.add_argument("data", type=Path, help="a data directory with wav.scp and utt2spk")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the model folder")
    parser.add_argument("--cohort", type=Path, metavar="DIR", help="other data for T-norm models")
    parser.add_argument(
        "--speech-labels", type=Path, metavar="RTTM", help="speech, to train the detector on"
    )
    parser.add_argument("--ubm", type=Path, metavar="FILE", help="a Kaldi DiagGMM, for mfcc")
    add_work_argument(parser)
    parser.add_options(BackgroundConfig())


def execute(args: argparse.Namespace) -> None:
    settings = given_settings(args)
    given = args.cohort, args.speech_labels, args.ubm
    with jobs_from(args) as jobs:
        model = train_files(args.data, args.out, settings, jobs, *given)
    log.info("trained %s; see %s", ", ".join(model.recognisers), args.out)
