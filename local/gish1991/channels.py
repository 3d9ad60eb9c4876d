"""What a fixed filter, or noise, on one segment of each pair does to the distances."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from gish1991.distributions import symbol
from gish1991.pairs import Pairs, error_rate
from gish1991.sessions import Session, hear
from spkseg.io.kaldi.datadir import DataDir
from spkseg.models.glr import glr_matrix

SESSIONS_ALTERED = 4
# 1 - 0.7/z rises by 12 dB from 300 to 3300 Hz.
FILTER_ZERO = 0.7
ADDED_NOISE_SNR_DB = 10


def channel_effects(
    data: DataDir, sessions: Sequence[Session], pairs: Mapping[str, Pairs]
) -> pd.DataFrame:
    """The error is that of the curves of all unaltered pairs, over all durations."""
    rng = np.random.default_rng(0)

    def add_noise(x: np.ndarray) -> np.ndarray:
        power = np.square(x).sum() / max(len(x), 1) * 10 ** (-ADDED_NOISE_SNR_DB / 10)
        return x + np.sqrt(power) * rng.standard_normal(len(x), np.float32)

    def apply_filter(x: np.ndarray) -> np.ndarray:
        return x - FILTER_ZERO * np.pad(x, (1, 0))[:-1]

    chosen = sorted(sessions, key=lambda session: -len(session.frames))[:SESSIONS_ALTERED]
    data = data.subset(name for session in chosen for name in session.utterances)
    rows = []
    for change, alter in (("none", np.asarray), ("filter", apply_filter), ("noise", add_noise)):
        altered = {h.utterance: h.frames for r in data.recordings for h in hear(data, r, alter)}
        for kind in pairs:
            matrices = [_across(s.frames, [altered[u] for u in s.utterances], kind) for s in chosen]
            crossed = Pairs.of(kind, chosen, matrices)
            distance = pd.Series(crossed.distance)
            rows.append(
                {
                    "distance": symbol(kind),
                    "change": change,
                    "median_to_itself": np.median(np.concatenate([m.diagonal() for m in matrices])),
                    "median_same": distance[crossed.is_same].median(),
                    "median_different": distance[~crossed.is_same].median(),
                    "error_%": error_rate(crossed, crossed.llr(pairs[kind].curves))[0],
                }
            )
    return pd.DataFrame(rows).sort_values("distance", kind="stable")


def _across(rows: list[np.ndarray], columns: list[np.ndarray], kind: str) -> np.ndarray:
    return glr_matrix(rows + columns, kind)[: len(rows), len(rows) :]
