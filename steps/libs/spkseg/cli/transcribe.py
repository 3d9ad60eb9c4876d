"""`spkseg transcribe`."""

import argparse
import logging
from collections import Counter
from pathlib import Path

from spkseg.cli.job_options import launcher_from
from spkseg.cli.program import Parser, given_settings
from spkseg.errors import SpksegError
from spkseg.jobs.tasks import Jobs
from spkseg.pipeline.runs.folder import TRANSCRIPT
from spkseg.transcribing import TranscribeConfig, Transcript, stored_transcript, transcribe_run

log = logging.getLogger(__name__)

NAMED_FLIGHTS = 10


def add_arguments(parser: Parser) -> None:
    parser.describe("DIR [--flight CALLSIGN]", "exp/tower --flight UAL1234")
    parser.add_argument("run", type=Path, metavar="DIR", help="the folder of a diarization")
    parser.add_argument("--flight", metavar="CALLSIGN", help="print its exchanges")
    parser.rare.append(parser.add_argument("--lock-fd", type=int, help=argparse.SUPPRESS))
    parser.add_options(TranscribeConfig(), "asr_model", "language", "text", "callsigns")


def dialogue(transcript: Transcript, flight: str) -> str:
    if not (turns := transcript.of_flight(flight)):
        heard = Counter(turn.callsign for turn in transcript.turns if turn.callsign)
        names = ", ".join(name for name, _ in heard.most_common(NAMED_FLIGHTS)) or "none"
        raise SpksegError(f"no turn is of the flight {flight}; the most heard are: {names}")
    lines, is_one = [], len({turn.recording for turn in transcript.turns}) == 1
    for turn in turns:
        when = f"{turn.start // 60:3.0f}:{turn.start % 60 // 1:02.0f}"
        who = turn.callsign if turn.role == "pilot" else turn.role
        text = "".join(filter(str.isprintable, turn.text)) or "(not made out)"
        lines.append(f"{'' if is_one else turn.recording + ' '}{when}  {who:<10}  {text}")
    return "\n".join(lines)


def execute(args: argparse.Namespace) -> int:
    """`--flight` alone reads the transcript that is there."""
    settings = given_settings(args)
    if settings or not (done := args.flight and stored_transcript(args.run)):
        done = transcribe_run(
            args.run, settings, Jobs(args.run, *launcher_from(args)), args.lock_fd
        )
        named = [turn.callsign for turn in done.turns if turn.callsign]
        counts = sum(bool(turn.text) for turn in done.turns), len(named), len(done.turns)
        log.info("%d texts and %d callsigns for %d turns; see %s", *counts, args.run / TRANSCRIPT)
    if args.flight:
        print(dialogue(done, args.flight))
    return int(bool(done.failed))
