#!/usr/bin/env python3
"""Write a condition's decisions as NIST asked for them, one trial to a line:

training n test m|f model segment a|b t|f score

The n says that models were not adapted to the tests. A summed call is given as side a.
"""

from pathlib import Path

from spkseg.cli.program import Parser, run
from spkseg.io.kaldi.trials import read_scores
from spkseg.io.store.owned import owned_file
from spkseg.io.store.text import read_table, write_lines
from sre.conditions import CONDITIONS, threshold_in


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="from local/prepare_sre05.py")
    parser.add_argument("condition", choices=CONDITIONS, metavar="CONDITION")
    parser.add_argument("fusion", type=Path, metavar="FUSION", help="has the threshold")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("scores", type=Path, nargs="+", metavar="SCORES", help="later files win")
    args = parser.parse_args()

    training, test = args.condition.split("-")
    genders = read_table(args.data / "train" / training / "spk2gender")
    threshold = threshold_in(args.fusion)
    scores = {pair: score for path in args.scores for pair, score in read_scores(path).items()}
    rows = []
    for (model, name), score in sorted(scores.items()):
        segment, side = (name, "a") if test.endswith("2w") else name.rsplit("_", 1)
        trial = f"{training} n {test} {genders[model].text} {model} {segment} {side}"
        rows.append(f"{trial} {'t' if score >= threshold else 'f'} {score:.5f}")
    with owned_file(args.out) as staged:
        write_lines(staged, rows)


if __name__ == "__main__":
    run(main)
