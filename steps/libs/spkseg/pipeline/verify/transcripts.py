"""Giving sides the phones and words of a data directory's CTM files."""

import logging
from dataclasses import replace
from pathlib import Path

from spkseg.io.kaldi.ctm import Token, read_ctm
from spkseg.io.kaldi.datadir import DataDir
from spkseg.turns import Span
from spkseg.verification.phonemes import PAUSE
from spkseg.verification.side import Side
from spkseg.verification.word_lm import with_breaks

log = logging.getLogger(__name__)


def annotate(sides: dict[str, Side], folder: Path, data: DataDir) -> dict[str, Side]:
    """Add `phones.ctm` and `words.ctm` where present. The CTM's words replace those of `text`."""
    sides = dict(sides)
    for name, tokens in _tokens(folder / "phones.ctm", data).items():
        if name in sides:
            phones = [Span(name, *token) for token in tokens or [Token(0, 0, PAUSE)]]
            sides[name] = replace(sides[name], phones=phones)
    for name, tokens in _tokens(folder / "words.ctm", data).items():
        if name in sides and tokens:
            sides[name] = replace(sides[name], words=with_breaks(tokens))
    return sides


def _tokens(path: Path, data: DataDir) -> dict[str, list[Token]]:
    if not path.exists():
        return {}
    found = read_ctm(path, data)
    if silent := sorted(data.utterances.keys() - found.keys()):
        log.warning("%s: no rows for %d utterances, such as %s", path, len(silent), silent[0])
    return {name: found.get(name, []) for name in data.utterances}
