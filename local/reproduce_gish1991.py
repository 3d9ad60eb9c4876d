#!/usr/bin/env python3
"""Reproduce the tables and figures of the 1991 paper on a labelled data directory.

DATA needs utt2spk, with roles in utt2role or at the start of the speaker ids. OUT gets the results
page README.md, its figures and CSV files, and the likelihood ratio curves.
"""

import logging
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gish1991 import distributions, theory
from gish1991.channels import channel_effects
from gish1991.claims import compare_claims
from gish1991.clustering import cluster_sessions, diagnose, summarise_clustering
from gish1991.figures import figures
from gish1991.page import PAGE_NAME, format_table, write_page
from gish1991.pairs import Pairs
from gish1991.sessions import KINDS, Session, load_sessions
from spkseg.cli.program import Parser, run
from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.kaldi.labelled_dir import read_labelled_dir
from spkseg.io.store.llr_curves import write_llr_curves
from spkseg.io.store.owned import owned_directory
from spkseg.reports.tables import as_markdown

log = logging.getLogger(__name__)

CHECKOUT = Path(__file__).resolve().parents[1]


def run_experiments(
    data: DataDir, sessions: list[Session], pairs: dict[str, Pairs]
) -> dict[str, pd.DataFrame]:
    def by_kind(experiment: Callable[[Pairs], list[distributions.Row]]) -> pd.DataFrame:
        return pd.DataFrame(
            {"distance": distributions.symbol(kind), **row}
            for kind in pairs
            for row in experiment(pairs[kind])
        )

    tables = {
        "durations": distributions.durations(sessions),
        "gamma_fits": by_kind(distributions.gamma_fits),
        "table_1": by_kind(distributions.table_1),
        "shapes": by_kind(distributions.shapes),
        "balance": by_kind(distributions.balance),
        "principal_components": theory.principal_components(sessions),
        "chi_square": by_kind(lambda these: theory.chi_square(these.kind, sessions)),
        "independence": theory.independence(sessions, pairs),
        "channels": channel_effects(data, sessions, pairs),
        "clustering": cluster_sessions(sessions, pairs),
        "diagnosis": diagnose(sessions),
    }
    tables["clustering_summary"] = summarise_clustering(tables["clustering"])
    tables["claims"] = compare_claims(tables)
    return tables


def from_checkout(path: Path) -> Path:
    """A path that holds at the top of the checkout, where the page's command is typed."""
    path = path.resolve()
    return path.relative_to(CHECKOUT) if path.is_relative_to(CHECKOUT) else path


def main() -> int:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--description", help="what the page calls the corpus (default: DATA)")
    parser.add_switch("--pool", "all recordings are one frequency")
    args = parser.parse_args()
    data = read_labelled_dir(args.data)
    if args.pool:
        one_pool = {"reco2pool": dict.fromkeys(data.recordings, "pool")}
        data = replace(data, tables={**data.tables, **one_pool})
    with owned_directory(args.out, args.data) as folder:
        sessions, failed = load_sessions(data)
        pairs = {k: Pairs.of(k, sessions, [s.distances[k] for s in sessions]) for k in KINDS}
        tables = run_experiments(data, sessions, pairs)
        for kind in KINDS:
            write_llr_curves(folder / f"llr_{kind}.txt", kind, pairs[kind].curves.rows())
        for name, figure in figures(sessions, pairs, tables):
            figure.savefig(folder / f"{name}.png", metadata={"Software": None})
        write_page(
            folder,
            tables,
            description=as_markdown(args.description or str(args.data)),
            curves=shlex.quote(str(from_checkout(args.out) / "llr_cov.txt")),
            sessions=len(sessions),
            segments=sum(len(session.frames) for session in sessions),
            speakers=len({speaker for session in sessions for speaker in session.speaker}),
            unidentified=sum(not session.is_identified.all() for session in sessions),
            failed=[as_markdown(name) for name in sorted(failed)],
        )
    print(format_table(tables["claims"], "simple"))
    log.info("wrote %s", args.out / PAGE_NAME)
    return 1 if failed else 0


if __name__ == "__main__":
    run(main)
