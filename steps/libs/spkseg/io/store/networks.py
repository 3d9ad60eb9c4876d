"""The coefficients of a network, in a .npz file.

A matrix NAME is stored as small integers, and NAME_step holds the factor of each column.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.store.atomic import atomic_write

VERSION = 1
DETECTOR = Path(__file__).with_name("detector.npz")
SPEAKER_MODEL = Path(__file__).with_name("speaker_model.npz")
# Six bits for a coefficient do as well as 32.
LARGEST = 31


def write_network(path: Path, matrices: Mapping[str, np.ndarray]) -> None:
    stored: dict[str, Any] = {"version": VERSION}
    for name, matrix in matrices.items():
        step = np.abs(matrix).max(axis=-2, keepdims=True) / LARGEST
        stored |= {name: np.rint(matrix / step).astype(np.int8), f"{name}_step": step}
    with atomic_write(path, "wb") as file:
        np.savez_compressed(file, **stored)


def read_network(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as stored:
        if stored["version"] != VERSION:
            raise SpksegError(f"{path}: expected a network of version {VERSION}")
        names = [name for name in stored if f"{name}_step" in stored]
        return {name: stored[name] * stored[f"{name}_step"] for name in names}
