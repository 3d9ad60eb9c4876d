"""Each claim of the paper beside our figure for d_COV, with a verdict by a fixed rule."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from gish1991.distributions import PAPER_DIMENSION, PAPER_SHAPE, implied_dimension

TOLERANCE = 0.25
GOOD_FIT_KS = 0.05
NOTICEABLE_CHANGE = 0.05
INDEPENDENT_CORRELATION = 0.1

# The claim, the paper's value, our values, their format, and whether they agree.
Claim = tuple[str, str, list[float], str, bool]


def compare_claims(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    rows = []
    for claim, paper, values, form, agrees in _claims(tables):
        known = not np.isnan(values).any()
        ours = form.format(*values) if known else "too little data"
        verdict = ("yes" if agrees else "no") if known else "-"
        rows.append({"claim": claim, "paper": paper, "ours": ours, "agrees": verdict})
    return pd.DataFrame(rows)


def _claims(tables: Mapping[str, pd.DataFrame]) -> Iterator[Claim]:
    def rows(name: str, distance: str = "d_COV") -> pd.DataFrame:
        return tables[name][tables[name].distance == distance]

    def near(claim: str, paper: float, ours: float) -> Claim:
        return claim, f"{paper:g}", [ours], "{:.1f}", abs(ours - paper) <= TOLERANCE * paper

    durations = tables["durations"]
    for row in durations.itertuples():
        yield near(f"Median {row.role} segment (s)", row.paper_median_s, row.median_s)
    tails = list(durations.percentile_95_s)
    form = "95th percentiles {:.1f} and {:.1f} s"
    yield "Controllers have the longer tail", "yes", tails, form, tails[0] > tails[1]

    ks = rows("gamma_fits").ks.median()
    yield "Gammas fit the distances", "reasonably", [ks], "median KS {:.3f}", ks <= GOOD_FIT_KS

    table = rows("table_1")
    for column, who in (("same_mean", "Same"), ("different_mean", "Different")):
        means = list(table[column])
        form = ", ".join(["{:.0f}"] * len(means))
        claim = f"{who}-speaker distances move with duration"
        yield claim, "yes", means, form, max(means) > (1 + TOLERANCE) * min(means)
    errors = list(table["error_%"])
    form = "from {0:.0f} to {4:.0f}%"
    falls = errors[0] > (1 + TOLERANCE) * errors[4]
    yield "Pair errors fall with duration", "from 39 to 10%", errors, form, falls
    for _, row in table.iterrows():
        paper, values = row["paper_%"], [row["error_%"], row["low_%"], row["high_%"]]
        claim = f"Table 1: error at {row.durations} (%)"
        form = "{:.1f} ({:.1f} to {:.1f})"
        yield claim, f"{paper:g}", values, form, values[1] <= paper <= values[2]

    shapes = rows("shapes").shape_c
    shape, spread = shapes.median(), [shapes.min(), shapes.max()]
    yield near("Same-speaker shape c, median of 5 durations", PAPER_SHAPE, shape)
    steady = bool((abs(shapes - shape) <= TOLERANCE * shape).all())
    yield "c changes little with duration", "yes", spread, "{:.1f} to {:.1f}", steady
    yield near("Dimension that c implies", PAPER_DIMENSION, implied_dimension("cov", shape))
    components = tables["principal_components"].set_index("components")["median_%"]
    nine = [components[PAPER_DIMENSION], components.index[components >= 95].min()]
    form = "{:.1f}; 95% takes {:.0f}"
    yield "Variance in 9 principal components (%)", "over 95", nine, form, nine[0] > 95

    theory = rows("chi_square")
    gaussian, speech = (theory[theory.source == s]["mean"] for s in ("Gaussian", "speech"))
    freedom = theory.theory_mean.iloc[0]
    yield near("Mean of 2d on long Gaussian segments", freedom, gaussian.iloc[-1])
    longest = speech.iloc[-1] if len(speech) else np.nan
    far = longest > (1 + TOLERANCE) * freedom
    yield "Speech does not reach that limit", "yes", [longest], "mean of 2d {:.0f}", far

    correlations = tables["independence"].groupby("source").rank_correlation
    for source, claim, paper in (
        ("Gaussian", "d_COV and d_MEAN are independent on Gaussian frames", "yes"),
        ("same-speaker pairs", "They are independent on speech", "if it is Gaussian"),
    ):
        span = [correlations.min()[source], correlations.max()[source]]
        form = "rank correlation {:.2f} to {:.2f}"
        yield claim, paper, span, form, max(map(abs, span)) <= INDEPENDENT_CORRELATION

    even, uneven = (row for _, row in rows("balance").iterrows())
    means = [even.same_mean, uneven.same_mean, even.different_mean, uneven.different_mean]
    form = "same {:.0f} against {:.0f}, different {:.0f} against {:.0f}"
    higher = means[0] > means[1] and means[2] > means[3]
    yield "Balanced pairs have higher means", "somewhat", means, form, higher
    errors = [even["error_%"], uneven["error_%"]]
    form = "errors {:.1f} against {:.1f}%"
    yield "Balanced pairs separate better", "slightly", errors, form, errors[0] < errors[1]

    for distance, change, moves in (
        ("d_COV", "filter", False),
        ("d_MEAN", "filter", True),
        ("d_COV", "noise", True),
    ):
        effect = rows("channels", distance).set_index("change")
        moved = [effect.median_to_itself[change], effect.median_same["none"]]
        claim = f"{'Noise' if change == 'noise' else 'A fixed filter'} changes {distance}"
        form = "by {:.1f}, against {:.0f} within a speaker"
        noticed = moved[0] > NOTICEABLE_CHANGE * moved[1]
        yield claim, "yes" if moves else "no", moved, form, noticed == moves
    apart = list(rows("channels").set_index("change").median_different[["noise", "none"]])
    claim, form = "Unequal noise sets talkers further apart", "median {:.0f} against {:.0f}"
    yield claim, "it can", apart, form, apart[0] > apart[1]

    row = rows("clustering_summary").iloc[0]
    errors = [row.controller_as_pilot, row.pilot_as_controller, row.best_cut_errors]
    form = "{:.1f} + {:.1f}; {:.1f} at the best possible cut"
    as_few = row.errors <= (1 + TOLERANCE) * row.paper_errors
    yield "Clustering errors in 423 segments", "3 + 3", errors, form, as_few
