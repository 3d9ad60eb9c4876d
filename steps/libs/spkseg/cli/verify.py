"""`spkseg verify`."""

import argparse
import logging
from pathlib import Path

from spkseg.cli.job_options import add_work_argument, jobs_from
from spkseg.cli.program import Parser, given_settings
from spkseg.metrics.detection import measure
from spkseg.pipeline.verify.trials import Inputs, VerifyConfig, verify_files

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.describe(
        "--model DIR --enroll DIR --test DIR --trials FILE --out FILE",
        "--model m --enroll e --test t --trials trials --out scores",
    )
    for name, metavar, text in (
        ("model", "DIR", "what train-background wrote"),
        ("enroll", "DIR", "a data directory; each speaker gets a model"),
        ("test", "DIR", "a data directory of test utterances"),
        ("trials", "FILE", "lines of: model test [target|nontarget]"),
        ("out", "FILE", "gets lines of: model test score"),
    ):
        parser.add_argument(f"--{name}", type=Path, required=True, metavar=metavar, help=text)
    parser.add_argument(
        "--system-scores", type=Path, metavar="DIR", help="gets a score file for each recogniser"
    )
    add_work_argument(parser)
    parser.add_options(VerifyConfig(), "systems")


def execute(args: argparse.Namespace) -> int:
    settings = given_settings(args)
    inputs = Inputs(args.model, args.enroll, args.test, args.trials)
    with jobs_from(args) as jobs:
        result = verify_files(inputs, settings, jobs, args.out, args.system_scores)
    kind = "not calibrated"
    if result.threshold is not None:
        kind = f"log likelihood ratios, with the held-out threshold at {result.threshold:.2f}"
    log.info("%d scores in %s: %s", len(result.pairs), args.out, kind)
    if result.is_target is not None and 0 < result.is_target.sum() < len(result.pairs):
        found = measure(result.scores, result.is_target)
        summary = f"EER {100 * found.eer:.2f}%, minimum DCF {found.min_dcf:.3f}"
        if result.threshold is not None:
            summary += f", actual DCF {found.actual_dcf:.3f}, Cllr {found.cllr:.3f}"
        print(summary)
    return int(bool(result.failed))
