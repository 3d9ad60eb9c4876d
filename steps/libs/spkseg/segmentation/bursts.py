"""Bursts, as rows of first and stop frame, and the limits that every detector puts on them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from spkseg.options import option

FRAMES_PER_SECOND = 100
# Weak first and last sounds lie this far outside what a detector of levels or vowels finds.
HANGOVER_FRAMES = 12


@dataclass(frozen=True)
class BurstConfig:
    min_duration: float = option(0.25, "shorter bursts are dropped", "SECONDS", low=0.03)
    max_duration: float = option(60.0, "longer bursts are cut", "SECONDS", low=2, high=600)
    max_pause: float = option(0.5, "a pause this long ends a burst", "SECONDS", low=0.1, high=9)


def runs_of(mask: np.ndarray) -> np.ndarray:
    """Rows of first and stop index, one for each run of True."""
    padded = np.concatenate([[False], mask, [False]])
    return (padded[1:] != padded[:-1]).nonzero()[0].reshape(-1, 2)


def is_pause(bursts: np.ndarray, config: BurstConfig) -> np.ndarray:
    """For each gap between bursts, whether it is shorter than `max_pause`."""
    return bursts[1:, 0] - bursts[:-1, 1] < config.max_pause * FRAMES_PER_SECOND


def bridge(bursts: np.ndarray, joined: np.ndarray) -> np.ndarray:
    """Join each burst to the next where `joined` says so."""
    if not len(bursts):
        return bursts
    return np.column_stack([bursts[np.r_[True, ~joined], 0], bursts[np.r_[~joined, True], 1]])


def join_speech(bursts: np.ndarray, frames: int, config: BurstConfig) -> np.ndarray:
    """Bridge pauses, drop clicks, and add a hangover at both ends."""
    bursts = bridge(bursts, is_pause(bursts, config))
    bursts = bursts[bursts[:, 1] - bursts[:, 0] >= config.min_duration * FRAMES_PER_SECOND / 2]
    margin = min(HANGOVER_FRAMES, int(config.max_pause * FRAMES_PER_SECOND // 2))
    return (bursts + np.array([-margin, margin])).clip(0, frames)


def cut_long(
    bursts: Iterable[tuple[int, int]], cost: np.ndarray, config: BurstConfig
) -> np.ndarray:
    """Cut bursts over `max_duration` at frames where `cost` is low."""
    longest, pieces = round(config.max_duration * FRAMES_PER_SECOND), []
    for first, stop in bursts:
        while stop - first > longest:
            earliest, latest = first + longest // 2, min(first + longest, stop - longest // 4)
            cut = earliest + int(cost[earliest:latest].argmin())
            pieces.append((first, cut))
            first = cut
        pieces.append((first, stop))
    return np.array(pieces, np.int64).reshape(-1, 2)
