"""Diarization error, as NIST's md-eval defines it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spkseg.metrics.assignment import best_assignment
from spkseg.metrics.timeline import depth, distinct, times_of
from spkseg.options import option
from spkseg.turns import Span

NOISE_MARGIN = 0.5


@dataclass(frozen=True)
class DerConfig:
    collar: float = option(
        0.25, "unscored seconds on each side of a reference boundary", "SECONDS", low=0
    )
    skip_overlap: bool = option(False, "do not score where reference speakers overlap")


class DerTimes(NamedTuple):
    """Seconds of speaker time."""

    scored: float
    missed: float
    false_alarm: float
    confusion: float


def diarization_error(
    reference: Sequence[Span],
    system: Sequence[Span],
    config: DerConfig,
    regions: np.ndarray | None = None,
    excluded: Sequence[Span] = (),
    noises: Sequence[Span] = (),
) -> DerTimes:
    """One recording, within `regions` (default: everywhere) and outside `excluded`.

    Speakers are matched on all of that time; collars, `noises` and overlap come off afterwards.
    """
    truth, given = times_of(reference), times_of(system)
    if regions is None:
        regions = np.array([[0, np.concatenate([truth, given]).max(initial=0)]])
    collars = truth.reshape(-1, 1) + np.array([-config.collar, config.collar])
    unscored = np.concatenate([collars, times_of(noises)])
    edges = distinct(truth, given, regions, unscored, times_of(excluded))
    seconds = np.diff(edges) * (depth(edges, regions) > 0) * (depth(edges, times_of(excluded)) == 0)

    ref_piece, ref_speaker, refs = _activity(edges, reference)
    sys_piece, sys_speaker, systems = _activity(edges, system)
    i, j = _ranges(*np.searchsorted(sys_piece, [ref_piece, ref_piece + 1]))
    piece, pair = ref_piece[i], ref_speaker[i] * systems + sys_speaker[j]
    together = np.bincount(pair, seconds[piece], refs * systems).reshape(refs, systems)
    matched = np.zeros((refs, systems), bool)
    matched[best_assignment(together)] = True
    n_ref, n_sys, n_correct = (
        np.bincount(pieces, minlength=len(seconds))
        for pieces in (ref_piece, sys_piece, piece[matched.flat[pair]])
    )

    seconds *= depth(edges, unscored) == 0
    if config.skip_overlap:
        seconds *= depth(edges, truth) < 2
    return DerTimes(
        float(seconds @ n_ref),
        float(seconds @ np.maximum(n_ref - n_sys, 0)),
        float(seconds @ np.maximum(n_sys - n_ref, 0)),
        float(seconds @ (np.minimum(n_ref, n_sys) - n_correct)),
    )


def widen_noises(
    noises: Sequence[Span], words: Sequence[Span], turns: Sequence[Span]
) -> list[Span]:
    """A breath or laugh goes unscored as far as the next word or turn boundary, up to 0.5 s."""
    word_times = times_of(words)
    stops = np.concatenate([word_times.ravel(), times_of(turns).ravel()])
    widened = []
    for noise in noises:
        start, end = noise.start, noise.end
        if not ((word_times[:, 0] < start) & (start < word_times[:, 1])).any():
            start = stops[stops <= start].max(initial=start - NOISE_MARGIN)
        if not ((word_times[:, 0] < end) & (end < word_times[:, 1])).any():
            end = stops[stops >= end].min(initial=end + NOISE_MARGIN)
        widened.append(noise._replace(start=start, end=end))
    return widened


def _activity(edges: np.ndarray, spans: Sequence[Span]) -> tuple[np.ndarray, np.ndarray, int]:
    """Each piece and speaker who talks in it, once and in order of time; and how many speak."""
    numbers = {label: n for n, label in enumerate(sorted({span.label for span in spans}))}
    row, piece = _ranges(*np.searchsorted(edges, times_of(spans)).T)
    speaker = np.array([numbers[span.label] for span in spans], int)[row]
    count = max(len(numbers), 1)
    return *np.divmod(distinct(piece * count + speaker), count), count


def _ranges(first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pair (i, n) with first[i] <= n < stop[i]."""
    index = np.repeat(np.arange(len(first)), stop - first)
    return index, np.arange(len(index)) + (stop - np.cumsum(stop - first))[index]
