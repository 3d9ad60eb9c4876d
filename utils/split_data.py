#!/usr/bin/env python3
"""Split a data directory into OUT_DIR/1 to OUT_DIR/N, keeping recordings or speakers whole."""

from itertools import chain
from pathlib import Path

from spkseg.cli.job_options import job_count
from spkseg.cli.program import Parser, positive, run
from spkseg.io.kaldi.data_tools import groups_of, save
from spkseg.io.kaldi.datadir import read_data_dir
from spkseg.jobs.tasks import Share


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("out", type=Path, metavar="OUT_DIR")
    parser.add_argument("--nj", type=positive, required=True, metavar="N", help="number of parts")
    parser.add_argument(
        "--by",
        choices=("recording", "speaker"),
        default="recording",
        help="what stays in one part; a pool counts as one recording (default: %(default)s)",
    )
    args = parser.parse_args()
    data = read_data_dir(args.data)
    groups = groups_of(data, args.by)
    count = job_count(args.nj, len(groups), f"{args.by}s")
    parts = {str(n): data.subset(chain(*Share(n, count).of(groups))) for n in range(1, count + 1)}
    save(args.out, parts, args.data)


if __name__ == "__main__":
    run(main)
