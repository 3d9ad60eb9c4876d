"""Ordinary dialog: embeddings of short segments, clustered by a Bayesian HMM.

It follows VBx (Landini and others, 2022), with isotropic variances that are measured in the
recording, so that any embedding will do. Speakers are merged until all lie well apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from spkseg.diarization.block import Timing
from spkseg.diarization.clustering import Dendrogram, renumber
from spkseg.diarization.config import Knowledge
from spkseg.diarization.transmissions import Labelling, Transmission
from spkseg.models.hmm import sticky_posteriors
from spkseg.models.vectors import unit
from spkseg.options import option

# A pretrained embedding's share of the variance, beside our own. Its speakers lie this much nearer.
PRETRAINED_SHARE, PRETRAINED_SEPARATION = 0.8, 0.65
# Clustering starts from this many speakers, and one more for so many segments.
FIRST_SPEAKERS, SEGMENTS_PER_SPEAKER = 12, 100
# The embeddings of shorter segments are too noisy to start a speaker.
SEED_SECONDS = 0.7
# The noise of an embedding is in proportion to one over its seconds, plus this.
DRIFT = 0.5
# The prior variance of a speaker's mean, relative to the noise of one second.
PHI = 0.5
# Embeddings have about this many independent dimensions, whatever their size.
DIMENSIONS = 16
# The chance that a segment simply continues the speaker of the one before.
STAY = 0.6
ITERATIONS = 8
# A cluster picked for its distance overstates it by about this many variances of its mean.
OPTIMISM = 2.0
# Weak first and last sounds lie this many seconds outside a turn's segments.
HANGOVER = 0.15


@dataclass(frozen=True)
class DialogConfig:
    separation: float = option(0.6, "least distance between speakers; lower finds more", low=0)
    turn_pause: float = option(1.2, "a pause this long ends a turn", "SECONDS", low=0, high=60)


def label_dialog(
    segments: Sequence[Transmission],
    embeddings: Sequence[np.ndarray],
    known: Knowledge,
    config: DialogConfig,
) -> Labelling:
    """`embeddings` are our own, and perhaps a pretrained model's."""
    is_fused = len(embeddings) > 1
    shares = (1 - PRETRAINED_SHARE, PRETRAINED_SHARE) if is_fused else (1,)
    x = np.hstack([unit(e) * np.sqrt(s) for e, s in zip(embeddings, shares, strict=True)])
    separation = config.separation * (PRETRAINED_SEPARATION if is_fused else 1)
    speaker = cluster_dialog(x, Timing.of(segments).durations, separation, known)
    none = np.zeros(len(x), bool)
    return Labelling(segments, speaker, none, np.ones(len(x)), 1 - x @ x.T)


def cluster_dialog(
    x: np.ndarray, seconds: np.ndarray, separation: float, known: Knowledge
) -> np.ndarray:
    """The speaker of each row of `x`. Rows are in order of time."""
    n, weight = len(x), (1 + DRIFT) / (1 / seconds + DRIFT)
    if n <= known.fewest:
        return np.arange(n)
    x = x - np.average(x, axis=0, weights=weight)
    seeds = np.argsort(-seconds, kind="stable")[
        : max((seconds >= SEED_SECONDS).sum(), known.fewest)
    ]
    count = min(FIRST_SPEAKERS + n // SEGMENTS_PER_SPEAKER, max(len(seeds) // 3, 2), len(seeds))
    first = Dendrogram(unit(x[seeds]) @ unit(x[seeds]).T).cut(-np.inf, max(count, known.fewest))
    speaker = (x @ unit(np.eye(first.max() + 1)[first].T @ x[seeds]).T).argmax(axis=1)
    speaker[seeds] = first
    while True:
        if (refitted := _resegmented(x, weight, speaker)).max() + 1 >= known.fewest:
            speaker = refitted
        totals, means, variance = _speakers(x, weight, np.eye(speaker.max() + 1)[speaker])
        chance = 1 / totals + 1 / totals[:, None]
        distances = np.square(means - means[:, None]).sum(axis=2) / variance
        apart = (distances - chance) / (1 + OPTIMISM * chance) + np.diag(totals * np.inf)
        is_too_many = len(totals) > (known.most or n)
        if len(totals) <= known.fewest or (apart.min() > separation and not is_too_many):
            return speaker
        kept, merged = np.unravel_index(apart.argmin(), apart.shape)
        speaker = renumber(np.where(speaker == merged, kept, speaker))


def _speakers(
    x: np.ndarray, weight: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Each speaker's weight and mean, and the variance about them of a segment of unit weight."""
    totals = weight @ shares + 1e-9
    means = (shares.T * weight) @ x / totals[:, None]
    scatter = weight @ np.square(x).sum(axis=1) - totals @ np.square(means).sum(axis=1)
    return totals, means, max(scatter, 1e-9) / max(len(x) - (totals > 0.1).sum(), 1)


def _resegmented(x: np.ndarray, weight: np.ndarray, speaker: np.ndarray) -> np.ndarray:
    """Speakers' means and the HMM's posteriors, in turn. No segment vouches for its own speaker."""
    shares, squares = np.eye(speaker.max() + 1)[speaker], np.square(x).sum(axis=1, keepdims=True)
    for _ in range(ITERATIONS):
        totals, means, variance = _speakers(x, weight, shares)
        own, sums = shares * weight[:, None], means * totals[:, None]
        products = x @ sums.T
        # Of the posterior of each speaker's mean, given the other segments.
        spread = 1 / (totals - own + 1 / PHI)
        lengths = np.square(sums).sum(axis=1) - 2 * own * products + own**2 * squares
        errors = squares - 2 * spread * (products - own * squares) + spread**2 * lengths
        noise = 1 / weight[:, None] + spread
        log_likelihoods = -DIMENSIONS / 2 * (errors / variance / noise + np.log(noise))
        shares = sticky_posteriors(log_likelihoods, shares.mean(axis=0) + 1e-9, STAY)
    return renumber(shares.argmax(axis=1))


def widened(labelling: Labelling) -> Labelling:
    """With a hangover into the pauses between turns, up to halfway."""
    turns = labelling.transmissions
    pauses = [(b.start - a.end) * (a.recording == b.recording) for a, b in pairwise(turns)]
    room = [0, *(min(pause / 2, HANGOVER) for pause in pauses), 0]
    wider = [
        turn._replace(start=round(turn.start - before, 3), end=round(turn.end + after, 3))
        for turn, (before, after) in zip(turns, pairwise(room), strict=True)
    ]
    return replace(labelling, transmissions=wider)
