"""`spkseg diarize`."""

import argparse
import logging
from pathlib import Path

from spkseg.api import diarize_files
from spkseg.cli.program import Parser, given_settings
from spkseg.options import Setting
from spkseg.pipeline.diarize.settings import DEFAULT
from spkseg.reports.outputs import summary

log = logging.getLogger(__name__)


def add_input_arguments(parser: Parser) -> None:
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="a Kaldi data directory, in place of audio"
    )
    given = "Kaldi segments to label"
    parser.rare.append(parser.add_argument("--segments", type=Path, metavar="FILE", help=given))


def add_reference_arguments(parser: Parser) -> None:
    parser.add_argument("--reference", type=Path, metavar="FILE", help="labels to score against")
    regions = "the regions to score"
    parser.rare.append(parser.add_argument("--uem", type=Path, metavar="FILE", help=regions))


def add_arguments(parser: Parser) -> None:
    parser.describe("AUDIO... --out DIR", "tower.mp3 --out exp/tower")
    parser.add_argument("audio", nargs="*", type=Path, metavar="AUDIO", help="files and folders")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="output folder")
    add_input_arguments(parser)
    add_reference_arguments(parser)
    parser.rare.append(parser.add_switch("--no-report", "the same as --report false"))
    parser.add_options(DEFAULT, "pool", "num_speakers")


def execute(args: argparse.Namespace) -> int:
    settings = given_settings(args) + [Setting("report", "false", "")] * args.no_report
    places = args.out, args.data, args.segments, args.reference, args.uem
    result = diarize_files(args.audio, settings, *places)
    if result.scores:
        from spkseg.reports.tables import error_tables, format_tables

        print(format_tables(error_tables(result.scores)))
    log.info("%s; see %s", summary(result), args.out)
    return int(bool(result.failed))
