"""`spkseg verify`."""

import argparse
import logging
from pathlib import Path
from typing import Any

from scipy.special import expit

from spkseg.cli.job_options import add_work_argument, jobs_from
from spkseg.cli.program import Parser, given_settings
from spkseg.metrics.detection import measure
from spkseg.pipeline.verify.scoring import VerifyConfig
from spkseg.pipeline.verify.trials import Inputs, TrialScores, verify_files

log = logging.getLogger(__name__)

SEVERAL: dict[str, Any] = {"required": True, "nargs": "+"}
# With even prior odds, this is near the threshold of NIST's costs.
SURE = 0.9


def add_arguments(parser: Parser) -> None:
    parser.describe(
        "--model DIR --enroll AUDIO... --test AUDIO...",
        "--model exp/model --enroll known/ --test call.wav",
    )
    for name, metavar, text, how in (
        ("model", "DIR", "what train-background wrote", {"required": True}),
        ("enroll", "AUDIO", "a file or folder for each speaker, or a data directory", SEVERAL),
        ("test", "AUDIO", "files and folders, or a data directory", SEVERAL),
        ("trials", "FILE", "lines of: model test [target|nontarget]; default: all", {}),
        ("out", "FILE", "gets lines of: model test score; default: print them", {}),
    ):
        parser.add_argument(f"--{name}", type=Path, metavar=metavar, help=text, **how)
    parser.add_argument(
        "--system-scores", type=Path, metavar="DIR", help="gets a score file for each recogniser"
    )
    add_work_argument(parser)
    parser.add_options(VerifyConfig(), "systems")


def decisions(result: TrialScores) -> str:
    """A table of the trials. Scores that are not calibrated give no probability."""
    rows = [("speaker", "test", "score", "probability", "decision")]
    for pair, score in zip(result.pairs, result.scores.tolist(), strict=True):
        same = expit(score)
        decision = "same" if same >= SURE else "different" if same <= 1 - SURE else "unsure"
        judged = ("-", "uncalibrated") if result.threshold is None else (f"{same:.3f}", decision)
        rows.append((*pair, f"{score:.2f}", *judged))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def execute(args: argparse.Namespace) -> int:
    settings = given_settings(args)
    inputs = Inputs(args.model, args.enroll, args.test, args.trials)
    with jobs_from(args) as jobs:
        result = verify_files(inputs, settings, jobs, args.out, args.system_scores)
    kind = "not calibrated"
    if result.threshold is not None:
        kind = f"log likelihood ratios, with the held-out threshold at {result.threshold:.2f}"
    if args.out:
        log.info("%d scores in %s: %s", len(result.pairs), args.out, kind)
    else:
        print(decisions(result))
    if result.is_target is not None and 0 < result.is_target.sum() < len(result.pairs):
        found = measure(result.scores, result.is_target)
        summary = f"EER {100 * found.eer:.2f}%, minimum DCF {found.min_dcf:.3f}"
        if result.threshold is not None:
            summary += f", actual DCF {found.actual_dcf:.3f}, Cllr {found.cllr:.3f}"
        print(summary)
    return int(bool(result.failed))
