"""The results page, with a CSV file behind each table."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from jinja2 import StrictUndefined, Template

from spkseg.io.labels.turn_table import as_cell
from spkseg.io.store.text import read_text, write_lines
from spkseg.report.tables import as_markdown

TEMPLATE = Path(__file__).with_name("page.md.j2")
PAGE_NAME = "README.md"
MOST_ROWS = 40
DECIMALS = {"ks": 3}


def write_page(folder: Path, tables: Mapping[str, pd.DataFrame], **facts: object) -> None:
    for name, frame in tables.items():
        if "session" in frame:
            frame = frame.assign(session=frame.session.map(as_cell))
        frame.to_csv(folder / f"{name}.csv", index=False, float_format="%.5g")

    def table(name: str, condition: str = "") -> str:
        frame = (tables[name].query(condition) if condition else tables[name]).head(MOST_ROWS)
        if "session" in frame:
            frame = frame.assign(session=frame.session.map(as_markdown))
        return f"{format_table(frame, 'pipe')}\n\nIn full: [{name}.csv]({name}.csv)"

    template = Template(read_text(TEMPLATE), undefined=StrictUndefined)
    write_lines(folder / PAGE_NAME, [template.render(table=table, **facts)])


def format_table(frame: pd.DataFrame, style: str) -> str:
    cells = frame.round(dict.fromkeys(frame, 1) | DECIMALS).astype(str).where(frame.notna(), "-")
    return cells.to_markdown(index=False, tablefmt=style, disable_numparse=True)
