"""Conf files: `name=value` for recipes, `--name=value` for Kaldi's feature options."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from spkseg.io.store.text import read_lines
from spkseg.options import Setting, canonical, settings_from

PathLike = str | os.PathLike[str]


def read_conf(path: Path) -> list[Setting]:
    """Values may be quoted as in a shell, but nothing in them is expanded or run."""
    settings: dict[str, Setting] = {}
    for line in read_lines(path):
        name, equals, rest = (part.strip() for part in line.text.partition("="))
        if not equals or len(name.split()) != 1:
            raise line.error("expected name=value")
        try:
            # shlex would start a comment inside a word, too.
            words = shlex.split(re.sub(r"(?<=\S)#", "\0", rest), comments=True)
        except ValueError as error:
            raise line.error(str(error).lower()) from None
        value = " ".join(words).replace("\0", "#")
        first = settings.setdefault(canonical(name), Setting(name, value, line.place))
        if first.value != value:
            raise line.error(f"{name} was set to '{first.value}' at {first.origin}")
    return list(settings.values())


def call_settings(
    config: PathLike | None, keywords: Mapping[str, Any], origin: str
) -> list[Setting]:
    """What a Python caller set: the lines of its conf file, then its keywords."""
    return (read_conf(Path(config)) if config else []) + settings_from(keywords, origin)


def as_paths(given: PathLike | Iterable[PathLike] | None) -> list[Path]:
    """From an argument that is one path or several."""
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given or ()))
