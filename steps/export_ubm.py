#!/usr/bin/env python3
"""Write a recogniser's background mixture as a Kaldi DiagGMM, OUT/final.dubm.

With --data, OUT/feats.scp gets the frames that the mixture models, for each utterance with speech.
The way back is `spkseg train-background --ubm final.dubm`.
"""

from pathlib import Path

from spkseg.cli.program import Parser, run
from spkseg.cli.work import add_work_argument
from spkseg.errors import SpksegError
from spkseg.io.kaldi.archives import write_archive
from spkseg.io.kaldi.datadir import read_data_dir
from spkseg.io.kaldi.diag_gmm import write_diag_gmm
from spkseg.io.store.text import write_table
from spkseg.jobs.work import temporary_work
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

    model = load_model(args.model).only(args.system)
    recogniser, *others = model.recognisers.values()
    if others or not isinstance(recogniser, GmmUbm | NapSystem):
        raise SpksegError(f"--system {args.system}: not a system with one background mixture")
    if args.data:
        with temporary_work(args.work) as work:
            sides = load_sides(args.data, read_data_dir(args.data), model.config, work)
            speaking = (side for side in prepared(model.common, sides).values() if side.frames)
            features = ((side.name, recogniser.features(side)) for side in speaking)
            write_table(args.out / "feats.scp", write_archive(args.out / "feats.ark", features))
    ubm = recogniser.ubm
    write_diag_gmm(args.out / "final.dubm", ubm.weights, ubm.means, ubm.variances)


if __name__ == "__main__":
    run(main)
