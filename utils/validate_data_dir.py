#!/usr/bin/env python3
"""Check that a data directory is fit for spkseg and for Kaldi. Nothing is changed."""

from pathlib import Path

from spkseg.cli.program import Parser, run
from spkseg.errors import SpksegError
from spkseg.io.kaldi.data_tools import problems_in
from spkseg.io.kaldi.datadir import read_data_dir


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_switch("--decode", "also decode the audio, running the commands of wav.scp")
    args = parser.parse_args()
    data = read_data_dir(args.data)
    if problems := list(problems_in(args.data, data, args.decode)):
        advice = "utils/fix_data_dir.py repairs the layout and order of tables."
        raise SpksegError("\n".join([*problems, advice]))
    print(
        f"{args.data} is valid: {len(data.recordings)} recordings, "
        f"{len(data.utterances)} utterances, {len(data.spk2utt)} speakers"
    )


if __name__ == "__main__":
    run(main)
