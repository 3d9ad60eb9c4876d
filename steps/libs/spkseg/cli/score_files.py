"""Arguments that the steps on score files share."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spkseg.cli.program import Parser
from spkseg.errors import SpksegError
from spkseg.io.store.text import read_table


def add_score_files(parser: Parser) -> None:
    parser.add_argument(
        "scores", nargs="+", metavar="NAME=SCORES", help="lines of: model test score"
    )


def named_files(words: Sequence[str]) -> dict[str, Path]:
    """A file given without NAME= takes its own name."""
    files: dict[str, Path] = {}
    for word in words:
        name, _, path = word.partition("=")
        if not path or Path(word).is_file():
            name, path = Path(word).name, word
        if name in files:
            raise SpksegError(f"two score files are named '{name}'; give each as NAME=FILE")
        files[name] = Path(path)
    return files


def speakers_of(names: Sequence[str], path: Path | None) -> np.ndarray:
    """From a table of ids and speakers. Without one, each id is a speaker."""
    if path is None:
        return np.array(names)
    table = read_table(path, set(names))
    if missing := set(names) - table.keys():
        raise SpksegError(f"{path}: no speaker for '{min(missing)}'")
    return np.array([table[name].text for name in names])
