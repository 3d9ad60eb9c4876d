#!/usr/bin/env python3
"""Play labelled feeds to `spkseg.listen`, each from a cold start; save OUT/listening.csv."""

import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import spkseg
from feeds.conditions import Feed
from score_conditions import folders, read_feeds
from spkseg.cli.program import Parser, run
from spkseg.features.degradation import RATE
from spkseg.io.audio.source import FULL_SCALE
from spkseg.metrics.roles import judge_roles
from spkseg.reports.tables import Table, format_tables, save_tables
from spkseg.turns import Span

CONDITIONS = ("whole", "noise", "buzz", "airband")
CHUNK = RATE // 20
CAPTION = "late: given over 1 s of audio after its end. slowest: seconds from that audio to it."


def listen_to(feed: Feed) -> tuple[list[float], float]:
    """Counts and their totals, and the longest time that a turn took."""
    heard, since = 0.0, 0.0

    def chunks() -> Iterator[np.ndarray]:
        nonlocal heard, since
        for first in range(0, len(feed.samples), CHUNK):
            heard, since = (first + CHUNK) / RATE, time.perf_counter()
            yield feed.samples[first : first + CHUNK] / FULL_SCALE

    began, said, late, slowest = time.process_time(), [], 0, 0.0
    for turn in spkseg.listen(chunks(), rate=RATE):
        late, slowest = late + (heard - turn.end > 1), max(slowest, time.perf_counter() - since)
        said.append(Span("", turn.start, turn.end, turn.role))
    spent, rows = time.process_time() - began, zip(feed.spans / RATE, feed.labels, strict=True)
    verdicts = judge_roles([Span("", a, b, label) for (a, b), label in rows], said)
    errors = sum(not verdict.correct for verdict in verdicts)
    return [100 * errors, len(verdicts), 100 * late, len(said), heard, spent], slowest


def main() -> None:
    parser = Parser(__doc__)
    for name in "audio", "labels", "out":
        parser.add_argument(name, type=Path, metavar=name.upper())
    args = parser.parse_args()
    results = defaultdict[str, list[tuple[list[float], float]]](list)
    for condition, _, recordings in folders(read_feeds(args.audio, args.labels)):
        if condition in CONDITIONS:
            results[condition] += map(listen_to, recordings.values())
    rows, columns = [], ("role_errors_%", "late_%", "times_real_time")
    for condition, own in results.items():
        parts, wholes = np.sum([counts for counts, _ in own], axis=0).reshape(-1, 2).T
        ratios = dict(zip(columns, (parts / wholes.clip(1e-9)).tolist(), strict=True))
        rows.append({"condition": condition, **ratios, "slowest": max(s for _, s in own)})
    tables = [Table("listening", CAPTION, rows)]
    save_tables(args.out, tables)
    print(format_tables(tables))


if __name__ == "__main__":
    run(main)
