"""`spkseg name`."""

import argparse
from pathlib import Path

from spkseg.cli.program import Parser, config_from
from spkseg.options import values_of
from spkseg.pipeline.runs.voices import UNKNOWN, VoiceConfig, name_voices


def add_arguments(parser: Parser) -> None:
    parser.describe(
        "DIR --model DIR --enroll SAMPLES", "exp/tower --model exp/model --enroll known/"
    )
    parser.add_argument("run", type=Path, metavar="DIR", help="the folder of a diarization")
    parser.add_argument(
        "--model", type=Path, required=True, metavar="DIR", help="from train-background"
    )
    parser.add_argument(
        "--enroll",
        type=Path,
        required=True,
        metavar="SAMPLES",
        help="a folder with an audio file or a folder for each name, or a data directory",
    )
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="default: DIR/names")
    parser.add_options(VoiceConfig(), "min_probability")


def execute(args: argparse.Namespace) -> int:
    out, options = args.out or args.run / "names", values_of(config_from(args, VoiceConfig()))
    done = name_voices(args.run, args.model, args.enroll, out, **options)
    named = [match for match in done.matches if match.voice != UNKNOWN]
    for match in named:
        print(f"{match.recording} {match.speaker}: {match.voice}")
    print(f"Named {len(named)} of {len(done.matches)} speakers; see {out}")
    return int(bool(done.failed))
