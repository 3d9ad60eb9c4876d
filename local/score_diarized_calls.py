#!/usr/bin/env python3
"""Score the summed training condition with our own diarization in place of the slides' clustering.

DATA is from local/simulate_calls.py, whose training calls are all test calls too. OUT gets a file
of the MFCC system's scores for 3conv2w-1conv4w and for 3conv2w-1conv2w.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np

import spkseg
from spkseg.cli.job_options import add_work_argument
from spkseg.cli.program import Parser, run
from spkseg.errors import SpksegError
from spkseg.segmentation.hmm_speech import FRAME_SECONDS
from spkseg.verification.common import CommonModels
from spkseg.verification.side import Side
from spkseg.verification.summed import keep_segments


def main() -> None:
    parser = Parser(__doc__)
    for name in "model", "data", "out":
        parser.add_argument(name, type=Path, metavar=name.upper())
    add_work_argument(parser)
    args = parser.parse_args()

    calls = args.data / "test/1conv2w"
    found = spkseg.diarize(data=calls, detector="energy", roles=False, num_speakers=2)
    if found.failed:
        raise SpksegError(f"{len(found.failed)} calls could not be diarized")
    frames: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for turn in found.turns:
        first, stop = round(turn.start / FRAME_SECONDS), round(turn.end / FRAME_SECONDS)
        frames[turn.recording][turn.speaker] += range(first, stop)

    def split(common: CommonModels, call: Side) -> list[Side]:
        speech = np.flatnonzero(call.speech)
        parts = (np.intersect1d(speech, own) for own in frames[call.name].values())
        return [keep_segments(common, call, [part]) for part in parts if len(part)] or [call]

    for test in "1conv4w", "1conv2w":
        spkseg.verify(
            args.model,
            args.data / "train/3conv2w",
            args.data / "test" / test,
            args.data / f"trials/3conv2w-{test}",
            args.out / f"3conv2w-{test}",
            work=args.work,
            splitter=split,
            systems="mfcc",
            summed="both" if test == "1conv2w" else "enroll",
            gender_segmentation=False,
        )


if __name__ == "__main__":
    run(main)
