#!/usr/bin/env python3
"""Time spkseg and its peers on one core and print a Markdown table. Run it after `. ./path.sh`."""

import importlib
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Row

from spkseg.cli.program import Parser, run

TOPICS = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))


def cells(row: Row) -> list[str]:
    ours, theirs = row.ours, row.theirs
    return [
        row.task,
        f"{ours.cpu_seconds:.2f}",
        f"{ours.peak_megabytes:.0f}" if ours.peak_megabytes else "",
        row.peer,
        f"{theirs.cpu_seconds:.2f}" if theirs else "not installed" if row.peer else "",
        f"{theirs.cpu_seconds / ours.cpu_seconds:.2f}x" if theirs else "",
    ]


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("--topic", action="append", choices=TOPICS, help="default: all")
    parser.add_argument("--quick", action="store_true", help="small inputs, to try it out")
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    print("| Task | CPU s | Peak MB | Peer | Peer's CPU s | Ratio |\n|---|--:|--:|---|--:|--:|")
    for topic in args.topic or TOPICS:
        with TemporaryDirectory() as scratch:
            for row in importlib.import_module(f"bench_{topic}").compare(Path(scratch), args.quick):
                print("|", " | ".join(cells(row)), "|", flush=True)


if __name__ == "__main__":
    run(main)
