#!/usr/bin/env python3
"""Join data directories into one. As in Kaldi, the output comes first."""

from pathlib import Path

from spkseg.cli.program import Parser, run
from spkseg.io.kaldi.data_tools import combine, save


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("out", type=Path, metavar="OUT_DIR")
    parser.add_argument("data", type=Path, metavar="DATA_DIR", nargs="+")
    args = parser.parse_args()
    save(args.out, {"": combine(args.data)}, *args.data)


if __name__ == "__main__":
    run(main)
