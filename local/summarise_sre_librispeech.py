#!/usr/bin/env python3
"""Gather what egs/sre_librispeech/run.sh has measured in EXP/results/README.md."""

import csv
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from spkseg.cli.program import Parser, run
from spkseg.io.kaldi.trials import read_key, scores_for
from spkseg.io.store.owned import owned_file
from spkseg.io.store.text import read_table, read_text, write_lines
from spkseg.metrics.detection import measure
from spkseg.reports.tables import Table, format_tables, save_tables
from sre.calls import CALLS, HALVES
from sre.conditions import threshold_in

COMPARISONS = {
    "fixed": "The fixed protocol",
    "ablation": "RASTA, feature mapping and T-norm",
    "summed_3conv2w-1conv4w": "Summed training calls, separate test sides",
    "summed_3conv2w-1conv2w": "Summed training and test calls",
}


def grid_table(results: Path, conditions: Sequence[str]) -> Table:
    found = {}
    for condition in conditions:
        lines = read_text(results / condition / "results.csv").splitlines()
        found[condition] = {row["system"]: row["EER %"] for row in csv.DictReader(lines)}
    widest = sorted(found.values(), key=len, reverse=True)
    systems = dict.fromkeys(system for own in widest for system in own)
    rows = [{"condition": c} | {s: found[c].get(s, "") for s in systems} for c in conditions]
    return Table("grid", "EER % of each system in each condition.", rows)


def fusion_row(calls: Path, condition: str) -> Mapping[str, str]:
    """Both ways of fusing on the same trials. Each half keeps the threshold that it was given."""
    labels, row = [], {"condition": condition}
    ways: dict[str, list[np.ndarray]] = {"cross-validated": [], "carried": []}
    for own, other in HALVES, HALVES[::-1]:
        pairs, is_target = read_key(calls / f"data/keys_{own}" / condition)
        labels.append(is_target)
        for way, half, file in ("cross-validated", own, "held_out"), ("carried", other, "all"):
            fusion = calls / "fusion" / condition / half
            scores = scores_for(pairs, fusion / file)
            ways[way].append(np.array([scores, scores - threshold_in(fusion / "fusion.json")]))
    for way, parts in ways.items():
        ratios, margins = np.hstack(parts)
        found, decided = measure(ratios, np.hstack(labels)), measure(margins, np.hstack(labels), 0)
        row[f"{way} EER %"] = f"{100 * found.eer:.2f}"
        row[f"{way} min DCF"] = f"{found.min_dcf:.3f}"
        row[f"{way} actual DCF"] = f"{decided.actual_dcf:.3f}"
    return row


def mixed_gender_table(calls: Path) -> Table:
    files = "data", "variants/3conv2w-1conv4w/with_gender_segmentation"
    true, estimated = (
        [int(line.text) for line in read_table(calls / folder / "mixed_calls").values()]
        for folder in files
    )
    rows = [
        {
            "mixed-gender calls": str(count),
            "true %": f"{100 * Counter(true)[count] / len(true):.1f}",
            "estimated %": f"{100 * Counter(estimated)[count] / len(estimated):.1f}",
        }
        for count in range(CALLS + 1)
    ]
    return Table("mixed_gender", f"Mixed-gender training calls of {len(true)} models.", rows)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path, metavar="EXP")
    parser.add_argument("conditions", nargs="+", metavar="CONDITION")
    args = parser.parse_args()
    results, calls = args.exp / "results", args.exp / "calls"

    caption = (
        "Fusion: cross-validated within each half of the speakers, and carried over from the "
        "other half with its threshold."
    )
    tables = [
        grid_table(results, args.conditions),
        Table("fusion", caption, [fusion_row(calls, condition) for condition in args.conditions]),
    ]
    if (results / "summed_3conv2w-1conv4w").is_dir():
        tables.append(mixed_gender_table(calls))
    save_tables(results, tables)
    page = ["# Verification on LibriSpeech", "All but the fixed protocol is on simulated calls."]
    files = [results / f"{name}.md" for name in (*(table.name for table in tables), "voices")]
    page += [read_text(file).strip() for file in files if file.exists()]
    for folder, title in (COMPARISONS | {name: name for name in args.conditions}).items():
        if (results / folder).is_dir():
            table = read_text(results / folder / "results.md").strip()
            page += [f"## {title}", table, f"![DET curves]({folder}/det.png)"]
    with owned_file(results / "README.md") as staged:
        write_lines(staged, ["\n\n".join(page)])
    print(format_tables(tables))
    print(f"\nSee {results / 'README.md'}")


if __name__ == "__main__":
    run(main)
