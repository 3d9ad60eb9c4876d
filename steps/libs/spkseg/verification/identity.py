"""From log likelihood ratios between voices to decisions, when a speaker may be a stranger."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit, softmax

from spkseg.options import option

# Keeps the mean distance of any two clusters that share a recording above every threshold.
APART = 1e12
MOST_COMPANIONS = 30  # enough for a mean and a deviation; each costs an enrolment


@dataclass(frozen=True)
class IdentityConfig:
    prior: float = option(
        0.5,
        "share of speakers expected to be among the candidates",
        "PROBABILITY",
        low=1e-6,
        high=1 - 1e-6,
    )
    min_probability: float = option(
        0.9, "certainty needed for a match", "PROBABILITY", low=0.5, high=1 - 1e-12
    )


def rescaled(
    ratios: np.ndarray, companions: Sequence[np.ndarray], nontargets: np.ndarray
) -> np.ndarray:
    """T-norm of ratios of models by speakers, with each speaker's companions as the cohort.

    They are moved to score as `nontargets` do. `companions` has each speaker's scores against the
    others in its recording. Those of the whole run count as one more. No ratio rises.
    """
    everyone, moved = np.concatenate(companions), np.empty_like(ratios)
    for column, own in enumerate(companions):
        mean = (own.sum() + everyone.mean()) / (len(own) + 1)
        variance = (np.square(own - mean).sum() + everyone.var()) / (len(own) + 1)
        scale = nontargets.std() / max(np.sqrt(variance), nontargets.std())
        moved[:, column] = nontargets.mean() + scale * (ratios[:, column] - mean)
    return np.minimum(ratios, moved)


def name_probabilities(ratios: np.ndarray, prior: float) -> np.ndarray:
    """P(voice | speaker), from ratios of voices by speakers. The rest is that of a stranger."""
    log_odds = ratios + logit(prior) - np.log(len(ratios))
    return softmax(np.pad(log_odds, ((0, 1), (0, 0))), axis=0)[:-1]


def link_speakers(
    ratios: np.ndarray, recordings: Sequence[str], config: IdentityConfig
) -> np.ndarray:
    """A number for each speaker's voice, from 0, by average linkage of the log odds of a match.

    A speaker's match may be any speaker of another recording, so the prior is divided among
    them all. Two speakers of one recording never share a voice.
    """
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(ratios) < 2:
        return np.zeros(len(ratios), int)
    _, recording, counts = np.unique(recordings, return_inverse=True, return_counts=True)
    log_odds = ratios + logit(config.prior) - np.log(np.maximum(len(ratios) - counts[recording], 1))
    shortfall = logit(config.min_probability) - (log_odds + log_odds.T) / 2
    shortfall[recording[:, None] == recording] = APART
    lowest = shortfall.min(initial=0)
    tree = linkage(shortfall[np.triu_indices(len(ratios), 1)] - lowest, "average")
    return fcluster(tree, -lowest, "distance") - 1
