#!/usr/bin/env python3
"""Label the phones or words of a data directory with pocketsphinx's English model.

Saved as DATA/phones.ctm or DATA/words.ctm, the result feeds the psmfcc or wlm system.
Audio that is in the cache is not decoded again, so a run that was stopped loses little.
"""

from pathlib import Path

from spkseg.cli.program import Parser, run
from spkseg.io.kaldi.ctm import write_ctm
from spkseg.io.kaldi.datadir import read_data_dir
from spkseg.jobs.arrays import add_job_arguments, job_count, run_jobs, share_of
from spkseg.pipeline.verify.asr import SETTINGS, Recogniser
from spkseg.progress import progress


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, help="data directory")
    parser.add_argument("work", type=Path, help="folder for the cache and the logs")
    parser.add_argument("ctm", type=Path, help="file to write")
    parser.add_argument("--unit", choices=SETTINGS, default="phones", help="(default: phones)")
    add_job_arguments(parser)
    args = parser.parse_args()

    data = read_data_dir(args.data)
    recogniser = Recogniser(args.unit, args.work / "cache")
    recordings = sorted(data.recordings)
    if args.job:
        for name, tokens in recogniser.label(data, share_of(recordings, args.job, args.nj)):
            print(name, len(tokens), args.unit)
        return
    jobs = job_count(args.nj, len(recordings))
    if jobs > 1 or args.cmd != parser.get_default("cmd"):
        arguments = ["--unit", args.unit, args.data, args.work, args.ctm]
        run_jobs(args.cmd, jobs, args.work / "log", f"label_{args.unit}", arguments)
    write_ctm(args.ctm, dict(recogniser.label(data, progress(recordings, args.unit))))


if __name__ == "__main__":
    run(main)
