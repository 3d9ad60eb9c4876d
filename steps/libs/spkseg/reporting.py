"""`spkseg.report`: the page of a finished run, written again."""

from pathlib import Path

from spkseg.io.labels.turn_table import read_turns
from spkseg.io.store.conf import PathLike
from spkseg.io.store.owned import owned_files
from spkseg.pipeline.runs.folder import TURNS, read_run
from spkseg.report.page import write_report


def report(run: PathLike) -> Path:
    run = Path(run)
    with owned_files(run) as staging:
        write_report(staging / "report.html", read_run(run), read_turns(run / TURNS))
    return run / "report.html"
