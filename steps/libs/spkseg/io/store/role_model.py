"""A role model as JSON: `format`, `version`, `origin`, and the coefficients."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.store.text import read_text, write_lines

FORMAT, VERSION = "spkseg-role-model", 1
SHIPPED = Path(__file__).with_name("role_model.json")
# Version 1 has this many statistics of a segment.
FEATURES = 373
SHAPES = {"mean": (FEATURES,), "deviation": (FEATURES,), "weights": (FEATURES,), "bias": ()}
# Far past any fitted value, and small enough that no score overflows.
LIMIT = 1e6


def write_role_model(path: Path, coefficients: Mapping[str, np.ndarray], origin: str) -> None:
    rounded = {name: np.round(coefficients[name], 6).tolist() for name in SHAPES}
    stored = {"format": FORMAT, "version": VERSION, "origin": origin} | rounded
    write_lines(path, [json.dumps(stored, indent=1)])


def read_role_model(path: Path) -> dict[str, np.ndarray]:
    damaged = SpksegError(f"{path}: not a role model from spkseg train-roles, or a damaged one")
    try:
        stored = json.loads(read_text(path))
        if stored["format"] != FORMAT:
            raise damaged
        if stored["version"] != VERSION:
            raise SpksegError(f"{path}: format version {stored['version']} needs a newer spkseg")
        found = {name: np.array(stored[name], float) for name in SHAPES}
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        raise damaged from None
    fits = (x.shape == SHAPES[name] and (np.abs(x) < LIMIT).all() for name, x in found.items())
    if not all(fits) or (found["deviation"] < 1 / LIMIT).any():
        raise damaged
    return found
