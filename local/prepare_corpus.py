#!/usr/bin/env python3
"""Turn a labelled corpus into OUT/audio (no labels), OUT/truth (labelled) and OUT/ref.rttm."""

import logging
from pathlib import Path

from corpora import atc0, atco2, own, uwb_atcc
from corpora.common import write_corpus
from spkseg.cli.program import Parser, run
from spkseg.errors import SpksegError
from spkseg.io.store.owned import owned_directory

log = logging.getLogger(__name__)

READERS = {"atc0": atc0.read, "uwb_atcc": uwb_atcc.read, "atco2": atco2.read}


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("layout", choices=[*READERS, "own"])
    parser.add_argument("corpus", type=Path, metavar="CORPUS", help="its folder")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--labels", type=Path, help="own: a file or folder (default: CORPUS)")
    parser.add_switch("--shared-speakers", "own: a label is the same person in every recording")
    args = parser.parse_args()
    folder, shared = args.corpus.resolve(), args.shared_speakers
    if not folder.is_dir():
        raise SpksegError(f"{args.corpus}: no such folder")
    if args.out.resolve().is_relative_to(folder):
        raise SpksegError(f"{args.out}: the output cannot go inside the corpus {args.corpus}")
    if args.layout == "own":
        corpus = own.read(folder, args.labels, shared)
    elif args.labels or shared:
        raise SpksegError(f"{args.layout} has labels and speakers of its own")
    else:
        corpus = READERS[args.layout](folder)
    with owned_directory(args.out, folder, args.labels or folder) as out:
        truth = write_corpus(out, corpus, args.labels or args.corpus)
    log.info("%d recordings, %d labelled turns", len(corpus.recordings), len(truth.utterances))


if __name__ == "__main__":
    run(main)
