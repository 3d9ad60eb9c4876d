#!/usr/bin/env python3
"""A recipe's `>` and `rm`, which refuse a file that spkseg did not write or that was edited."""

import shutil
import sys
from pathlib import Path

from spkseg.cli.program import Parser, run
from spkseg.io.store.owned import owned_file, remove_owned


def main() -> None:
    parser = Parser(__doc__)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--write", type=Path, metavar="FILE", help="copy standard input to it")
    action.add_argument("--empty", type=Path, metavar="DIR", help="remove the files in it")
    args = parser.parse_args()
    if args.empty:
        remove_owned(args.empty.glob("[!.]*"))
    else:
        with owned_file(args.write) as staged, staged.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)


if __name__ == "__main__":
    run(main)
