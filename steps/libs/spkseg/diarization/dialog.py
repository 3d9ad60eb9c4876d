"""Ordinary dialog: embeddings of short segments, clustered by a Bayesian HMM.

It follows VBx (Landini and others, 2022), with isotropic variances that are measured in the
recording, so that any embedding will do. Speakers are merged until all lie well apart, and
again after their boundaries have been redrawn.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from spkseg.diarization.block import Timing, overlaps
from spkseg.diarization.clustering import Dendrogram, renumber
from spkseg.diarization.config import Knowledge
from spkseg.diarization.transmissions import Labelling, Transmission
from spkseg.models.gaussian import sum_by
from spkseg.models.hmm import sticky_posteriors
from spkseg.models.vectors import unit
from spkseg.options import option

# Clustering starts from this many speakers, and one more for so many segments.
FIRST_SPEAKERS, SEGMENTS_PER_SPEAKER = 12, 100
# The embeddings of lighter segments are too noisy to start a speaker.
SEED_WEIGHT = 0.7
# The noise of an embedding is in proportion to one over its seconds, plus this.
DRIFT = 0.3
# The prior variance of a speaker's mean, relative to the noise of one second.
PHI = 0.5
# Embeddings have about this many independent dimensions, whatever their size.
DIMENSIONS = 14
# The chance that a segment simply continues the speaker of the one before.
STAY = 0.6
ITERATIONS = 8
# By the number of embeddings, ours and a pretrained one: each one's share of the variance, and the
# factor on the separation.
SHARES, SEPARATIONS = {1: [1.0], 2: [0.2, 0.8]}, {1: 1.0, 2: 0.6}
# Among fewer segments than these, chance sets clusters less far apart, by a power of their share.
MANY_SEGMENTS, POWERS = 100, {1: 0.35, 2: 0.2}
# Weak first and last sounds lie this many seconds outside a turn's segments.
HANGOVER = 0.15

# From a labelling to pieces with new boundaries, and their speakers.
Redraw = Callable[[Labelling], tuple[list[Transmission], np.ndarray]]


@dataclass(frozen=True)
class DialogConfig:
    separation: float = option(0.62, "least distance between speakers; lower finds more", low=0)
    turn_pause: float = option(1.2, "a pause this long ends a turn", "SECONDS", low=0, high=60)


def label_dialog(
    segments: Sequence[Transmission],
    embeddings: Sequence[np.ndarray],
    known: Knowledge,
    config: DialogConfig,
    redraw: Redraw | None = None,
) -> Labelling:
    """`embeddings` are our own, and perhaps a pretrained model's."""
    streams, seconds = len(embeddings), Timing.of(segments).durations
    x = np.hstack([unit(e) * s**0.5 for e, s in zip(embeddings, SHARES[streams], strict=True)])
    weight = (1 + DRIFT) / (1 / seconds + DRIFT)
    few = min(len(x) / MANY_SEGMENTS, 1) ** POWERS[streams]
    separation = config.separation * SEPARATIONS[streams] * few
    speaker = cluster_dialog(x, weight, separation, known)
    labelling = _without_roles(segments, speaker, x)
    if not (redraw and speaker.any()):
        return labelling
    pieces, speaker = redraw(labelling)
    shared = overlaps(segments, pieces)
    while True:
        shares = np.eye(speaker.max() + 1)[sum_by(speaker, shared).argmax(axis=0)]
        if not (pair := _too_near(x, weight, shares, separation, known)):
            break
        speaker = renumber(np.where(speaker == pair[1], pair[0], speaker))
    if len(set(speaker.tolist())) < known.fewest:
        return labelling
    return _without_roles(pieces, renumber(speaker), unit(shared @ x))


def _without_roles(turns: Sequence[Transmission], speaker: np.ndarray, x: np.ndarray) -> Labelling:
    return Labelling(turns, speaker, np.zeros(len(x), bool), np.ones(len(x)), 1 - x @ x.T)


def cluster_dialog(
    x: np.ndarray, weight: np.ndarray, separation: float, known: Knowledge
) -> np.ndarray:
    """The speaker of each row of `x`. Rows are in order of time; a second has unit weight."""
    n = len(x)
    if n <= known.fewest:
        return np.arange(n)
    x = x - np.average(x, axis=0, weights=weight)
    seeds = np.argsort(-weight, kind="stable")[: max((weight >= SEED_WEIGHT).sum(), known.fewest)]
    count = min(FIRST_SPEAKERS + n // SEGMENTS_PER_SPEAKER, max(len(seeds) // 3, 2), len(seeds))
    first = Dendrogram(unit(x[seeds]) @ unit(x[seeds]).T).cut(-np.inf, max(count, known.fewest))
    speaker = (x @ unit(np.eye(first.max() + 1)[first].T @ x[seeds]).T).argmax(axis=1)
    speaker[seeds] = first
    while True:
        if (refitted := _resegmented(x, weight, speaker)).max() + 1 >= known.fewest:
            speaker = refitted
        if not (
            pair := _too_near(x, weight, np.eye(speaker.max() + 1)[speaker], separation, known)
        ):
            return speaker
        speaker = renumber(np.where(speaker == pair[1], pair[0], speaker))


def _too_near(
    x: np.ndarray, weight: np.ndarray, shares: np.ndarray, separation: float, known: Knowledge
) -> tuple[int, int] | None:
    """The two speakers to merge next, by the distance of their means beyond that of chance."""
    totals, means, variance = _speakers(x, weight, shares)
    chance = 1 / totals + 1 / totals[:, None]
    distances = np.square(means - means[:, None]).sum(axis=2) / variance
    apart = (distances - chance) / (1 + chance) + np.diag(totals * np.inf)
    is_too_many = len(totals) > (known.most or len(totals))
    if len(totals) > known.fewest and (apart.min() <= separation or is_too_many):
        return divmod(int(apart.argmin()), len(totals))
    return None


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
