"""The table of detection errors, and DET plots."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from spkseg.io.store.atomic import atomic_write
from spkseg.metrics.detection import CostConfig, ErrorCurve, bootstrap, measure
from spkseg.reports.tables import Table

# The heading, factor and decimals of each field of `Detection`.
COLUMNS = ("EER %", 100, 2), ("min DCF", 1, 3), ("actual DCF", 1, 3), ("Cllr", 1, 3)
TICKS = np.array([0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 40, 60, 80])


def detection_table(
    systems: Mapping[str, np.ndarray],
    is_target: np.ndarray,
    groups: np.ndarray,
    threshold: float | None,
    cost: CostConfig,
) -> Table:
    rows = []
    for name, scores in systems.items():
        found = measure(scores, is_target, threshold, cost)
        lows, highs = bootstrap(scores, is_target, groups, threshold, cost)
        row = {"system": name}
        for (heading, factor, places), *values in zip(COLUMNS, found, lows, highs, strict=True):
            value, low, high = (f"{factor * number:.{places}f}" for number in values)
            row |= {heading: value, f"{heading} interval": f"{low}-{high}"}
        rows.append(row)
    caption = (
        f"{is_target.sum()} target and {(~is_target).sum()} nontarget trials. Actual DCF at a "
        f"threshold of {cost.bayes_threshold if threshold is None else threshold:.2f}; it and Cllr "
        f"suit calibrated scores only. 95% intervals from drawing {len(set(groups))} groups."
    )
    return Table("results", caption, rows)


def save_det_plot(
    path: Path, curves: Mapping[str, ErrorCurve], title: str, cost: CostConfig
) -> None:
    """Both axes are normal deviates. A dot marks each curve's minimum DCF."""
    from matplotlib.figure import Figure
    from scipy.special import ndtri

    figure = Figure(figsize=(6, 6), layout="constrained")
    axes, lines = figure.subplots(), []
    for number, (_, miss, false_alarm) in enumerate(curves.values()):
        x, y = ndtri(np.clip([false_alarm, miss], 1e-6, 1 - 1e-6))
        best = int(cost.dcf(miss, false_alarm).argmin())
        style = "o" + ("-", "--", ":")[number // 10 % 3]
        lines += axes.plot(x, y, style, markevery=[best], markersize=5)
    ticks, labels = ndtri(TICKS / 100), [f"{tick:g}" for tick in TICKS]
    axes.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]], aspect="equal")
    axes.set(xlabel="False alarm probability (%)", ylabel="Miss probability (%)")
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.3)
    names = [f"{name} (EER {100 * curve.eer:.1f}%)" for name, curve in curves.items()]
    for text in axes.legend(lines, names, loc="upper right").get_texts():
        text.set_parse_math(False)
    with atomic_write(path, "wb") as file:
        figure.savefig(file, format="png", dpi=120)
