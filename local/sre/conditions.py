"""An evaluation as the recipes store it, whatever the corpus.

train/<training>/           a data directory whose speakers are the models
test/<test>/                a data directory whose speakers are its utterances
trials/<training>-<test>    model test
keys/<training>-<test>      model test target|nontarget
speakers                    the person behind each model and test, for splitting trials only
"""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from spkseg.io.store.text import read_text, write_lines

TRAINING = ("10sec4w", "1conv4w", "3conv4w", "8conv4w", "3conv2w")
TESTS = ("10sec4w", "1conv4w", "1conv2w")
CONDITIONS = tuple(f"{training}-{test}" for training in TRAINING for test in TESTS)


class Trial(NamedTuple):
    """`is_target` is None where the key does not say."""

    model: str
    test: str
    is_target: bool | None


def write_key(path: Path, trials: Iterable[Trial]) -> None:
    known = (trial for trial in trials if trial.is_target is not None)
    write_lines(path, (f"{m} {t} {'target' if same else 'nontarget'}" for m, t, same in known))


def write_condition(folder: Path, condition: str, trials: Sequence[Trial]) -> None:
    write_lines(folder / "trials" / condition, (f"{model} {test}" for model, test, _ in trials))
    write_key(folder / "keys" / condition, trials)


def threshold_in(fusion: Path) -> float:
    return float(json.loads(read_text(fusion))["threshold"])
