"""Telling whether audio has changed, without reading it."""

import os
import re
import shlex
from contextlib import suppress
from glob import iglob
from pathlib import Path

import xxhash

from spkseg.io.audio.source import AudioSource
from spkseg.io.store.stamp import files_fingerprint

OPENING = slice(1 << 12, 1 << 16)


def fingerprint(source: AudioSource) -> str:
    return files_fingerprint(files_behind(source))


def opening_of(source: AudioSource) -> str:
    """A digest of bytes past the header, which stay when a file is touched, moved or added to."""
    for path in files_behind(source)[-1:]:
        with suppress(OSError), path.open("rb") as file:
            return xxhash.xxh3_64_hexdigest(file.read(OPENING.stop)[OPENING])
    return ""


def files_behind(source: AudioSource) -> list[Path]:
    """The file itself or, of a command, the files that its words name."""
    if not source.is_command:
        return [Path(source.location)]
    words: list[str] = []
    with suppress(ValueError):  # bash will say what is wrong with it
        lexer = shlex.shlex(source.location, posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        words += lexer
    return [Path(name) for word in words for name in _named_by(word) if os.path.isfile(name)]  # noqa: PTH113


def _named_by(word: str) -> list[str]:
    """`os.path.isfile` is False where `Path.is_file` raises, as for a very long word."""
    if os.path.isfile(word):  # noqa: PTH113
        return [word]
    value = os.path.expanduser(os.path.expandvars(re.sub(r"^[\w-]+=", "", word)))  # noqa: PTH111
    return sorted(iglob(value))  # noqa: PTH207
