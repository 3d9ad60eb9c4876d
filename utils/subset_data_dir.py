#!/usr/bin/env python3
"""Write the part of a data directory that meets all the given conditions."""

from pathlib import Path

from spkseg.cli.program import Parser, positive, run
from spkseg.errors import SpksegError
from spkseg.io.kaldi.data_tools import read_ids, save
from spkseg.io.kaldi.datadir import read_data_dir
from spkseg.turns import ROLES, role_of


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("out", type=Path, metavar="OUT_DIR")
    parser.add_argument("--utt-list", type=Path, metavar="FILE", help="these utterances")
    parser.add_argument("--spk-list", type=Path, metavar="FILE", help="these speakers")
    parser.add_argument("--reco-list", type=Path, metavar="FILE", help="these recordings")
    parser.add_argument("--role", type=str.lower, choices=ROLES, help="this role, by utt2role")
    parser.add_argument("--first", type=positive, metavar="N", help="the first N that are left")
    args = parser.parse_args()
    data = read_data_dir(args.data)
    kept = set(data.utterances)
    if args.utt_list:
        kept &= read_ids(args.utt_list, data.utterances, "utterance")
    if args.spk_list:
        speakers = read_ids(args.spk_list, data.spk2utt, "speaker")
        kept &= {name for speaker in speakers for name in data.spk2utt[speaker]}
    if args.reco_list:
        recordings = read_ids(args.reco_list, data.recordings, "recording")
        kept &= {name for recording in recordings for name in data.by_recording[recording]}
    if args.role:
        if "utt2role" not in data.tables:
            raise SpksegError(f"{args.data}: --role needs utt2role")
        kept &= {name for name, r in data.tables["utt2role"].items() if role_of(r) == args.role}
    save(args.out, {"": data.subset(sorted(kept)[: args.first])}, args.data)


if __name__ == "__main__":
    run(main)
