#!/usr/bin/env python3
"""Prepare the fixed verification protocol on LibriSpeech.

OUT gets the data directories background/, enroll/ and test/, `trials`, and `speakers`: the
reader behind each model and test.
"""

from pathlib import Path

import librispeech
from spkseg.cli.program import Parser, run
from spkseg.io.store.owned import owned_directory
from sre.readings import LIST, SUBSETS, read_list, write_fixed_protocol


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("out", type=Path, metavar="OUT")
    librispeech.add_corpus_arguments(parser)
    parser.add_argument("--utterances", type=Path, default=LIST, metavar="FILE")
    args = parser.parse_args()
    root = librispeech.corpus_from(args, SUBSETS)
    readings = read_list(args.utterances, root)
    with owned_directory(args.out, root, args.utterances) as folder:
        write_fixed_protocol(folder, readings)


if __name__ == "__main__":
    run(main)
