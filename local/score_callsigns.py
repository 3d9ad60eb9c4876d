#!/usr/bin/env python3
"""Transcribe a run of labelled feeds; print and save RUN/callsigns.csv.

A callsign is right if it has its flight's number. The list holds the flights of all the feeds.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import spkseg
from feeds.flights import FlightRow, read_flights, turns_at, wrong_speakers
from spkseg.cli.program import Parser, run
from spkseg.io.store.text import write_lines
from spkseg.reports.tables import Table, format_tables, save_tables
from spkseg.transcription.callsigns import Callsign
from spkseg.turns import PILOT, Said

COLUMNS = "right_%", "wrong_%", "pilots_wrong_%"


def counts(rows: list[FlightRow], turns: list[Said]) -> list[list[int]]:
    """For each of COLUMNS, its part and its whole."""
    at = turns_at(rows, np.array([turn[1:3] for turn in turns]))
    found = np.array([*(Callsign.parse(turn.callsign).number for turn in turns), ""])[at]
    right = found == [Callsign.parse(row.flight).number for row in rows]
    is_pilot = [row.role == PILOT for row in rows]
    speakers = np.r_[np.unique([turn.speaker for turn in turns], return_inverse=True)[1], -1][at]
    errors = wrong_speakers([row.flight for row in rows if row.role == PILOT], speakers[is_pilot])
    wrong = ~right & (found != "")
    return [[right.sum(), len(rows)], [wrong.sum(), len(rows)], [errors, sum(is_pilot)]]


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("run", type=Path, metavar="RUN")
    parser.add_argument("flights", type=Path, metavar="FLIGHTS", help="a folder of labels")
    parser.add_argument("asr_model", metavar="FOLDER|HUB_ID")
    args = parser.parse_args()
    labels = {path.stem: read_flights(path) for path in sorted(args.flights.glob("*.tsv"))}
    rows = []
    with TemporaryDirectory() as scratch:
        listed = Path(scratch, "listed")
        write_lines(listed, (row.flight for own in labels.values() for row in own))
        for name, path in ("with a list", listed), ("from audio alone", ""):
            said = spkseg.transcribe(args.run, asr_model=args.asr_model, callsigns=path).turns
            found = {n: counts(labels[n], [t for t in said if t.recording == n]) for n in labels}
            for feed, own in (*found.items(), ("all", np.sum(list(found.values()), axis=0))):
                shares = {c: 100 * a / b for c, (a, b) in zip(COLUMNS, own, strict=True)}
                rows.append({"callsigns": name, "feed": feed, **shares})
    tables = [Table("callsigns", "Shares of the transmissions that have a labelled flight.", rows)]
    save_tables(args.run, tables)
    print(format_tables(tables))


if __name__ == "__main__":
    run(main)
