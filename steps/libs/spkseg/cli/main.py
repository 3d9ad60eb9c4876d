"""The `spkseg` command. Each subcommand is a module with `add_arguments` and `execute`."""

import importlib
import sys

from spkseg.cli.program import Parser, run

COMMANDS = {
    "diarize": "find who spoke when, and in which role",
    "listen": "label each transmission of a live source as it ends",
    "score": "compare a system's RTTM with a reference",
    "stats": "print and save how busy the frequency was",
    "report": "write a run's report.html again",
    "export": "write a run's turns as a corpus, clips, labels or subtitles",
    "transcribe": "add words and callsigns to a run's turns",
    "train-roles": "learn how controllers and pilots sound, from unlabelled audio",
    "train-background": "train the models that verification needs",
    "verify": "score trials of enrolled speakers against test utterances",
    "name": "name known voices in a diarized run",
    "link": "find the same speaker in several recordings",
}


def dispatch() -> int | None:
    parser = Parser("Who spoke when on a radio channel, and speaker verification.", prog="spkseg")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if sys.argv[1:2] == [name]:  # importing the others would slow every start
            module = importlib.import_module(f"spkseg.cli.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(execute=module.execute)
    args = parser.parse_args()
    return args.execute(args)


def main() -> None:
    run(dispatch, "spkseg")
