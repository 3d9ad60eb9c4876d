"""Kaldi's DiagGMM files, such as final.dubm: read in binary or text, written in text."""

import re
from pathlib import Path

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.kaldi.archives import ObjectReader
from spkseg.io.store.text import write_lines

_TOKEN = re.compile(rb"\s*<(/?\w{1,20})> ?")


def read_diag_gmm(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weights, means and variances."""
    reader, parts = ObjectReader(path), {}
    read = reader.read_binary if reader.skip(b"\0B") else reader.read_text

    def token() -> bytes:
        found = _TOKEN.match(reader.data, reader.position)
        if found is None:
            raise reader.error("not a Kaldi DiagGMM, or a truncated one")
        reader.position = found.end()
        return found[1]

    if token() != b"DiagGMM":
        raise reader.error("not a Kaldi DiagGMM")
    while (name := token()) != b"/DiagGMM":
        parts[name] = read().astype(np.float64)
    names = b"WEIGHTS", b"MEANS_INVVARS", b"INV_VARS"
    weights, scaled, precisions = (parts.get(name, np.zeros(())) for name in names)
    fits = scaled.ndim == 2 and precisions.shape == scaled.shape
    if not (fits and weights.shape == scaled.shape[:1] and scaled.size):
        raise SpksegError(f"{path}: the weights, means and variances are missing or differ in size")
    finite = all(np.isfinite(part).all() for part in (weights, scaled, precisions))
    if not (finite and (weights > 0).all() and (precisions > 0).all()):
        raise SpksegError(f"{path}: weights and variances must be positive, and all values finite")
    return weights, scaled / precisions, 1 / precisions


def write_diag_gmm(
    path: Path, weights: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> None:
    """Kaldi computes the GCONSTS, which are optional, when it reads the file."""

    def numbers(row: np.ndarray) -> str:
        return " ".join(f"{value:.9g}" for value in row.tolist())

    lines = ["<DiagGMM>", f"<WEIGHTS> [ {numbers(weights)} ]"]
    for name, matrix in ("MEANS_INVVARS", means / variances), ("INV_VARS", 1 / variances):
        lines += [f"<{name}> [", *map(numbers, matrix)]
        lines[-1] += " ]"
    write_lines(path, [*lines, "</DiagGMM>"])
