"""The paper's largest experiment: the largest cluster of a session is its controller."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from gish1991.distributions import GROWING, PAPER_ERRORS, overlap, own_curve, symbol
from gish1991.pairs import Pairs
from gish1991.sessions import Session
from spkseg.diarization.duration_llr import llr_distances
from spkseg.diarization.paper import best_cut, cluster_paper, largest_cluster
from spkseg.errors import SpksegError
from spkseg.models.glr import glr_matrix

PAPER_SEGMENTS, PAPER_ROLE_ERRORS = 423, 6
SHUFFLED = "each talker's frames shuffled"
# On the simulated sessions, the first brings Table 1 near the paper's and the second past it.
STRETCHES = (1.1, 1.2)


def cluster_sessions(sessions: Sequence[Session], pairs: Mapping[str, Pairs]) -> pd.DataFrame:
    """Errors at the cut that needs no labels, and at the best possible cut."""
    rows = []
    for session in sessions:
        truth = session.is_controller
        matrices = {symbol(kind): matrix for kind, matrix in session.distances.items()}
        matrices["d_COV + d_MEAN"] = session.distances["cov"] + session.distances["mean"]
        for kind, matrix in session.distances.items():
            with suppress(SpksegError):  # too few speakers outside this session
                curves = pairs[kind].without(session.speaker).curves
                matrices[f"{symbol(kind)} by duration"] = llr_distances(
                    matrix, session.seconds, curves
                )
        for name, matrix in matrices.items():
            said = largest_cluster(cluster_paper(matrix))
            rows.append(
                {
                    "session": session.name,
                    "distance": name,
                    "segments": len(truth),
                    "controller_as_pilot": np.sum(truth & ~said),
                    "pilot_as_controller": np.sum(~truth & said),
                    "errors": np.sum(truth != said),
                    "best_cut_errors": np.sum(truth != best_cut(matrix, 2 * truth - 1)),
                }
            )
    return pd.DataFrame(rows)


def summarise_clustering(table: pd.DataFrame) -> pd.DataFrame:
    """Errors in 423 segments, over all sessions; the range is that of single sessions."""
    groups = table.drop(columns="session").groupby("distance", sort=False)
    totals = groups.sum()
    summary = PAPER_SEGMENTS * totals.drop(columns="segments").div(totals.segments, axis=0)
    each = (PAPER_SEGMENTS * table.errors / table.segments).groupby(table.distance)
    summary.insert(3, "fewest", each.min())
    summary.insert(4, "most", each.max())
    summary.insert(2, "paper_errors", pd.Series({symbol("cov"): float(PAPER_ROLE_ERRORS)}))
    summary.insert(0, "sessions", groups.size())
    return summary.reset_index()


def diagnose(sessions: Sequence[Session]) -> pd.DataFrame:
    """Role errors in 423 when labels are used to alter d_COV, to show what causes them.

    The pair error is that of the fitted gammas, averaged over the last four columns of Table 1.
    """
    rng = np.random.default_rng(0)
    trials = {"as measured": [session.distances["cov"] for session in sessions]}
    for stretch in STRETCHES:
        trials[f"two talkers' distances {stretch - 1:.0%} larger"] = [
            s.distances["cov"] * np.where(s.speaker[:, None] == s.speaker, 1, stretch)
            for s in sessions
        ]
    trials[SHUFFLED] = [glr_matrix(_shuffled(session, rng), "cov") for session in sessions]
    truth = np.concatenate([session.is_controller for session in sessions])
    rows = [("the paper", np.mean(PAPER_ERRORS[1:]), float(PAPER_ROLE_ERRORS))]
    for trial, matrices in trials.items():
        said = np.concatenate([largest_cluster(cluster_paper(matrix)) for matrix in matrices])
        pairs = Pairs.of("cov", sessions, matrices)
        curves = [own_curve(pairs, cell) for cell in GROWING[1:]]
        pair_error = np.mean([overlap(curve) if curve else np.nan for curve in curves])
        rows.append((trial, pair_error, PAPER_SEGMENTS * float(np.mean(said != truth))))
    return pd.DataFrame(rows, columns=["trial", "pair_errors_%", "role_errors"])


def _shuffled(session: Session, rng: np.random.Generator) -> list[np.ndarray]:
    """Each talker's frames dealt out again among their segments, which keep their lengths."""
    frames, lengths = np.concatenate(session.frames), [len(x) for x in session.frames]
    owner = np.repeat(session.speaker, lengths)
    for speaker in np.unique(session.speaker[session.is_identified]):
        frames[owner == speaker] = rng.permutation(frames[owner == speaker])
    return np.split(frames, np.cumsum(lengths)[:-1])
