#!/usr/bin/env python3
"""Train the transmission detector on squelched recordings, with no labels.

To use it, copy OUT over steps/libs/spkseg/io/store/detector.npz.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from detector.fitting import examples, fit
from detector.scenes import Material, Scene, draw_scene, squelched_feed
from spkseg.cli.program import Parser, config_from, run
from spkseg.errors import SpksegError
from spkseg.io.audio.reading import read_audio
from spkseg.io.store.networks import write_network
from spkseg.io.store.owned import owned_file, require_replaceable
from spkseg.options import option
from spkseg.progress import progress
from spkseg.segmentation.cues import RATE


@dataclass(frozen=True)
class TrainingConfig:
    scenes: int = option(16000, "scenes of 20 s to make; each takes 130 kB of memory", low=1)
    updates: int = option(28000, "steps of gradient descent", low=1)
    width: int = option(24, "channels in each layer", low=4, high=256)
    seed: int = option(0, "random seed", low=0)


def read_feed(path: Path) -> Scene:
    feed = squelched_feed(read_audio(path, RATE))
    if feed is None:
        raise SpksegError(f"{path}: found no transmissions behind a squelch")
    return feed


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("audio", type=Path, nargs="+", metavar="AUDIO")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--music", type=Path, metavar="DIR", help="a folder of music, no singing")
    parser.add_options(TrainingConfig())
    args = parser.parse_args()
    config = config_from(args, TrainingConfig())
    if args.out.suffix != ".npz":
        raise SpksegError(f"{args.out}: the last argument names the .npz file to write")
    require_replaceable([args.out])
    feeds = [read_feed(path) for path in progress(args.audio, "reading", len(args.audio))]
    tunes = [read_audio(path, RATE) for path in sorted(args.music.iterdir())] if args.music else []
    rng = np.random.default_rng(config.seed)
    scenes = (draw_scene(Material(feeds, tunes), rng) for _ in range(config.scenes))
    cues, truth = examples(progress(scenes, "scenes", config.scenes), config.scenes)
    network = fit(cues, truth, config.width, config.updates, rng)
    with owned_file(args.out) as path:
        write_network(path, network.matrices)


if __name__ == "__main__":
    run(main)
