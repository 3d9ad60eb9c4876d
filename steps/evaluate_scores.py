#!/usr/bin/env python3
"""EER, minimum and actual DCF and Cllr of score files, with 95% intervals, and their DET curves.

OUT gets results.md, results.csv and det.png. Scores of trials outside the key are passed over,
and a score of nan counts as the lowest.
"""

import math
from pathlib import Path

import numpy as np

from spkseg.cli.program import Parser, config_from, run
from spkseg.cli.score_files import add_score_files, named_files, speakers_of
from spkseg.io.kaldi.trials import read_key, scores_for
from spkseg.io.store.owned import owned_files
from spkseg.metrics.detection import NIST_COST, error_curve
from spkseg.reports.detection import detection_table, save_det_plot
from spkseg.reports.tables import format_tables, write_tables


def main() -> None:
    parser = Parser(__doc__)
    add_score_files(parser)
    parser.add_argument("--key", type=Path, required=True, metavar="FILE", help="labelled trials")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--model-speakers", type=Path, metavar="FILE", help="intervals draw speakers, not models"
    )
    parser.add_argument("--threshold", type=float, help="for actual DCF (default: Bayes')")
    parser.add_argument("--title", default="", help="of the plot")
    parser.add_options(NIST_COST, conf=False)
    args = parser.parse_args()
    if args.threshold is not None and not math.isfinite(args.threshold):
        parser.error("--threshold must be finite")

    cost, (pairs, is_target) = config_from(args, NIST_COST), read_key(args.key)
    groups = speakers_of([model for model, _ in pairs], args.model_speakers)
    systems = {}
    for name, path in named_files(args.scores).items():
        scores = scores_for(pairs, path)
        systems[name] = np.nan_to_num(scores, nan=np.fmin.reduce(scores, initial=0.0))
    tables = [detection_table(systems, is_target, groups, args.threshold, cost)]
    curves = {name: error_curve(scores, is_target) for name, scores in systems.items()}
    with owned_files(args.out) as staging:
        save_det_plot(staging / "det.png", curves, args.title, cost)
        write_tables(staging, tables)
    print(format_tables(tables))


if __name__ == "__main__":
    run(main)
