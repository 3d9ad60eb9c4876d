#!/usr/bin/env python3
"""Write a copy of a data directory that Kaldi accepts: sorted, with tables that agree."""

from pathlib import Path

from spkseg.cli.program import Parser, run
from spkseg.io.kaldi.data_tools import read_repaired, save


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("out", type=Path, metavar="OUT_DIR")
    args = parser.parse_args()
    save(args.out, {"": read_repaired(args.data)}, args.data)


if __name__ == "__main__":
    run(main)
