"""The results page, and a CSV file for each table."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from jinja2 import StrictUndefined, Template

from gish1991.claims import TOLERANCE
from gish1991.clustering import PAPER_ROLE_ERRORS, SHUFFLED
from spkseg.io.labels.turn_table import as_cell
from spkseg.io.store.text import read_text, write_lines

TEMPLATE = Path(__file__).with_name("page.md.j2")
PAGE_NAME = "README.md"
# A trial explains the errors if it leaves less than this share of them.
EXPLAINED = 0.5


def write_page(folder: Path, tables: Mapping[str, pd.DataFrame], **facts: object) -> None:
    for name, frame in tables.items():
        if "session" in frame:
            frame = frame.assign(session=frame.session.map(as_cell))
        frame.to_csv(folder / f"{name}.csv", index=False, float_format="%.5g")
    claims = tables["claims"]
    page = Template(read_text(TEMPLATE), undefined=StrictUndefined).render(
        table=lambda frame: format_table(frame, "pipe"),
        table_1=_table_1(tables["table_1"]),
        role_errors=_role_errors(tables["clustering_summary"]),
        why=_why(tables["clustering_summary"].iloc[0], tables["diagnosis"]),
        diagnosis=tables["diagnosis"].rename(columns=lambda name: name.replace("_", " ")),
        claims=claims[~claims.claim.str.startswith(("Table 1", "Clustering"))],
        **facts,
    )
    write_lines(folder / PAGE_NAME, [page])


def format_table(frame: pd.DataFrame, style: str) -> str:
    cells = frame.round(1).astype(str).where(frame.notna(), "-")
    return cells.to_markdown(index=False, tablefmt=style, disable_numparse=True)


def _table_1(table: pd.DataFrame) -> pd.DataFrame:
    """A column for each duration, as the paper prints it."""
    cov, mean = (rows.set_index("durations") for _, rows in table.groupby("distance"))
    interval = cov.dropna(subset="low_%").T.apply(
        lambda cell: f"{cell['low_%']:.0f}-{cell['high_%']:.0f}", result_type="reduce"
    )
    rows = {
        "Paper, d_COV": cov["paper_%"].map("{:g}".format),
        "Ours, d_COV": cov["error_%"].round(1),
        "95% interval": interval,
        "Ours, d_MEAN": mean["error_%"].round(1),
    }
    return pd.DataFrame(rows, index=cov.index).T.reset_index(names="")


def _role_errors(summary: pd.DataFrame) -> pd.DataFrame:
    columns = ["errors", "controller as pilot", "pilot as controller"]
    ours = summary.rename(columns=lambda name: name.replace("_", " ")).set_index("distance")
    table = ours.loc[["d_COV", "d_MEAN", "d_COV + d_MEAN"], columns].map("{:.1f}".format)
    table = table.rename(index="Ours, {}".format)
    paper = pd.DataFrame([[str(PAPER_ROLE_ERRORS), "3", "3"]], ["Paper, d_COV"], columns)
    return pd.concat([paper, table]).reset_index(names="")


def _why(cov: pd.Series, diagnosis: pd.DataFrame) -> dict[str, object]:
    """What the page may say of the cause. Nothing, if our errors are as few as the paper's."""
    if cov.errors <= (1 + TOLERANCE) * PAPER_ROLE_ERRORS:
        return {}
    shuffled = diagnosis.set_index("trial").role_errors[SHUFFLED]
    return {
        "errors": f"{cov.errors:.0f}",
        "best_cut": f"{cov.best_cut_errors:.0f}",
        "shuffled": f"{shuffled:.1f}",
        "is_the_cut": cov.best_cut_errors < EXPLAINED * cov.errors,
        "is_the_spread": shuffled < EXPLAINED * min(cov.errors, cov.best_cut_errors),
    }
