"""`spkseg.report` and `spkseg.stats`: the page and the statistics of a finished run."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Literal

from spkseg.errors import SpksegError
from spkseg.io.labels.turn_table import write_csv
from spkseg.io.store.conf import PathLike
from spkseg.io.store.owned import owned_file, require_replaceable
from spkseg.io.store.stamp import read_stamp
from spkseg.io.store.text import read_table
from spkseg.pipeline.runs.folder import LISTENED, PAGE, read_results, read_run, require_same_audio
from spkseg.pipeline.runs.stats import GROUPS, Workload
from spkseg.turns import Span


def report(run: PathLike, reference: PathLike | None = None) -> Path:
    """Write `report.html` again, from the run's turns as they stand. Gives its path.

    The page keeps its audio, its dendrograms and, unless another is given, its reference.
    """
    from spkseg.pipeline.diarize.experiment import holding
    from spkseg.pipeline.runs.score import read_reference

    run = Path(run)
    data = read_run(run)
    truth = read_reference(Path(reference), None, data.recordings) if reference else None
    if truth:
        truth.require_within({name: float(s) for name, s in data.tables["reco2dur"].items()})
    # The folder of a listener may be read while it grows.
    with nullcontext() if read_stamp(run) == LISTENED else holding(run):
        rewrite_page(run, truth and truth.spans)
    return run / PAGE


def rewrite_page(run: Path, reference: Sequence[Span] | None = None) -> None:
    from spkseg.reports.earlier_page import EarlierPage
    from spkseg.reports.page import write_page

    require_replaceable([run / PAGE])
    data, rows = read_results(run)
    failed = read_table(run / "failed") if (run / "failed").exists() else {}
    earlier = EarlierPage(run / PAGE, data.recordings)
    if not earlier.has_played(rows):
        require_same_audio(run, data)
    causes = {name: line.text for name, line in failed.items()}
    write_page(run, data, rows, (), reference or earlier.reference, causes, earlier)


def stats(
    run: PathLike,
    by: Literal["recording", "hour", "day", "speaker"] = "recording",
    out: PathLike | None = None,
) -> list[dict[str, Any]]:
    """The rows that `spkseg stats` prints. With `out`, they are saved there as CSV too."""
    if by not in GROUPS:
        raise SpksegError(f"by must be {' or '.join(GROUPS)}, not '{by}'")
    data, turns = read_results(Path(run))
    if by == "day" and not data.start_times:
        raise SpksegError(f"{run}: no recording has a clock time; diarize with --start-time")
    rows = Workload(data, turns).rows(by)
    if out:
        with owned_file(Path(out)) as path:
            write_csv(path, rows)
    return rows
