"""`spkseg export`."""

import argparse
from pathlib import Path

from spkseg.cli.program import Parser, config_from
from spkseg.options import values_of
from spkseg.pipeline.runs.export import FORMATS, ExportConfig, export


def add_arguments(parser: Parser) -> None:
    parser.describe("DIR --format FORMAT", "exp/tower --format kaldi --role controller")
    parser.add_argument("run", type=Path, metavar="DIR", help="the folder of a diarization")
    parser.add_argument(
        "--format",
        required=True,
        type=str.lower,
        choices=FORMATS,
        metavar="FORMAT",
        help=", ".join(FORMATS),
    )
    parser.add_argument(
        "--labels",
        type=Path,
        metavar="CORRECTED",
        help="labels in place of all the run's turns",
    )
    parser.add_argument(
        "--out", type=Path, metavar="FOLDER", help="default: DIR/export/<format>[_<role>]"
    )
    parser.add_options(
        ExportConfig(), "role", "min_confidence", "min_duration", "max_duration", "pad", conf=False
    )


def execute(args: argparse.Namespace) -> int:
    options = values_of(config_from(args, ExportConfig()))
    done = export(args.run, args.format, args.out, args.labels, **options)
    print(f"Wrote {len(done.spans)} turns to {done.folder}")
    return int(bool(done.failed))
