"""Trial lists, `model test [target|nontarget]`, and score files, `model test score`."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.store.text import Line, read_lines, speller, write_lines

Pair = tuple[str, str]
_LABELS = {"target": True, "nontarget": False}


class Trials(NamedTuple):
    """In the order of the file. `is_target` is None unless every trial has a label."""

    pairs: list[Pair]
    lines: list[Line]
    is_target: np.ndarray | None


def read_trials(path: Path) -> Trials:
    pairs, lines, labels = [], [], []
    for pair, label, line in _rows(path, "model test [target|nontarget]", 2):
        if label and label.lower() not in _LABELS:
            raise line.error(f"expected target or nontarget, not '{label}'")
        pairs.append(pair)
        lines.append(line)
        labels.append(_LABELS.get(label.lower()))
    return Trials(pairs, lines, None if None in labels else np.array(labels))


def read_key(path: Path) -> tuple[list[Pair], np.ndarray]:
    """Trials that must all have labels, and whether each is a target."""
    pairs, lines, is_target = read_trials(path)
    if is_target is None:
        unlabelled = next(line for line in lines if len(line.text.split()) == 2)
        raise unlabelled.error("expected target or nontarget after the model and the test")
    return pairs, is_target


def read_scores(path: Path, pairs: Sequence[Pair] = ()) -> dict[Pair, float]:
    """A score of `nan` means that the system cannot say. Ids are spelt as in `pairs`."""
    return {
        pair: math.nan if word.lower() == "nan" else line.number_from(word, "the score")
        for pair, word, line in _rows(path, "model test score", 3, pairs)
    }


def scores_for(pairs: Sequence[Pair], path: Path) -> np.ndarray:
    """The scores of these trials, joined by key. The file may hold others too."""
    scores = read_scores(path, pairs)
    if missing := [pair for pair in pairs if pair not in scores]:
        raise SpksegError(
            f"{path}: no score for {len(missing)} of {len(pairs)} trials, "
            f"such as '{' '.join(missing[0])}'"
        )
    return np.array([scores[pair] for pair in pairs])


def write_scores(path: Path, pairs: Sequence[Pair], scores: np.ndarray) -> None:
    rows = zip(pairs, scores.tolist(), strict=True)
    write_lines(path, (f"{model} {test} {score:.5f}" for (model, test), score in rows))


def _rows(
    path: Path, layout: str, least: int, known: Sequence[Pair] = ()
) -> Iterator[tuple[Pair, str, Line]]:
    seen: dict[Pair, int] = {}
    spell_model, spell_test = (speller({pair[n] for pair in known}) for n in (0, 1))
    for line in read_lines(path):
        model, test, *rest = line.fields(layout, least, 3)
        model, test = spell_model(model), spell_test(test)
        first = seen.setdefault((model, test), line.number)
        if first != line.number:
            raise line.error(f"duplicate trial '{model} {test}', first on line {first}")
        yield (model, test), "".join(rest), line
    if not seen:
        raise SpksegError(f"{path}: no trials")
