#!/usr/bin/env python3
"""Print the matrices or vectors of an ark or scp file in Kaldi's text form."""

import signal
from pathlib import Path

from spkseg.cli.program import Parser, run
from spkseg.io.kaldi.archives import as_text, read_entries


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("file", type=Path, metavar="FILE", help="an archive, or an .scp index")
    parser.add_argument("keys", nargs="*", metavar="KEY", help="print only these, in this order")
    args = parser.parse_args()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly under `head`
    for key, array in read_entries(args.file, args.keys):
        print(key, as_text(array))


if __name__ == "__main__":
    run(main)
