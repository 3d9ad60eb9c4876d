#!/usr/bin/env python3
"""Run the default system with each part switched off in turn; print and save OUT/ablation.csv."""

from pathlib import Path
from typing import Any

import numpy as np

import spkseg
from feeds.confidence import SURE, sure_verdicts
from spkseg.cli.program import Parser, run
from spkseg.pipeline.diarize.in_memory import Diarization
from spkseg.progress import progress
from spkseg.reports.tables import Table, format_tables, save_tables

SAME_EDGE_SECONDS = 0.1
PAPER_MFCC_CONF = Path(__file__).resolve().parents[1] / "conf" / "mfcc.conf"
NO_BOUNDARIES = {"detect_changes": False, "resegment": False}
SYSTEMS: dict[str, dict[str, Any]] = {
    "default": {},
    "no role model": {"role_model": "none"},
    "no turn-taking": {"turn_taking": False},
    "no turn-taking or durations": {"turn_taking": False, "duration_weight": 0},
    "no LDA on neighbours": {"space_rounds": 0},
    "no merging by GLR": {"merge_threshold": 0},
    "no merging or turn-taking": {"merge_threshold": 0, "turn_taking": False},
    "no re-estimation": {"reestimations": 0},
    "one clustering, no vote": {"vote": False},
    "no resegmentation": {"resegment": False},
    "no change detection either": NO_BOUNDARIES,
    "the paper's cepstra": {"mfcc_config": PAPER_MFCC_CONF},
    "the paper's method": {"method": "paper"},
}
CAPTION = (
    f"From audio alone. sure: turns with a known role and a confidence of {SURE} or more.\n"
    f"split: transmissions that are not one turn with both ends within {SAME_EDGE_SECONDS} s."
)


def measure(name: str, result: Diarization) -> dict[str, object]:
    scores, turns = result.scores, result.turns
    assert scores is not None
    truth = [verdict.span for verdict in scores.verdicts]
    sure, judged = sure_verdicts(turns, scores.verdicts)
    edges = {
        recording: np.reshape([t[1:3] for t in turns if t.recording == recording], (-1, 2))
        for recording in scores.times
    }
    offsets = (np.abs(edges[span.recording] - span[1:3]).max(axis=1) for span in truth)
    return {
        "system": name,
        "transmissions": len(truth),
        "role_errors": scores.role_errors,
        "confusion_%": 100 * scores.total.confusion / scores.total.scored,
        "sure_%": 100 * len(sure) / max(judged, 1),
        "sure_but_wrong": sure.count(False),
        "split": sum(not (offset <= SAME_EDGE_SECONDS + 1e-6).any() for offset in offsets),
    }


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="a data directory")
    parser.add_argument("reference", type=Path, metavar="REFERENCE", help="its labels")
    parser.add_argument("out", type=Path, metavar="OUT")
    args = parser.parse_args()
    rows = [
        measure(name, spkseg.diarize(data=args.data, reference=args.reference, **options))
        for name, options in progress(SYSTEMS.items(), "systems")
    ]
    tables = [Table("ablation", CAPTION, rows)]
    save_tables(args.out, tables)
    print(format_tables(tables))


if __name__ == "__main__":
    run(main)
