"""`spkseg report`."""

import argparse
from pathlib import Path

from spkseg.cli.program import Parser
from spkseg.reporting import report


def add_arguments(parser: Parser) -> None:
    parser.describe("DIR", "exp/tower")
    parser.add_argument("run", type=Path, metavar="DIR", help="the folder of a run")
    parser.add_argument("--reference", type=Path, metavar="FILE", help="labels to mark errors by")


def execute(args: argparse.Namespace) -> None:
    print(f"Wrote {report(args.run, args.reference)}")
