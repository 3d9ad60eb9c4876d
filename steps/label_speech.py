#!/usr/bin/env python3
"""Label the phones or words of a data directory with pocketsphinx's English model.

Saved as DATA/phones.ctm or DATA/words.ctm, the result feeds the psmfcc or wlm system.
Audio that is in the cache is not decoded again, so a run that was stopped loses little.
"""

from contextlib import nullcontext
from pathlib import Path

from spkseg.cli.job_options import add_job_arguments, jobs_from
from spkseg.cli.program import Parser, run
from spkseg.io.kaldi.ctm import write_ctm
from spkseg.io.kaldi.datadir import read_data_dir
from spkseg.io.store.owned import owned_file, require_replaceable
from spkseg.pipeline.verify.asr import SETTINGS, Recogniser, fill_cache
from spkseg.progress import progress


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, help="data directory")
    parser.add_argument("work", type=Path, help="folder for the cache and the logs")
    parser.add_argument("ctm", type=Path, help="file to write")
    parser.add_argument("--unit", choices=SETTINGS, default="phones", help="(default: phones)")
    add_job_arguments(parser)
    args = parser.parse_args()

    require_replaceable([args.ctm])
    data, cache = read_data_dir(args.data), args.work.absolute() / "cache"
    recogniser, recordings = Recogniser(args.unit, cache), sorted(data.recordings)
    with jobs_from(args) as jobs:
        task = {"data": str(args.data.absolute()), "unit": args.unit, "cache": str(cache)}
        name, count = f"label_{args.unit}", len(recordings)
        with jobs.run(name, fill_cache, count, **task) if jobs.cmd else nullcontext():
            labels = dict(recogniser.label(data, progress(recordings, args.unit)))
    with owned_file(args.ctm) as staged:
        write_ctm(staged, labels)


if __name__ == "__main__":
    run(main)
