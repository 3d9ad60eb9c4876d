"""The coefficients of the transmission detector, as a .npz file of half-precision matrices."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.store.atomic import atomic_write

VERSION = 1
SHIPPED = Path(__file__).with_name("detector.npz")


def write_detector(path: Path, matrices: Mapping[str, np.ndarray]) -> None:
    halves = {name: matrix.astype(np.float16) for name, matrix in matrices.items()}
    with atomic_write(path, "wb") as file:
        np.savez_compressed(file, allow_pickle=False, version=VERSION, **halves)


def read_detector(path: Path = SHIPPED) -> dict[str, np.ndarray]:
    with np.load(path) as stored:
        if stored["version"] != VERSION:
            raise SpksegError(f"{path}: expected a detector of version {VERSION}")
        return {name: stored[name].astype(np.float32) for name in stored if name != "version"}
