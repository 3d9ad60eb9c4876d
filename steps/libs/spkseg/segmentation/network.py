"""A small dilated convolutional network that marks transmissions and their starts.

It hears REACH steps on either side, which is under a second.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

DILATIONS = (1, 2, 4, 8, 16, 12, 3)
REACH = sum(DILATIONS)
# Log odds that a step's first and second 10 ms lie in a transmission, and that one starts near it.
OUTPUTS = 3


class Network(NamedTuple):
    """The last row of each matrix is its bias. `convolutions` stack three taps for each layer."""

    entry: np.ndarray
    convolutions: np.ndarray
    exit: np.ndarray

    def layers(self, cues: np.ndarray) -> Iterator[np.ndarray]:
        """The hidden state before and after each residual layer. Time is the first axis."""
        hidden = np.maximum(affine(cues, self.entry), 0)
        yield hidden
        for weights, dilation in zip(self.convolutions, DILATIONS, strict=True):
            before, after = np.split(weights[: 2 * weights.shape[1]], 2)
            total = affine(hidden, weights[2 * weights.shape[1] :])
            total[dilation:] += product(hidden[:-dilation], before)
            total[:-dilation] += product(hidden[dilation:], after)
            hidden = np.add(np.maximum(total, 0, out=total), hidden, out=total)
            yield hidden

    def log_odds(self, cues: np.ndarray) -> np.ndarray:
        *_, hidden = self.layers(cues)
        return affine(hidden, self.exit)

    def stream(self, chunks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """`log_odds` of a sequence that comes in chunks, REACH steps behind them."""
        held, done = np.zeros((0, len(self.entry) - 1), np.float32), 0
        for chunk in chunks:
            held = np.concatenate([held, chunk])
            if (ready := len(held) - REACH) > done:
                yield self.log_odds(held)[done:ready]
                held, done = held[max(ready - REACH, 0) :], min(ready, REACH)
        yield self.log_odds(held)[done:]


def product(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`x @ weights` as one matrix product, however many axes `x` has."""
    return (x.reshape(-1, x.shape[-1]) @ weights).reshape(*x.shape[:-1], weights.shape[1])


def affine(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    out = product(x, weights[:-1])
    out += weights[-1]
    return out
