"""`spkseg stats`."""

import argparse
import re
from pathlib import Path

from spkseg.cli.program import Parser
from spkseg.pipeline.runs.stats import GROUPS
from spkseg.reporting import stats
from spkseg.reports.tables import Table, format_tables


def add_arguments(parser: Parser) -> None:
    parser.describe("DIR [--by GROUP]", "exp/tower --by hour")
    parser.add_argument("run", type=Path, metavar="DIR", help="the folder of a run")
    parser.add_argument(
        "--by", type=str.lower, choices=GROUPS, default=GROUPS[0], help="a row for each"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: DIR/stats/<by>.csv")


def execute(args: argparse.Namespace) -> None:
    out = args.out or args.run / "stats" / f"{args.by}.csv"
    rows = stats(args.run, args.by, out)
    caption = f"Saved in {out}. mean_s is a turn's length; reply_s the median wait for a reply."
    narrow = [{re.sub(r"_(?=\w\w)", "\n", name): row[name] for name in row} for row in rows]
    print(format_tables([Table("", caption, narrow)]) if rows else "No speech was found.")
