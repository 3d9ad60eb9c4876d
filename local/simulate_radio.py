#!/usr/bin/env python3
"""Simulate radio sessions from LibriSpeech.

OUT gets audio/, data/ (wav.scp only: what a system sees) and truth/ (a labelled data directory
with ref.rttm). An OUT that was made from the same corpus, code and options is kept.
"""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import librispeech
from radio_sim.corpus import Session, simulate, write_audio, write_tables
from radio_sim.traffic import VARIANTS
from radio_sim.voices import SETS, SPLIT, read_split
from spkseg.cli.program import Parser, config_from, run
from spkseg.errors import SpksegError
from spkseg.io.store.owned import owned_directory
from spkseg.io.store.stamp import digest, file_digest, files_fingerprint, read_stamp, write_stamp
from spkseg.kernels.threads import parallel_map
from spkseg.options import option, values_of
from spkseg.progress import progress

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SimulationConfig:
    readers: str = option("test", "which set of the split speaks", choices=SETS)
    variant: str = option("standard", "the kind of traffic", choices=tuple(VARIANTS))
    sessions: int = option(10, "number of recordings", low=1, high=99)
    transmissions: int = option(0, "in each session; 0 for the variant's own", low=0, high=40000)
    seed: int = option(0, "random seed", low=0)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("out", type=Path, metavar="OUT")
    librispeech.add_corpus_arguments(parser)
    parser.add_argument("--split", type=Path, default=SPLIT, metavar="FILE", help="readers by set")
    parser.add_options(SimulationConfig())
    args = parser.parse_args()
    config, out = config_from(args, SimulationConfig()), args.out.resolve()
    supply = read_split(args.split, config.readers)
    root = librispeech.corpus_from(args, ("test-clean", "train-clean-100"))
    utterances = [u for u in librispeech.find_utterances(root).values() if u.speaker in supply]
    genders = librispeech.read_genders(root)
    if missing := supply.keys() - ({u.speaker for u in utterances} & genders.keys()):
        raise SpksegError(
            f"{root}: reader {min(missing)} of {args.split} is missing; "
            "the default split needs test-clean and train-clean-100"
        )
    wanted = values_of(config) | {
        "simulator": digest([file_digest(path) for path in sorted(SPLIT.parent.glob("*.py"))]),
        "corpus": files_fingerprint(u.path for u in utterances),
        "split": digest(supply),
        "place": str(out),
    }
    if read_stamp(out) == wanted | {"files": _state_of(out)}:
        log.info("%s is up to date", args.out)
        return

    traffic = VARIANTS[config.variant]
    traffic = replace(traffic, transmissions=config.transmissions or traffic.transmissions)
    # Variants start at different readers, so that a few sessions of each use all controllers.
    first = 3 * list(VARIANTS).index(config.variant)
    with owned_directory(args.out, root, args.split) as folder:

        def make(number: int) -> Session:
            name = f"{config.readers}_{config.variant}_{number + 1:02d}"
            session = simulate(name, first + number, config.seed, traffic, supply, utterances)
            write_audio(folder / "audio" / f"{name}.wav", session.audio)
            return session

        made = parallel_map(make, range(config.sessions))
        sessions = list(progress(made, "sessions", config.sessions))
        write_tables(folder, sessions, out / "audio", genders)
        write_stamp(folder, wanted | {"files": _state_of(folder)})
    log.info("wrote %d %s sessions to %s", config.sessions, config.variant, args.out)


def _state_of(folder: Path) -> str:
    files = sorted(folder.glob("*/*"))
    return digest([(f.parts[-2:], f.stat().st_size, f.stat().st_mtime_ns) for f in files])


if __name__ == "__main__":
    run(main)
