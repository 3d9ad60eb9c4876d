"""`spkseg diarize`."""

import argparse
import logging
from pathlib import Path

from spkseg.api import diarize_files
from spkseg.cli.program import Parser, given_settings
from spkseg.options import Setting
from spkseg.pipeline.diarize.settings import DEFAULT
from spkseg.report.outputs import summary

log = logging.getLogger(__name__)


def add_input_arguments(parser: Parser) -> None:
    parser.add_argument("--data", type=Path, metavar="DIR", help="a Kaldi data directory")
    parser.add_argument("--segments", type=Path, metavar="FILE", help="Kaldi segments to label")


def add_reference_arguments(parser: Parser) -> None:
    parser.add_argument("--reference", type=Path, metavar="FILE", help="labels to score against")
    parser.add_argument("--uem", type=Path, metavar="FILE", help="the regions to score")


def add_arguments(parser: Parser) -> None:
    parser.add_argument("audio", nargs="*", type=Path, help="audio files and folders")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="output folder")
    add_input_arguments(parser)
    add_reference_arguments(parser)
    parser.add_switch("--no-report", "the same as --report false")
    parser.add_options(DEFAULT)


def execute(args: argparse.Namespace) -> int:
    settings = given_settings(args) + [Setting("report", "false", "")] * args.no_report
    places = args.out, args.data, args.segments, args.reference, args.uem
    result = diarize_files(args.audio, settings, *places)
    if result.scores:
        from spkseg.report.tables import error_tables, format_tables

        print(format_tables(error_tables(result.scores)))
    log.info("%s; see %s", summary(result), args.out)
    return int(bool(result.failed))
