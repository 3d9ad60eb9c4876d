"""The paper's theory: chi-square limits, independent distances, a speaker's dimension."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from gish1991.distributions import GROWING, Row, cell_name
from gish1991.pairs import Pairs
from gish1991.sessions import DIMENSION, Session
from spkseg.models.gaussian import GaussianStats
from spkseg.models.glr import glr_matrix

DEGREES_OF_FREEDOM = {"cov": DIMENSION * (DIMENSION + 1) // 2, "mean": DIMENSION}
SPEECH_FRAMES = (20, 50, 100, 150, 250)
GAUSSIAN_FRAMES = (*SPEECH_FRAMES, 1000, 2500)
GAUSSIAN_SEGMENTS = 300
FEWEST_SEGMENTS = 5
FEWEST_PAIRS = 10
FEWEST_FRAMES_OF_A_SPEAKER = 500


def chi_square(kind: str, sessions: Sequence[Session]) -> list[Row]:
    """Mean and variance of 2d between segments of one source."""
    freedom = DEGREES_OF_FREEDOM[kind]
    rows: list[Row] = []
    for source, frames, groups in _sources(sessions, GAUSSIAN_FRAMES):
        twice = 2 * np.concatenate([_distances(group, kind) for group in groups])
        rows.append(
            {
                "source": source,
                "frames": frames,
                "mean": twice.mean(),
                "theory_mean": freedom,
                "variance": twice.var(),
                "theory_variance": 2 * freedom,
            }
        )
    return sorted(rows, key=lambda row: str(row["source"]))


def independence(sessions: Sequence[Session], pairs: Mapping[str, Pairs]) -> pd.DataFrame:
    """Spearman's correlation of d_COV with d_MEAN within a speaker.

    Both grow with duration, so it is taken at equal lengths, speaker by speaker, and within the
    duration classes of Table 1, over all speakers.
    """
    rows = []
    for source, frames, groups in _sources(sessions, SPEECH_FRAMES):
        each = [_spearman(_distances(x, "cov"), _distances(x, "mean")) for x in groups]
        rows.append((source, f"{frames} frames", float(np.mean(each))))
    for cell in GROWING:
        chosen = pairs["cov"].in_cell(cell) & pairs["cov"].is_same
        correlation = _spearman(pairs["cov"].distance[chosen], pairs["mean"].distance[chosen])
        rows.append(("same-speaker pairs", cell_name(cell), correlation))
    table = pd.DataFrame(rows, columns=["source", "lengths", "rank_correlation"])
    return table.sort_values("source", kind="stable")


def _spearman(x: np.ndarray, y: np.ndarray) -> float:
    return pd.DataFrame({"x": x, "y": y}).corr("spearman", min_periods=FEWEST_PAIRS).x["y"]


def _distances(segments: np.ndarray, kind: str) -> np.ndarray:
    return glr_matrix(list(segments), kind)[np.triu_indices(len(segments), 1)]


def _sources(
    sessions: Sequence[Session], lengths: Sequence[int]
) -> Iterator[tuple[str, int, list[np.ndarray]]]:
    """Groups of segments, each group from one source and cut to an equal number of frames.

    Shuffled speech deals the same frames out again at random. They are as far from Gaussian as
    before, but now independent, and no segment has words or a channel of its own.
    """
    rng = np.random.default_rng(0)
    for frames in lengths:
        shape = GAUSSIAN_SEGMENTS, frames, DIMENSION
        yield "Gaussian", frames, [rng.standard_normal(shape, np.float32)]
        if frames in SPEECH_FRAMES and (speech := list(_busiest_speakers(sessions, frames))):
            shuffled = [rng.permutation(x.reshape(-1, DIMENSION)).reshape(x.shape) for x in speech]
            yield "shuffled speech", frames, shuffled
            yield "speech", frames, speech


def _busiest_speakers(sessions: Sequence[Session], frames: int) -> Iterator[np.ndarray]:
    for session in sessions:
        own = np.flatnonzero(
            session.speaker == np.bincount(session.speaker, session.is_identified).argmax()
        )
        cut = [session.frames[n][:frames] for n in own if len(session.frames[n]) >= frames]
        if len(cut) >= FEWEST_SEGMENTS:
            yield np.array(cut)


def principal_components(sessions: Sequence[Session]) -> pd.DataFrame:
    """The share of variance in the leading components of a speaker's covariance in a session."""
    shares = []
    for session in sessions:
        stats = GaussianStats.of(session.frames, DIMENSION)
        for speaker in np.unique(session.speaker[session.is_identified]):
            own = stats[session.speaker == speaker]
            if own.count.sum() >= FEWEST_FRAMES_OF_A_SPEAKER and own.scatter.any():
                variances = np.linalg.eigvalsh(own.scatter.sum(axis=0))[::-1]
                shares.append(100 * variances.cumsum() / variances.sum())
    quantiles = pd.DataFrame(shares, columns=range(1, DIMENSION + 1), dtype=float).quantile(
        [0.5, 0.05, 0.95]
    )
    table = quantiles.set_axis(["median_%", "percentile_5_%", "percentile_95_%"]).T
    return table.rename_axis("components").reset_index()
