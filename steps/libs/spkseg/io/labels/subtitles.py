"""SubRip and WebVTT."""

import html
from collections.abc import Iterable
from pathlib import Path

from spkseg.io.store.text import write_lines
from spkseg.turns import Span

# Players take these for markup, and SubRip has no escapes.
_LOOKALIKES = str.maketrans("<>{}", "\u2039\u203a()")


def write_srt(path: Path, cues: Iterable[tuple[Span, str]]) -> None:
    blocks = (
        f"{number}\n{_times(span, ',')}\n" + f"{span.label}: {text}\n".translate(_LOOKALIKES)
        for number, (span, text) in enumerate(cues, 1)
    )
    write_lines(path, blocks)


def write_vtt(path: Path, cues: Iterable[tuple[Span, str]]) -> None:
    blocks = (
        f"{_times(span, '.')}\n<v {html.escape(span.label, False)}>{html.escape(text, False)}\n"
        for span, text in cues
    )
    write_lines(path, ["WEBVTT\n", *blocks])


def _times(span: Span, point: str) -> str:
    def clock(seconds: float) -> str:
        whole, thousandths = divmod(round(1000 * seconds), 1000)
        return (
            f"{whole // 3600:02d}:{whole // 60 % 60:02d}:{whole % 60:02d}{point}{thousandths:03d}"
        )

    return f"{clock(span.start)} --> {clock(span.end)}"
