"""`spkseg score`."""

import argparse
from pathlib import Path

from spkseg.cli.program import Parser, config_from
from spkseg.metrics.der import DerConfig
from spkseg.pipeline.runs.score import score_files
from spkseg.reports.tables import error_tables, format_tables, save_tables


def add_arguments(parser: Parser) -> None:
    parser.describe("REFERENCE SYSTEM", "tower.rttm exp/tower/speakers.rttm")
    parser.add_argument(
        "reference", type=Path, metavar="REFERENCE", help="RTTM, Audacity labels, TextGrid or CSV"
    )
    parser.add_argument(
        "system", type=Path, metavar="SYSTEM", help="roles.rttm, speakers.rttm or other labels"
    )
    parser.add_argument("--uem", type=Path, metavar="FILE", help="the regions to score")
    parser.add_argument("--out", type=Path, metavar="DIR", help="also save CSV and Markdown here")
    parser.add_options(DerConfig(), conf=False)


def execute(args: argparse.Namespace) -> None:
    scores = score_files(args.reference, args.system, args.uem, config_from(args, DerConfig()))
    tables = error_tables(scores)
    if args.out:
        save_tables(args.out, tables)
    print(format_tables(tables))
