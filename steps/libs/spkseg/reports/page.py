"""`report.html`: one page that holds a run's turns and their audio, and draws itself."""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files
from itertools import chain, count
from pathlib import Path
from typing import IO, Any

from spkseg.io.audio.spool import NO_SPOOL, Spool
from spkseg.io.kaldi.datadir import DataDir, Segment
from spkseg.io.labels.turn_table import clock_time
from spkseg.io.store.atomic import atomic_write
from spkseg.io.store.owned import owned_files
from spkseg.pipeline.diarize.corrections import corrections_of
from spkseg.pipeline.diarize.experiment import remove_reels
from spkseg.pipeline.diarize.stages import REEL_FOLDER
from spkseg.pipeline.runs.folder import PAGE
from spkseg.pipeline.runs.stats import GROUPS, Workload
from spkseg.reports.earlier_page import EarlierPage
from spkseg.reports.marks import mark_reference
from spkseg.reports.reels import SCRIPT_END, SCRIPT_START, Reel, make_reels
from spkseg.reports.trees import describe_trees, fitting_trees, stretch_of
from spkseg.turns import Said, Span, Turn, TurnDistances

log = logging.getLogger(__name__)

PAGE_VERSION = 2
# About 100 minutes of speech. With the rest, the page stays small enough to mail.
MAX_EMBEDDED_BYTES = 16_000_000
SCRIPTS = (
    *("helpers.js", "model.js", "player.js", "timeline.js", "clusters.js", "tables.js"),
    *("overview.js", "corrections.js", "address.js", "keys.js", "main.js"),
)
# The plot of the overview has at most so many bars, each of one of these lengths in seconds.
MOST_BARS = 120
BAR_SECONDS = (10, 30, 60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 86400, 7 * 86400)


def write_page(
    run: Path,
    data: DataDir,
    turns: Iterable[Said],
    distances: Iterable[TurnDistances] = (),
    reference: Sequence[Span] | None = None,
    failed: Mapping[str, str] | None = None,
    earlier: EarlierPage | None = None,
    spool: Spool = NO_SPOOL,
) -> None:
    """Write the page and, for audio that it has no room for, a folder beside it.

    `data` gives the audio, `reco2dur` and, for recordings that share their speakers, `reco2pool`.
    `failed` gives the cause for each recording that could not be read.
    """
    turns, failed, earlier = sorted(turns), failed or {}, earlier or EarlierPage()
    names = [name for pool in data.pools.values() for name in pool if name not in failed]
    number_of = {name: number for number, name in enumerate(names)}
    spans = [span for span in reference or () if span.recording in number_of]
    marks = mark_reference(spans, [Turn(*turn[:6]) for turn in turns]) if spans else []
    index_of = {stretch_of(turn): index for index, turn in enumerate(turns)}
    # An error gets a clip of its own, since no turn may cover it.
    wanted = {*index_of, *(stretch_of(mark.span) for mark in marks if mark.correct is False)}
    fixed = {stretch_of(span) for name in names for span in corrections_of(data, name)}
    clip_of: dict[Segment, int] = {}

    def reels() -> Iterator[Reel]:
        yield from earlier.reels(wanted)
        yield from make_reels(data.recordings, sorted(wanted - clip_of.keys()), spool)

    def row(stretch: Said | Span, *rest: object) -> list[object]:
        key = stretch_of(stretch)
        return [number_of[key.recording], *key[1:], clip_of.get(key), *rest]

    durations, pools = (data.tables.get(table, {}) for table in ("reco2dur", "reco2pool"))
    starts, (head, tail) = data.start_times, _template().split("<!-- content -->")
    with owned_files(run) as staging, atomic_write(staging / PAGE) as page:
        page.write(head)
        stored = list(_store_reels(reels(), clip_of, page, staging))
        content = {
            "version": PAGE_VERSION,
            "recordings": [
                [n, float(durations.get(n, 0)), pools.get(n), clock_time(starts.get(n), 0)]
                for n in names
            ],
            "turns": [
                row(
                    t,
                    t.role,
                    t.speaker,
                    round(t.confidence, 4),
                    *t[6:],
                    int(stretch_of(t) in fixed),
                )
                for t in turns
            ],
            "marks": None
            if reference is None
            else [row(mark.span, mark.span.label, mark.said, mark.correct) for mark in marks],
            "trees": fitting_trees(
                chain(describe_trees(distances, index_of), earlier.trees(index_of))
            ),
            "overview": _overview(Workload(data, turns)),
            "failed": dict(failed),
            "reels": stored,
        }
        page.write(_data_element("content", _as_json(content)) + tail)
    files = {run / reel["file"] for reel in stored if reel["file"]}
    remove_reels(run, but=files)
    if files:
        log.info("%s holds the first part of the audio; keep %s beside it", PAGE, REEL_FOLDER)


def _overview(workload: Workload) -> dict[str, object]:
    """The tables of `spkseg stats`, each as a header and rows, and the bars of a plot."""
    seconds, is_timed, periods = workload.over_time(BAR_SECONDS, MOST_BARS)
    tables = {}
    for by in GROUPS:
        if (by != "day" or is_timed) and (rows := workload.rows(by)):
            cells = ([None if v != v else v for v in row.values()] for row in rows)
            tables[by] = [list(rows[0]), *cells]
    bars = [
        [
            number * seconds,
            {role: round(own / tally.listened, 4) for role, own in tally.speech.items()},
        ]
        for number, tally in periods.items()
        if tally.listened
    ]
    return {"tables": tables, "seconds": seconds, "timed": is_timed, "bars": bars}


def _as_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _template() -> str:
    assets = files("spkseg.reports") / "assets"
    page, style, *scripts = (
        (assets / name).read_text(encoding="utf-8") for name in ("page.html", "page.css", *SCRIPTS)
    )
    return page.replace("/* style */", style).replace("/* scripts */", "\n".join(scripts))


def _data_element(name: str, text: str) -> str:
    return f'<script type="application/json" id="{name}">{text}</script>\n'


def _store_reels(
    reels: Iterable[Reel], clip_of: dict[Segment, int], page: IO[str], folder: Path
) -> Iterator[dict[str, Any]]:
    """Enters each clip's number in `clip_of`.

    A file is named after its content, so no page can play the audio of another run.
    """
    total = 0
    for number, (clips, text, file) in enumerate(reels):
        clip_of |= zip(clips, count(len(clip_of)))
        if not file and (total := total + len(text)) <= MAX_EMBEDDED_BYTES:
            page.write(_data_element(f"reel-{number}", text))
        elif not file:
            file = f"{REEL_FOLDER}/reel-{hashlib.sha256(text.encode()).hexdigest()[:16]}.js"
            with atomic_write(folder / file) as script:
                script.write(SCRIPT_START + text + SCRIPT_END)
        yield {"size": len(clips), "file": file, "whole": '""' not in text}
