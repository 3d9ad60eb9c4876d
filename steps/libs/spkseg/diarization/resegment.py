"""Moving, adding and removing boundaries within bursts, by pooled speaker models."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from spkseg.diarization.block import SPEAKER_CEPSTRA, gaps_between, voice_stats
from spkseg.diarization.transmissions import Labelling, Transmission
from spkseg.diarization.turn_taking import NO_GAP
from spkseg.kernels.jit import kernel
from spkseg.options import option

STEP_FRAMES = 5
PRIOR_FRAMES = 200
NEARBY_TURNS = 6
# Talk with no gap at all is decoded this much at a time, which bounds memory.
LONGEST_SECONDS = 120
# No frame counts against a speaker by more than this, or a click would be a turn.
FRAME_LIMIT = 8.0
SCRAPS, SCRAP_SHARE = 3, 0.6
# Where more turns than this follow with no gap, any burst may well hold a change.
GAPLESS_SHARE = 0.05
FOUND, SLOPE = 20.0, 10.0
OWN, MEAN_PRIOR = 0.1, 5


@dataclass(frozen=True)
class ResegmentConfig:
    resegment: bool = option(True, "redraw boundaries within bursts by the speakers' models")
    switch_penalty: float = option(140.0, "log likelihood that a new boundary must gain", low=0)
    clear_switch_penalty: float = option(300.0, "the same where gaps part most talkers", low=0)
    scrap_duration: float = option(1.5, "speakers with mostly shorter turns are noises", low=0)


def _is_joined(turns: Sequence[Transmission]) -> np.ndarray:
    """For each pair of neighbours, whether no gap parts them."""
    return np.abs(gaps_between(turns)) < NO_GAP


def resegment(
    labelling: Labelling, frame_shift: float, shortest: float, config: ResegmentConfig
) -> list[Transmission]:
    """Decode each burst with one Gaussian for each speaker heard around it."""
    turns, speaker = labelling.transmissions, labelling.speaker
    stats = voice_stats(turns)
    models = stats.merged(speaker)
    shared = models.scatter.sum(axis=0) / max(models.count.sum(), 1)
    shared += 1e-3 * np.eye(models.dimension)
    weight = (models.count + PRIOR_FRAMES)[:, None, None]
    roots = np.linalg.cholesky((models.scatter + PRIOR_FRAMES * shared) / weight)
    half_log_det = np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
    whiten = np.linalg.inv(roots).transpose(0, 2, 1).astype(np.float32)
    means, joined = models.mean.astype(np.float32), _is_joined(turns)
    is_gapless = joined.sum() > GAPLESS_SHARE * (len(turns) + 20)
    penalty = config.switch_penalty if is_gapless else config.clear_switch_penalty

    # A speaker who mostly has scraps is a sound that change detection cut off many turns.
    sizes = np.bincount(speaker)
    is_scrap = np.array([turn.end - turn.start < config.scrap_duration for turn in turns])
    is_noise = (np.bincount(speaker, is_scrap) > SCRAP_SHARE * sizes) & (sizes >= SCRAPS)
    fewest_steps = max(round(shortest / frame_shift / STEP_FRAMES), 1)

    def pieces(burst: range) -> Iterator[Transmission]:
        whole = _join(turns[burst.start : burst.stop])
        times = np.concatenate(
            [turns[i].start + frame_shift * np.arange(len(turns[i].cepstra)) for i in burst]
        )
        nearby = speaker[max(burst.start - NEARBY_TURNS, 0) : burst.stop + NEARBY_TURNS]
        states = np.flatnonzero(np.bincount(nearby, ~is_noise[nearby]))
        if not len(times) or not len(states):
            yield from turns[burst.start : burst.stop]
            return
        mu, W, H = means[states], whiten[states], half_log_det[states]
        for n, k in enumerate(states):
            own = [i for i in burst if speaker[i] == k]
            if own and OWN < 1:
                c = np.r_[models.count[k], -(1 - OWN) * stats.count[own], MEAN_PRIOR]
                m = np.vstack([models.mean[k], stats.mean[own], models.count @ models.mean / models.count.sum()])
                mu[n] = c @ m / c.sum()
                d = m - mu[n]
                S = models.scatter[k] - (1 - OWN) * stats.scatter[own].sum(0) + (d.T * c) @ d
                r = np.linalg.cholesky((S + PRIOR_FRAMES * shared) / (c.sum() + PRIOR_FRAMES))
                W[n], H[n] = np.linalg.inv(r).T, np.log(np.diag(r)).sum()
        white = (whole.cepstra[:, :SPEAKER_CEPSTRA] - mu[:, None]) @ W
        log_likelihood = -np.einsum("std,std->ts", white, white) / 2 - H
        behind = (log_likelihood - log_likelihood.max(axis=1, keepdims=True)).clip(-FRAME_LIMIT)
        steps = np.add.reduceat(behind, np.arange(0, len(times), STEP_FRAMES), dtype=float)
        found = np.cumsum([len(turns[i].cepstra) for i in burst[:-1]], dtype=int) // STEP_FRAMES
        away = np.abs(np.arange(len(steps)) - found[:, None]).min(axis=0, initial=len(steps) + 1000)
        penalties = np.minimum(FOUND + SLOPE * away, penalty)
        for run in _runs(_decode(steps, penalties, fewest_steps)):
            first, stop = STEP_FRAMES * run.start, STEP_FRAMES * run.stop
            yield whole._replace(
                start=round(float(times[first]), 3) if first else whole.start,
                end=round(float(times[stop]), 3) if stop < len(times) else whole.end,
                cepstra=whole.cepstra[first:stop],
                loud=whole.loud[first:stop],
            )

    window = np.array([turn.start // LONGEST_SECONDS for turn in turns])
    bursts = _runs(~joined | (window[1:] != window[:-1]))
    return [piece for burst in bursts for piece in pieces(burst)]


@kernel
def _decode(log_likelihood: np.ndarray, penalties: np.ndarray, shortest: int) -> np.ndarray:
    """Viterbi over steps by states, where no visit is shorter than `shortest` steps.

    True between two steps where the state changes.
    """
    steps, states = log_likelihood.shape
    total = np.zeros(states)
    # lead[t, k]: how far the best path through step t, if it then enters k, is ahead of k alone.
    lead, best, entered = (
        np.zeros((steps + 1, states)),
        np.zeros(states),
        np.zeros(states, np.int64),
    )
    last_change = np.zeros(steps + 1, np.int64)
    for t in range(1, steps + 1):
        winner = 0
        for k in range(states):
            total[k] += log_likelihood[t - 1, k]
            if t >= 2 * shortest and lead[t - shortest, k] - penalties[t - shortest] > best[k]:
                best[k], entered[k] = lead[t - shortest, k] - penalties[t - shortest], t - shortest
            if best[k] + total[k] > best[winner] + total[winner]:
                winner = k
        last_change[t] = entered[winner]
        for k in range(states):
            lead[t, k] = best[winner] + total[winner] - total[k]
    changes, at = np.zeros(steps - 1, np.bool_), last_change[steps]
    while at:
        changes[at - 1], at = True, last_change[at]
    return changes


def join_repeats(labelling: Labelling) -> Labelling:
    """Make one turn of neighbours with one speaker and no gap. The longest stands for them."""
    turns, speaker = labelling.transmissions, labelling.speaker
    runs = _runs((speaker[1:] != speaker[:-1]) | ~_is_joined(turns))
    kept = [max(run, key=lambda index: len(turns[index].cepstra)) for run in runs]
    return Labelling(
        [_join(turns[run.start : run.stop]) for run in runs],
        speaker[kept],
        labelling.is_controller[kept],
        labelling.confidence[kept],
        labelling.distances[np.ix_(kept, kept)],
    )


def _join(turns: Sequence[Transmission]) -> Transmission:
    if len(turns) == 1:
        return turns[0]
    return turns[0]._replace(
        end=turns[-1].end,
        cepstra=np.concatenate([turn.cepstra for turn in turns]),
        loud=np.concatenate([turn.loud for turn in turns]),
    )


def _runs(is_boundary: np.ndarray) -> list[range]:
    """The items between boundaries, where `is_boundary` has a value for each pair of neighbours."""
    edges = [0, *(np.flatnonzero(is_boundary) + 1).tolist(), len(is_boundary) + 1]
    return [range(*pair) for pair in pairwise(edges)]
