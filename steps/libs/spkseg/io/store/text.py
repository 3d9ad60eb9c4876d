"""Line-based text files, as people save them."""

import codecs
import math
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from spkseg.errors import SpksegError
from spkseg.io.store.atomic import atomic_write

MAX_TEXT_BYTES = 1 << 30
MAX_SECONDS = 1e7


class Line(NamedTuple):
    """`number` is 0 where the reader of a format keeps none."""

    path: Path
    number: int
    text: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.number}" if self.number else str(self.path)

    def error(self, cause: str) -> SpksegError:
        return SpksegError(f"{self.place}: {cause}")

    def fields(self, layout: str, least: int, most: int | None = None) -> list[str]:
        """The words of the line: from `least` to `most` (default: exactly `least`) of them."""
        words = self.text.split()
        if not least <= len(words) <= (most or least):
            raise self.error(f"expected '{layout}', found {len(words)} fields")
        return words

    def number_from(self, word: str, what: str) -> float:
        try:
            value = float(word)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            hint = " (use a decimal point)" if "," in word else ""
            raise self.error(f"{what} '{word}' is not a number{hint}")
        return value

    def seconds_from(self, word: str, what: str) -> float:
        value = self.number_from(word, what)
        if not 0 <= value <= MAX_SECONDS:
            raise self.error(f"{what} {word} is not between 0 and {MAX_SECONDS:.0f} s")
        return value


def read_text(path: Path, encoding: str = "utf-8-sig") -> str:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise SpksegError(f"{path}: larger than the limit of {MAX_TEXT_BYTES >> 20} MiB for text")
    try:
        return path.read_text(encoding=encoding)
    except UnicodeDecodeError as error:
        number = error.object[: error.start].count(b"\n") + 1
        name = encoding.removesuffix("-sig").upper()
        raise SpksegError(f"{path}:{number}: not {name} text; save the file as {name}") from None


def read_unicode(path: Path) -> str:
    """Praat and Excel's "Unicode text" write UTF-16, always with a byte order mark."""
    with path.open("rb") as file:
        is_wide = file.read(2) in (codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)
    return read_text(path, "utf-16" if is_wide else "utf-8-sig")


def composed(text: str) -> str:
    """Unicode's NFC. Keyboards give that, and macOS gives file names in NFD."""
    return unicodedata.normalize("NFC", text)


def speller(ids: Collection[str] = ()) -> Callable[[str], str]:
    """Gives a name in the Unicode form that it has in `ids`, or else had when first given.

    Ids are never normalised, since experiment folders and users' own files hold them.
    """
    spellings = {composed(name): name for name in ids if not name.isascii()}

    def spell(name: str) -> str:
        return name if name.isascii() or name in ids else spellings.setdefault(composed(name), name)

    return spell


def read_lines(path: Path) -> Iterator[Line]:
    """Stripped lines, without blank ones and comments (# or ;;)."""
    for number, raw in enumerate(read_text(path).split("\n"), 1):
        text = raw.removeprefix("\ufeff").strip()  # joined files keep their marks
        if "\0" in text:
            raise SpksegError(f"{path}:{number}: not UTF-8 text; save the file as UTF-8")
        if text and not text.startswith(("#", ";;")):
            yield Line(path, number, text)


def read_table(
    path: Path, ids: Collection[str] = (), *, allow_empty: bool = False
) -> dict[str, Line]:
    """A Kaldi table, sorted by key, spelt as in `ids`. Each `Line.text` is what follows the key."""
    spell = speller(ids) if ids else str
    table: dict[str, Line] = {}
    for line in read_lines(path):
        key, *rest = line.text.split(maxsplit=1)
        if (key := spell(key)) in table:
            raise line.error(f"duplicate id '{key}', first on line {table[key].number}")
        if not rest and not allow_empty:
            raise line.error(f"nothing follows the id '{key}'")
        table[key] = Line(path, line.number, "".join(rest))
    return dict(sorted(table.items()))


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with atomic_write(path) as file:
        file.writelines(f"{line}\n" for line in lines)


def write_table(path: Path, table: Mapping[str, object]) -> None:
    """Code point order equals the byte order of UTF-8, which is Kaldi's `LC_ALL=C`."""
    write_lines(path, (f"{key} {table[key]}".rstrip(" ") for key in sorted(table)))
