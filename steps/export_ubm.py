#!/usr/bin/env python3
"""Write a recogniser's background mixture as a Kaldi DiagGMM, OUT/final.dubm.

With --data, OUT/feats.scp gets the frames that the mixture models, for each utterance with speech.
The way back is `spkseg train-background --ubm final.dubm`.
"""

from pathlib import Path

from spkseg.cli.job_options import add_work_argument
from spkseg.cli.program import Parser, run
from spkseg.errors import SpksegError
from spkseg.io.kaldi.archives import write_archive
from spkseg.io.kaldi.datadir import read_data_dir
from spkseg.io.kaldi.diag_gmm import write_diag_gmm
from spkseg.io.store.owned import owned_files, require_replaceable
from spkseg.io.store.text import write_table
from spkseg.jobs.tasks import in_this_process
from spkseg.pipeline.verify.model_files import load_model
from spkseg.pipeline.verify.sides import load_sides, prepared
from spkseg.verification.gmm_ubm import GmmUbm
from spkseg.verification.nap import NapSystem


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("model", type=Path, help="what train-background wrote")
    parser.add_argument("out", type=Path, help="folder to write to")
    parser.add_argument("--system", default="mfcc", help="(default: mfcc)")
    parser.add_argument("--data", type=Path, metavar="DIR", help="also write features of this")
    add_work_argument(parser)
    args = parser.parse_args()

    model = load_model(args.model, args.system)
    recogniser, *others = model.recognisers.values()
    if others or not isinstance(recogniser, GmmUbm | NapSystem):
        raise SpksegError(f"--system {args.system}: not a system with one background mixture")
    if args.work and not args.data:
        raise SpksegError("--work has no effect without --data")
    names = ["final.dubm", *["feats.scp", "feats.ark"] * bool(args.data)]
    require_replaceable(args.out / name for name in names)
    with in_this_process(args.work) as jobs, owned_files(args.out) as staging:
        if args.data:
            sides = load_sides(args.data, read_data_dir(args.data), model.config, jobs)
            speaking = (side for side in prepared(model.common, sides).values() if side.frames)
            features = ((side.name, recogniser.features(side)) for side in speaking)
            entries = write_archive(staging / "feats.ark", features, args.out / "feats.ark")
            write_table(staging / "feats.scp", entries)
        ubm = recogniser.ubm
        write_diag_gmm(staging / "final.dubm", ubm.weights, ubm.means, ubm.variances)


if __name__ == "__main__":
    run(main)
