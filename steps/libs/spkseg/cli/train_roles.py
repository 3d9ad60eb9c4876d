"""`spkseg train-roles`."""

import argparse
import logging
from pathlib import Path

from spkseg.cli.program import Parser
from spkseg.pipeline.diarize.train_roles import train_roles

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.describe("AUDIO... --out FILE", "archive/ --out roles.json")
    parser.add_argument("audio", nargs="+", type=Path, metavar="AUDIO", help="files and folders")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the role model")
    parser.add_argument(
        "--labels", type=Path, metavar="FILE", help="corrections, to learn from too"
    )
    parser.add_switch("--pool", "label all files together; by default, short ones").default = None
    parser.add_argument("--origin", default="", metavar="TEXT", help="where the audio is from")


def execute(args: argparse.Namespace) -> int:
    found = train_roles(
        args.audio, args.out, pool=args.pool, origin=args.origin, labels=args.labels
    )
    log.info("learnt from %d controller turns and %d pilot turns; see %s", *found[:2], args.out)
    return int(bool(found.failed))
