"""`spkseg link`."""

import argparse
from collections import Counter
from pathlib import Path

from spkseg.cli.program import Parser, config_from
from spkseg.options import values_of
from spkseg.pipeline.runs.voices import VoiceConfig, link_voices


def add_arguments(parser: Parser) -> None:
    parser.describe("DIR... --model DIR", "exp/monday exp/tuesday --model exp/model")
    parser.add_argument("runs", type=Path, nargs="+", metavar="DIR", help="diarization folders")
    parser.add_argument(
        "--model", type=Path, required=True, metavar="DIR", help="from train-background"
    )
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="default: the first DIR/links")
    parser.add_options(VoiceConfig(), "min_probability")


def execute(args: argparse.Namespace) -> int:
    out, options = args.out or args.runs[0] / "links", values_of(config_from(args, VoiceConfig()))
    done = link_voices(args.runs, args.model, out, **options)
    recordings = Counter(match.voice for match in done.matches)
    shared = sum(count > 1 for count in recordings.values())
    print(f"Found {len(recordings)} voices, {shared} of them in several recordings; see {out}")
    return int(bool(done.failed))
