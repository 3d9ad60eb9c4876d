"""`spkseg listen`."""

import argparse
import json
import os
import signal
import sys
from pathlib import Path
from threading import Event

import numpy as np

from spkseg.cli.program import Parser, given_settings
from spkseg.errors import SpksegError
from spkseg.io.audio.reading import pcm16
from spkseg.io.audio.source import FULL_SCALE
from spkseg.io.audio.wav import wav_header
from spkseg.listening import ListenConfig, listen_until
from spkseg.pipeline.live.loop import LiveTurn
from spkseg.segmentation.cues import RATE

PAUSE = np.zeros(RATE // 4)
SURE = 0.9


def add_arguments(parser: Parser) -> None:
    parser.describe("SOURCE [--out DIR]", "udp://:7355 --out exp/tower")
    sources = "- for a pipe, an http, https or udp address, or a folder"
    parser.add_argument("source", metavar="SOURCE", help=sources)
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the audio and turns here")
    parser.add_switch("--json", "print a JSON object for each turn")
    parser.add_argument("--audio-out", choices=["-"], help="write the turns' audio, as WAV")
    parser.add_options(ListenConfig(), "raw", "rate", "only", "transcribe")


def as_json(turn: LiveTurn) -> str:
    words = {} if turn.text is None else {"callsign": turn.callsign, "text": turn.text}
    return json.dumps(turn.row._asdict() | {"time": turn.time or None} | words)


def as_line(turn: LiveTurn, names_frequency: bool) -> str:
    when = turn.time[11:19] + "Z" * turn.time.endswith("Z") or f"{turn.recording} {turn.start:.1f}"
    line = f"{when}  {f'{turn.frequency}  ' * names_frequency}{turn.speaker:<12}"
    if turn.text is None:
        return f"{line} {turn.end - turn.start:5.1f} s" + "  (role in doubt)" * (
            turn.confidence < SURE
        )
    text = "".join(filter(str.isprintable, turn.text)) or "(not made out)"
    return f"  {line} {turn.callsign or '':<8} {text}"


def execute(args: argparse.Namespace) -> int:
    """With `--audio-out`, the lines go to standard error."""
    if args.audio_out and sys.stdout.isatty():
        raise SpksegError("--audio-out - would write audio to the terminal; pipe it into a player")
    stop, received = Event(), list[int]()

    def handle(number: int, _: object) -> None:
        """The first Ctrl-C or SIGTERM ends the source, and the second ends the program."""
        if received:
            sys.exit(128 + number)
        received.append(number)
        stop.set()

    turns = listen_until(stop, args.source, args.out, given_settings(args))
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, handle)
    is_folder, header = os.path.isdir(args.source), wav_header(RATE)  # noqa: PTH112
    for turn in turns:
        line = as_json(turn) if args.json else as_line(turn, is_folder)
        print(line, file=sys.stderr if args.audio_out else sys.stdout, flush=True)
        if args.audio_out and turn.text is None:
            sys.stdout.buffer.write(header + pcm16(np.r_[FULL_SCALE * turn.samples, PAUSE]))
            sys.stdout.buffer.flush()
            header = b""
    return 128 + received[0] if received else 0
