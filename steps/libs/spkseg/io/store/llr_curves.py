"""The file of gamma models behind the duration-normalised distance.

After the lines `spkseg-llr-curves VERSION` and `kind cov|mean|full`, each row holds two duration
classes (0 to 4, the shorter first) and the shape and scale for one speaker and for two.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from spkseg.errors import SpksegError
from spkseg.io.store.text import read_lines, write_lines

FORMAT = "spkseg-llr-curves"
VERSION = "1"
ROW = "shorter_class longer_class same_shape same_scale different_shape different_scale"
CLASS_NUMBERS = ("0", "1", "2", "3", "4")
PARAMETER_LIMIT = 1e12

Rows = Mapping[tuple[int, int], Sequence[float]]


def write_llr_curves(path: Path, kind: str, rows: Rows) -> None:
    body = (" ".join(map(str, (*cell, *rows[cell]))) for cell in sorted(rows))
    write_lines(path, [f"{FORMAT} {VERSION}", f"kind {kind}", f"# {ROW}", *body])


def read_llr_curves(path: Path) -> tuple[str, Rows]:
    header: dict[str, str] = {}
    rows: dict[tuple[int, int], list[float]] = {}
    lines = list(read_lines(path))
    for line in lines:
        if line.text.lower().startswith((FORMAT, "kind")):
            name, value = line.fields("name value", 2)
            if header.setdefault(name.lower(), value.lower()) != value.lower():
                raise line.error(f"a second, different '{name}'")
    if FORMAT not in header or "kind" not in header:
        raise SpksegError(f"{path}: not a file of likelihood ratio curves from egs/gish1991")
    if header[FORMAT] != VERSION:
        raise SpksegError(f"{path}: format version {header[FORMAT]} needs a newer spkseg")
    for line in lines:
        if line.text.split()[0].lower() in header:
            continue
        shorter, longer, *words = line.fields(ROW, 6)
        if shorter not in CLASS_NUMBERS or longer not in CLASS_NUMBERS or shorter > longer:
            raise line.error("expected two classes from 0 to 4, the shorter first")
        values = [line.number_from(word, "parameter") for word in words]
        if not all(1 / PARAMETER_LIMIT < value < PARAMETER_LIMIT for value in values):
            raise line.error(f"shapes and scales must be positive and below {PARAMETER_LIMIT:g}")
        if rows.setdefault((int(shorter), int(longer)), values) != values:
            raise line.error(f"a second row for the classes {shorter} and {longer}")
    if not rows:
        raise SpksegError(f"{path}: no curves")
    return header["kind"], dict(sorted(rows.items()))
