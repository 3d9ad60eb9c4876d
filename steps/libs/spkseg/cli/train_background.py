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
    parser.describe("DATA --out DIR", "data/train --out exp/model")
    parser.add_argument(
        "data",
        type=Path,
        metavar="DATA",
        help="a folder of audio for each speaker, or a data directory",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the model folder")
    parser.rare += [
        parser.add_argument(name, type=Path, metavar=metavar, help=text)
        for name, metavar, text in (
            ("--cohort", "DIR", "other data for T-norm models"),
            ("--speech-labels", "RTTM", "speech, to train the detector on"),
            ("--ubm", "FILE", "a Kaldi DiagGMM, for mfcc"),
        )
    ]
    add_work_argument(parser)
    parser.add_options(BackgroundConfig(), "systems", "embedding_model")


def execute(args: argparse.Namespace) -> None:
    settings = given_settings(args)
    given = args.cohort, args.speech_labels, args.ubm
    with jobs_from(args) as jobs:
        model = train_files(args.data, args.out, settings, jobs, *given)
    log.info("trained %s; see %s", ", ".join(model.recognisers), args.out)
