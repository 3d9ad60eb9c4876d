"""Viterbi resegmentation: moving, adding and removing the boundaries within bursts.

Each speaker is one Gaussian. A burst's own frames count for little in the models that decode it,
or every piece would vouch for its own label.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from spkseg.diarization.block import SPEAKER_CEPSTRA, voice_stats
from spkseg.diarization.transmissions import Labelling, Transmission
from spkseg.diarization.turn_taking import NO_GAP
from spkseg.kernels.jit import kernel
from spkseg.models.gaussian import sum_by
from spkseg.options import option

STEP_FRAMES = 5
# A speaker's mean and covariance are drawn to those of all speakers, as if by so many frames.
MEAN_PRIOR_FRAMES, COVARIANCE_PRIOR_FRAMES = 20, 200
OWN_WEIGHT = 0.1
# The speakers of so many turns before and after a burst may speak in it.
NEARBY_TURNS = 6
# Talk with no gap at all is decoded this much at a time, which bounds memory.
LONGEST_SECONDS = 120
# No frame counts against a speaker by more than this, or a click would be a turn.
FRAME_LIMIT = 8.0
# The penalty of a boundary that change detection found, and of each step that it moves.
KEEP_PENALTY, MOVE_PENALTY = 20.0, 10.0


@dataclass(frozen=True)
class ResegmentConfig:
    resegment: bool = option(True, "redraw boundaries within bursts by the speakers' models")
    switch_penalty: float = option(240.0, "log likelihood that a boundary must gain", "GAIN", low=0)
    clear_switch_penalty: float = option(400.0, "the same behind a squelch", "GAIN", low=0)
    head_start: float = option(0.0, "added in each frame for its first speaker", "GAIN", low=0)


class _SpeakerModels:
    """Gaussians kept as second moments of (1, cepstra), so that turns can be taken out again."""

    def __init__(self, turns: Sequence[Transmission], speaker: np.ndarray) -> None:
        stats = voice_stats(turns)
        frames = max(stats.count.sum(), 1)
        self.speaker, self.centre = speaker, stats.count @ stats.mean / frames
        self.prior = stats.merged(speaker).scatter.sum(axis=0) / frames
        self.prior += 1e-3 * np.eye(stats.dimension)
        means = np.column_stack([np.ones(len(turns)), stats.mean - self.centre])
        self.of_turns = stats.count[:, None, None] * means[:, :, None] * means[:, None, :]
        self.of_turns[:, 1:, 1:] += stats.scatter
        self.of_speakers = sum_by(speaker, self.of_turns)
        self.gaussians = [self._gaussian(moments) for moments in self.of_speakers]

    def log_likelihoods(self, cepstra: np.ndarray, states: list[int], burst: range) -> np.ndarray:
        """States by frames."""
        chosen = {state: self.gaussians[state] for state in states}
        for state in {*self.speaker[burst].tolist()}:
            own = [turn for turn in burst if self.speaker[turn] == state]
            left_out = (1 - OWN_WEIGHT) * self.of_turns[own].sum(axis=0)
            chosen[state] = self._gaussian(self.of_speakers[state] - left_out)
        whitenings, half_log_dets = zip(*chosen.values(), strict=True)
        x = np.ones((len(self.centre) + 1, len(cepstra)), np.float32)
        x[1:] = (cepstra[:, :SPEAKER_CEPSTRA] - self.centre.astype(np.float32)).T
        white = (np.vstack(whitenings) @ x).reshape(len(states), -1, len(cepstra))
        return -np.einsum("kdt,kdt->kt", white, white) / 2 - np.array(half_log_dets)[:, None]

    def _gaussian(self, moments: np.ndarray) -> tuple[np.ndarray, float]:
        """The matrix that whitens (1, centred cepstra), and half the log determinant."""
        count = moments[0, 0] + MEAN_PRIOR_FRAMES
        mean = moments[0, 1:] / count
        scatter = (
            moments[1:, 1:] - count * np.outer(mean, mean) + COVARIANCE_PRIOR_FRAMES * self.prior
        )
        root = np.linalg.cholesky(scatter / (moments[0, 0] + COVARIANCE_PRIOR_FRAMES))
        whiten = np.linalg.inv(root)
        return np.column_stack([-whiten @ mean, whiten]).astype(np.float32), float(
            np.log(np.diag(root)).sum()
        )


def _is_joined(turns: Sequence[Transmission], pause: float = NO_GAP) -> np.ndarray:
    """For each pair of neighbours, whether they are of one recording and no `pause` parts them."""
    is_near = [
        a.recording == b.recording and abs(b.start - a.end) < pause for a, b in pairwise(turns)
    ]
    return np.array(is_near, bool)


def resegment(
    labelling: Labelling, frame_shift: float, shortest: float, config: ResegmentConfig
) -> tuple[list[Transmission], np.ndarray]:
    """Decode each burst with the speakers heard around it. Gives the pieces and their speakers."""
    turns, speaker = labelling.transmissions, labelling.speaker
    models, joined = _SpeakerModels(turns, speaker), _is_joined(turns)
    fewest_steps = max(round(shortest / frame_shift / STEP_FRAMES), 1)

    def pieces(burst: range) -> Iterator[tuple[Transmission, int]]:
        parts = turns[burst.start : burst.stop]
        whole = _join(parts)
        times = np.concatenate([t.start + frame_shift * np.arange(len(t.cepstra)) for t in parts])
        if not len(times):
            yield from zip(parts, speaker[burst.start : burst.stop], strict=True)
            return
        earliest, latest = max(burst.start - NEARBY_TURNS, 0), burst.stop + NEARBY_TURNS
        states = np.flatnonzero(np.bincount(speaker[earliest:latest])).tolist()
        is_gapless = joined[earliest : latest - 1].any()
        penalty = config.switch_penalty if is_gapless else config.clear_switch_penalty
        scores = models.log_likelihoods(whole.cepstra, states, burst)
        lengths = [len(turn.cepstra) for turn in parts]
        scores += config.head_start * np.equal.outer(states, speaker[burst].repeat(lengths))
        behind = (scores - scores.max(axis=0)).clip(-FRAME_LIMIT).T
        steps = np.add.reduceat(behind, np.arange(0, len(times), STEP_FRAMES), dtype=float)
        found = np.cumsum(lengths[:-1]) / STEP_FRAMES
        moved = np.abs(np.arange(len(steps)) - found[:, None].round())
        penalties = (KEEP_PENALTY + MOVE_PENALTY * moved).min(axis=0, initial=penalty)
        for run in _runs(_decode(np.ascontiguousarray(steps), penalties, fewest_steps)):
            first, stop = STEP_FRAMES * run.start, STEP_FRAMES * run.stop
            piece = whole._replace(
                start=round(float(times[first]), 3) if first else whole.start,
                end=round(float(times[stop]), 3) if stop < len(times) else whole.end,
                cepstra=whole.cepstra[first:stop],
                loud=whole.loud[first:stop],
            )
            yield piece, states[steps[run.start : run.stop].sum(axis=0).argmax()]

    window = np.array([turn.start // LONGEST_SECONDS for turn in turns])
    bursts = _runs(~joined | (window[1:] != window[:-1]))
    found, speakers = zip(*(pair for burst in bursts for pair in pieces(burst)), strict=True)
    return list(found), np.array(speakers)


@kernel
def _decode(log_likelihood: np.ndarray, penalties: np.ndarray, shortest: int) -> np.ndarray:
    """Viterbi over steps by states, where no visit is shorter than `shortest` steps.

    A change at step t costs `penalties[t]`. True between two steps where the state changes.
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


def join_repeats(labelling: Labelling, pause: float = NO_GAP) -> Labelling:
    """Make one turn of neighbours with one speaker and no `pause`. The longest stands for them."""
    turns, speaker = labelling.transmissions, labelling.speaker
    runs = _runs((speaker[1:] != speaker[:-1]) | ~_is_joined(turns, pause))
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
