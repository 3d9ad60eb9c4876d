"""`report.html`: one page that holds a run's turns and their audio, and draws itself."""

import hashlib
import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import IO, Any

from spkseg.io.kaldi.datadir import DataDir, Segment
from spkseg.io.store.atomic import atomic_write
from spkseg.report.marks import mark_reference
from spkseg.report.reels import Reel, make_reels
from spkseg.report.trees import describe_trees
from spkseg.turns import Said, Span, Turn, TurnDistances

log = logging.getLogger(__name__)

PAGE_VERSION = 1
# About 100 minutes of speech. With the rest, the page stays small enough to mail.
MAX_EMBEDDED_BYTES = 16_000_000
_DATA = re.compile(r'<script type="application/json" id="(content|reel-\d+)">')
SCRIPTS = ("model.js", "player.js", "timeline.js", "clusters.js", "tables.js", "main.js")


def write_report(
    path: Path,
    data: DataDir,
    turns: Iterable[Turn],
    distances: Iterable[TurnDistances] = (),
    reference: Sequence[Span] | None = None,
    failed: Mapping[str, str] | None = None,
) -> None:
    """Write the page and, for audio that it has no room for, a folder `<stem>_audio` beside it.

    `data` gives the audio, `reco2dur` and, for recordings that share their speakers, `reco2pool`.
    `failed` gives the cause for each recording that could not be read.
    """
    turns = sorted(turns)
    failed = failed or {}
    names = [name for name in sorted(data.recordings) if name not in failed]
    number_of = {name: number for number, name in enumerate(names)}
    marks = mark_reference([span for span in reference or () if span.recording in number_of], turns)
    # An error gets a clip of its own, since no turn may cover it.
    heard: list[Turn | Span] = [*turns, *(mark.span for mark in marks if mark.correct is False)]
    clips = sorted({Segment(s.recording, s.start, s.end) for s in heard})
    clip_of = {tuple(clip): number for number, clip in enumerate(clips)}

    def row(stretch: Turn | Span, *rest: object) -> list[object]:
        times = round(stretch.start, 3), round(stretch.end, 3)
        return [number_of[stretch.recording], *times, clip_of.get(stretch[:3]), *rest]

    durations, pools = (data.tables.get(table, {}) for table in ("reco2dur", "reco2pool"))
    content = {
        "version": PAGE_VERSION,
        "recordings": [[name, float(durations.get(name, 0)), pools.get(name)] for name in names],
        "turns": [row(t, t.role, t.speaker, round(t.confidence, 4)) for t in turns],
        "marks": None
        if reference is None
        else [row(mark.span, mark.span.label, mark.said, mark.correct) for mark in marks],
        "trees": list(describe_trees(distances, turns)),
        "failed": dict(failed),
    }
    folder = path.with_name(f"{path.stem}_audio")
    head, tail = _template().split("<!-- content -->")
    with atomic_write(path) as page:
        page.write(head)
        reels = list(_store_reels(make_reels(data.recordings, clips), page, folder))
        page.write(_data_element("content", _as_json(content | {"reels": reels})) + tail)
    if any(reel["file"] for reel in reels):
        log.info("%s holds the first part of the audio; keep %s beside it", path.name, folder.name)


def add_transcript(page: Path, out: Path, said: Sequence[Said]) -> None:
    """Copy a page's data, with this text in place of any other, into the present template."""
    head, tail = _template().split("<!-- content -->")
    rows = [[t.recording, round(t.start, 3), round(t.end, 3), *t[3:]] for t in said]
    with page.open(encoding="utf-8") as old, atomic_write(out) as new:
        new.write(head)
        new.writelines(line for line in old if _DATA.match(line))
        new.write(_data_element("transcript", _as_json(rows)) + tail)


def _as_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _template() -> str:
    assets = files("spkseg.report") / "assets"
    page, style, *scripts = (
        (assets / name).read_text(encoding="utf-8") for name in ("page.html", "page.css", *SCRIPTS)
    )
    return page.replace("/* style */", style).replace("/* scripts */", "\n".join(scripts))


def _data_element(name: str, text: str) -> str:
    return f'<script type="application/json" id="{name}">{text}</script>\n'


def _store_reels(reels: Iterable[Reel], page: IO[str], folder: Path) -> Iterator[dict[str, Any]]:
    """A reel outside the page is a script, the only data that a page may load from a disk.

    It is named after its content, so no page can play the audio of another run.
    """
    total = 0
    for number, (size, text) in enumerate(reels):
        total += len(text)
        if total <= MAX_EMBEDDED_BYTES:
            page.write(_data_element(f"reel-{number}", text))
            yield {"size": size, "file": None}
            continue
        name = f"reel-{hashlib.sha256(text.encode()).hexdigest()[:16]}.js"
        with atomic_write(folder / name) as file:
            file.write(f"document.currentScript.clips = {text};\n")
        yield {"size": size, "file": f"{folder.name}/{name}"}
