"""Finding where the talker changes within a burst, by the generalised likelihood ratio.

A burst is cut into the pieces whose own Gaussians explain it best, with a penalty for each cut.
The gain from one cut is the full GLR distance between its two sides.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from spkseg.kernels.jit import kernel
from spkseg.options import option
from spkseg.segmentation.bursts import FRAMES_PER_SECOND

# Cuts fall on a grid of this many frames, which widens in long bursts to bound the time.
STEP_FRAMES, MOST_STEPS = 10, 250
# More cepstra than these find no more changes in turns of a few seconds.
CEPSTRA = 8
# A piece's covariance is drawn to its burst's, as if by so many frames.
PRIOR_FRAMES = 10
# The detector's log odds of a start lower the penalty by this much each, from zero at EVEN_ODDS.
# Below LEAST_ODDS a plain change of voice is still found, but behind a squelch none is sought.
ODDS_WEIGHT, EVEN_ODDS, LEAST_ODDS = 100.0, -1.5, -5.0
# A file that starts in speech, with no start of these odds in its first frames, may start with the
# end of another call. Early cuts then cost a share of the penalty.
KEYING_FRAMES, KEYING_ODDS = 6, 2.0
SPILL_FRAMES, SPILL_SHARE = 160, 0.45


@dataclass(frozen=True)
class ChangeConfig:
    detect_changes: bool = option(True, "cut bursts where the talker changes")
    change_penalty: float = option(220.0, "log likelihood that a cut must gain", "GAIN", low=0)
    clear_change_penalty: float = option(350.0, "the same behind a squelch", "GAIN", low=0)
    shortest_turn: float = option(0.7, "no cut leaves a shorter turn", "SECONDS", low=0.3)


def start_penalties(
    start_odds: np.ndarray, squelched: np.ndarray, bursts: np.ndarray, config: ChangeConfig
) -> np.ndarray:
    """The penalty of a cut at each frame, given the detector's log odds of a start there."""
    penalties = config.change_penalty - ODDS_WEIGHT * (start_odds.clip(LEAST_ODDS) - EVEN_ODDS)
    penalties[squelched] += config.clear_change_penalty - config.change_penalty
    penalties[squelched & (start_odds < LEAST_ODDS)] = np.inf
    if len(bursts) and bursts[0, 0] == 0 and start_odds[:KEYING_FRAMES].max() < KEYING_ODDS:
        early = penalties[: min(SPILL_FRAMES, bursts[0, 1])]
        np.minimum(early, SPILL_SHARE * config.change_penalty, out=early)
    return penalties


def find_changes(
    bursts: np.ndarray,
    cepstra_of: Callable[[np.ndarray], Iterable[np.ndarray]],
    penalties: np.ndarray,
    config: ChangeConfig,
) -> np.ndarray:
    """Rows of first and stop frame, like `bursts`, with a row for each piece."""
    shortest = round(FRAMES_PER_SECOND * config.shortest_turn)
    may_cut = [np.isfinite(penalties[a:b][shortest:-shortest]).any() for a, b in bursts]
    if not any(may_cut):
        return bursts
    searched, made = bursts[np.flatnonzero(may_cut)], [np.zeros(0, np.int64)]
    for (first, _), cepstra in zip(searched, cepstra_of(searched), strict=True):
        cuts, costs = span_costs(cepstra)
        # A window of cepstra is centred a frame after it starts.
        frames = first + cuts + 1
        prices = np.append(penalties[frames[:-1]], 0).astype(float)
        made.append(frames[best_cuts(cuts, costs, prices, shortest)])
    return np.sort(np.concatenate([bursts.ravel(), *made, *made])).reshape(-1, 2)


def span_costs(cepstra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frames where a cut may fall, and (N / 2) log|S| of each span [stop, first] of those."""
    from spkseg.models.glr_kernel import span_log_determinants  # imports numba

    step = max(STEP_FRAMES, -(-len(cepstra) // MOST_STEPS))
    steps = len(cepstra) // step
    x = cepstra[: steps * step, :CEPSTRA].astype(np.float64)
    x -= x.mean(axis=0)
    # With a constant first feature, the second moments carry the means: their determinant is |S|.
    x = np.column_stack([np.ones(len(x)), x / (x.std(axis=0) + 1e-3)]).reshape(steps, step, -1)
    p = x.shape[2]
    rows, columns = np.nonzero(np.tri(p))
    totals = np.zeros((steps + 2, len(rows)))
    np.cumsum((x.transpose(0, 2, 1) @ x)[:, rows, columns], axis=0, out=totals[1:-1])
    whole_burst = totals[-2] / totals[-2, 0] + 1e-3 * (rows == columns)
    totals[-1] = (columns > 0) * PRIOR_FRAMES * whole_burst
    cuts = np.arange(steps + 1.0) * step
    log_det = span_log_determinants(totals, cuts, p)[:, : steps + 1]
    n = np.maximum(cuts[:, None] - cuts, 1)
    return cuts.astype(np.int64), n / 2 * (log_det - (p - 1) * np.log1p(PRIOR_FRAMES / n))


@kernel
def best_cuts(
    cuts: np.ndarray, costs: np.ndarray, penalties: np.ndarray, shortest: int
) -> np.ndarray:
    """True for each of the inner `cuts` that the cheapest partition makes."""
    total, previous = np.full(len(cuts), np.inf), np.zeros(len(cuts), np.int64)
    total[0] = 0
    for j in range(1, len(cuts)):
        for i in range(j):
            if cuts[j] - cuts[i] >= shortest and total[i] + costs[j, i] + penalties[j] < total[j]:
                total[j], previous[j] = total[i] + costs[j, i] + penalties[j], i
    made, j = np.zeros(len(cuts), np.bool_), previous[-1]
    while j:
        made[j], j = True, previous[j]
    return made
