"""A small residual network of dilated convolutions over time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np


class Network(NamedTuple):
    """The last row of each matrix is its bias. `convolutions` stack three taps for each layer."""

    entry: np.ndarray
    convolutions: np.ndarray
    exit: np.ndarray
    dilations: tuple[int, ...]

    @property
    def matrices(self) -> dict[str, np.ndarray]:
        return {"entry": self.entry, "convolutions": self.convolutions, "exit": self.exit}

    def layers(self, inputs: np.ndarray) -> Iterator[np.ndarray]:
        """The hidden state before and after each residual layer. Time is the first axis."""
        hidden, width = np.maximum(affine(inputs, self.entry), 0), self.entry.shape[1]
        yield hidden
        for weights, dilation in zip(self.convolutions, self.dilations, strict=True):
            before, after = weights[: 2 * width].reshape(2, width, width)
            total = affine(hidden, weights[2 * width :])
            total[dilation:] += product(hidden[:-dilation], before)
            total[:-dilation] += product(hidden[dilation:], after)
            hidden = np.add(np.maximum(total, 0, out=total), hidden, out=total)
            yield hidden

    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        *_, hidden = self.layers(inputs)
        return affine(hidden, self.exit)

    def stream(self, chunks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """`outputs` of a sequence that comes in chunks, as far behind them as it hears ahead."""
        reach = sum(self.dilations)
        held, done = np.zeros((0, len(self.entry) - 1), np.float32), 0
        for chunk in chunks:
            held = np.concatenate([held, chunk])
            if (ready := len(held) - reach) > done:
                yield self.outputs(held)[done:ready]
                held, done = held[max(ready - reach, 0) :], min(ready, reach)
        yield self.outputs(held)[done:]


def product(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`x @ weights` as one matrix product, however many axes `x` has."""
    return (x.reshape(-1, x.shape[-1]) @ weights).reshape(*x.shape[:-1], weights.shape[1])


def affine(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    out = product(x, weights[:-1])
    out += weights[-1]
    return out
