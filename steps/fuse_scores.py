#!/usr/bin/env python3
"""Fuse score files, from spkseg or any other system, into log likelihood ratios.

With --key, train: OUT/fusion.json gets the perceptron and its threshold, and OUT/held_out the
score of each trial from a perceptron that met neither of its speakers.
With --apply, write the fused scores of the first file's trials to the file OUT.
"""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from spkseg.cli.program import Parser, config_from, given_settings, run
from spkseg.cli.score_files import add_score_files, named_files, speakers_of
from spkseg.errors import SpksegError
from spkseg.io.kaldi.trials import Pair, read_key, read_scores, scores_for, write_scores
from spkseg.io.store.owned import owned_file, owned_files, require_replaceable
from spkseg.pipeline.verify.model_files import load_fusion, save_fusion
from spkseg.verification.fusion import DEFAULT_FUSION, train_fusion


def joined(pairs: Sequence[Pair], files: Mapping[str, Path]) -> np.ndarray:
    return np.column_stack([scores_for(pairs, path) for path in files.values()])


def train(args: argparse.Namespace, files: Mapping[str, Path]) -> None:
    if not args.test_speakers:
        raise SpksegError("--key needs --test-speakers, to keep the splits' speakers apart")
    pairs, is_target = read_key(args.key)
    models = speakers_of([model for model, _ in pairs], args.model_speakers)
    tests = speakers_of([test for _, test in pairs], args.test_speakers)
    if (wrong := np.flatnonzero(is_target & (models != tests))).size:
        raise SpksegError(
            f"{args.key}: '{' '.join(pairs[wrong[0]])}' is a target trial, but of the speakers "
            f"{models[wrong[0]]} and {tests[wrong[0]]}; check --model-speakers and --test-speakers"
        )
    config = config_from(args, DEFAULT_FUSION)
    fusion = train_fusion(joined(pairs, files), is_target, models, tests, config)
    with owned_files(args.out) as staging:
        write_scores(staging / "held_out", pairs, fusion.held_out)
        save_fusion(staging / "fusion.json", fusion, list(files))


def main() -> None:
    parser = Parser(__doc__)
    add_score_files(parser)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--key", type=Path, metavar="FILE", help="labelled trials to train on")
    mode.add_argument("--apply", type=Path, metavar="FILE", help="a fusion.json")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--model-speakers", type=Path, metavar="FILE", help="model speaker")
    parser.add_argument("--test-speakers", type=Path, metavar="FILE", help="test speaker")
    parser.add_options(DEFAULT_FUSION)
    args = parser.parse_args()
    files = named_files(args.scores)
    if args.key:
        train(args, files)
        return
    if args.model_speakers or args.test_speakers or given_settings(args):
        raise SpksegError("--apply takes the fusion as it is, with no speakers or settings")
    require_replaceable([args.out], [args.apply, *files.values()])
    fusion = load_fusion(args.apply, list(files))
    pairs = list(read_scores(next(iter(files.values()))))
    with owned_file(args.out) as staged:
        write_scores(staged, pairs, fusion.perceptron(joined(pairs, files)))


if __name__ == "__main__":
    run(main)
