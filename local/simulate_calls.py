#!/usr/bin/env python3
"""Simulate the training and test conditions of the 2005 slides from LibriSpeech.

OUT gets audio/, the data directories background/, train/* and test/*, trials/*, and the truth:
keys/*, their halves keys_a/* and keys_b/*, which share no reader, `speakers`, the `partners`
in calls, and `mixed_calls`: how many of each model's three calls are between a woman and a man.
"""

from pathlib import Path

import librispeech
from spkseg.cli.program import Parser, config_from, run
from spkseg.io.store.owned import owned_directory
from sre.calls import CallConfig, Simulator
from sre.readings import LIST, SUBSETS, read_list


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("out", type=Path, metavar="OUT")
    librispeech.add_corpus_arguments(parser)
    parser.add_argument("--utterances", type=Path, default=LIST, metavar="FILE")
    parser.add_options(CallConfig())
    args = parser.parse_args()
    config, root = config_from(args, CallConfig()), librispeech.corpus_from(args, SUBSETS)
    readings = read_list(args.utterances, root)
    with owned_directory(args.out, root, args.utterances) as folder:
        Simulator(folder, args.out.resolve(), config).run(readings)


if __name__ == "__main__":
    run(main)
