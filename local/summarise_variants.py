#!/usr/bin/env python3
"""Print and save one table of scored runs, which lie in folders named VARIANT/METHOD."""

from pathlib import Path

import numpy as np
import pandas as pd

from feeds.flights import FlightRow, turns_at, wrong_speakers
from spkseg.cli.program import Parser, run
from spkseg.io.labels.rttm import read_rttm
from spkseg.io.store.owned import owned_file
from spkseg.reports.tables import TOTAL, Table, format_tables
from spkseg.turns import PILOT, by_recording, role_of

CAPTION = (
    "Simulated sessions, from audio alone. Role errors are per session; confusion and DER are\n"
    "shares of the scored speech time. oracle_cut chooses the cut with the reference."
)


def pilots_wrong(folder: Path) -> float:
    """The share of pilot transmissions that go to the wrong speaker, as on the real feeds."""
    found, errors, total = by_recording(read_rttm(folder / "speakers.rttm")), 0, 0
    for name, spans in by_recording(read_rttm(folder.parent / "corpus/truth/ref.rttm")).items():
        rows = [FlightRow(*s[1:3], PILOT, s.label) for s in spans if role_of(s.label) == PILOT]
        speakers = np.unique([span.label for span in found[name]], return_inverse=True)[1]
        at = turns_at(rows, np.array([span[1:3] for span in found[name]]))
        errors += wrong_speakers([row.flight for row in rows], np.r_[speakers, -1][at])
        total += len(rows)
    return round(100 * errors / total, 1)


def summarise(folder: Path) -> dict[str, object]:
    roles, der = (pd.read_csv(folder / "scoring" / f"{name}.csv") for name in ("roles", "der"))
    sessions, total = roles[roles.recording != TOTAL], der[der.recording == TOTAL].iloc[0]
    means = sessions.mean(numeric_only=True).round(1)
    return {
        "variant": folder.parent.name,
        "method": folder.name,
        "sessions": len(sessions),
        "transmissions": round(means.transmissions),
        "role_errors": means.errors,
        "worst_session": sessions.errors.max(),
        "oracle_cut": means.get("oracle_cut_errors", float("nan")),
        "pilots_wrong_%": pilots_wrong(folder),
        "confusion_%": total["confusion_%"],
        "DER_%": total["DER_%"],
    }


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("csv", type=Path, metavar="CSV", help="the file to write")
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="a folder of run.sh")
    args = parser.parse_args()
    table = pd.DataFrame(map(summarise, args.runs)).sort_values("method", kind="stable")
    with owned_file(args.csv) as file:
        table.to_csv(file, index=False)
    print(f"\n{format_tables([Table('summary', CAPTION, table.to_dict('records'))])}")


if __name__ == "__main__":
    run(main)
