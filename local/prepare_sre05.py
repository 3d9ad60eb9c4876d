#!/usr/bin/env python3
"""Prepare a corpus in the layout of NIST's 2005 speaker recognition evaluation.

OUT gets the data directories train/* and test/*, trials/*, keys/* and `speakers`.
"""

from pathlib import Path

from spkseg.cli.program import Parser, run
from spkseg.errors import SpksegError
from spkseg.io.store.owned import owned_directory
from sre.nist import Corpus, read_key, write_evaluation


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("key", type=Path, metavar="KEY", help="such as sre05-key-v7b.txt")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("roots", type=Path, nargs="+", metavar="FOLDER", help=".trn, .ndx, .sph")
    args = parser.parse_args()
    for root in args.roots:
        if not root.is_dir():
            raise SpksegError(f"{root}: no such folder")
    key = read_key(args.key)
    with owned_directory(args.out, args.key, *args.roots) as folder:
        write_evaluation(folder, Corpus(args.roots), key)


if __name__ == "__main__":
    run(main)
