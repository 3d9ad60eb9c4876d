#!/usr/bin/env python3
"""Train the speaker model on unlabelled feeds and on LibriSpeech's training readers.

To use it, copy OUT over steps/libs/spkseg/io/store/speaker_model.npz.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import librispeech
from feeds.turns import diarized_feeds
from speaker_model.batches import PILOT_SPEEDS, READER_SPEEDS, Feed, Takes, at_speeds
from speaker_model.fitting import fit
from spkseg.cli.program import Parser, config_from, run
from spkseg.diarization.block import WIDE_MFCC
from spkseg.diarization.flights import exchange_cues
from spkseg.errors import SpksegError
from spkseg.io.audio.reading import read_audio
from spkseg.io.store.networks import write_network
from spkseg.io.store.owned import owned_file, require_replaceable
from spkseg.options import option
from spkseg.progress import progress

FEWEST_PILOT_TURNS = 20
# More utterances than these add little of a voice.
MOST_UTTERANCES = 16


@dataclass(frozen=True)
class TrainingConfig:
    updates: int = option(20000, "steps of gradient descent", low=1)
    width: int = option(96, "channels in each layer, and the size of an embedding", low=4, high=512)
    seed: int = option(0, "random seed", low=0)


def read_feeds(paths: Sequence[Path]) -> Iterator[Feed]:
    for _, _, turns, is_controller, clips in diarized_feeds(paths):
        pilots = [clips[k] for k in np.flatnonzero(~is_controller)]
        if len(pilots) >= FEWEST_PILOT_TURNS:
            yield Feed(at_speeds(pilots, PILOT_SPEEDS), exchange_cues(turns, is_controller))


def read_readers(root: Path, rng: np.random.Generator) -> Iterator[Takes]:
    files = defaultdict(list)
    for utterance in librispeech.find_utterances(root, "train-*").values():
        files[utterance.speaker].append(utterance.path)
    for own in progress(files.values(), "readers", len(files)):
        chosen = rng.permutation(len(own))[:MOST_UTTERANCES]
        yield at_speeds([read_audio(own[k], WIDE_MFCC.rate) for k in chosen], READER_SPEEDS)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("audio", type=Path, nargs="+", metavar="AUDIO")
    parser.add_argument("out", type=Path, metavar="OUT")
    librispeech.add_corpus_arguments(parser)
    parser.add_options(TrainingConfig())
    args = parser.parse_args()
    config = config_from(args, TrainingConfig())
    if args.out.suffix != ".npz":
        raise SpksegError(f"{args.out}: the last argument names the .npz file to write")
    require_replaceable([args.out])
    rng = np.random.default_rng(config.seed)
    if not (feeds := list(read_feeds(args.audio))):
        raise SpksegError(f"no recording has {FEWEST_PILOT_TURNS} pilot turns")
    readers = list(read_readers(librispeech.corpus_from(args, ["train-clean-100"]), rng))
    matrices = fit(feeds, readers, config.width, config.updates, rng)
    with owned_file(args.out) as path:
        write_network(path, matrices)


if __name__ == "__main__":
    run(main)
