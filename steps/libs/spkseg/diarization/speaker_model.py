"""The shipped speaker embedding: a small x-vector network (Snyder and others, 2018).

It hears `WIDE_MFCC` with their mean, since a cockpit and a transmitter belong to a flight as much
as a voice does.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from spkseg.models.network import Network, affine

DILATIONS = (1, 2, 3)
# Frames that make one step of the network.
STACKED = 2
# The quantile of c0 that counts as a segment's level.
LEVEL_QUANTILE = 0.8
# In typical deviations: digital silence must not swamp the speech beside it.
LARGEST_INPUT = 6.0
# Keeps the slope of the root finite.
POOLING_FLOOR = 1e-3


class SpeakerModel(NamedTuple):
    """Cepstra are standardised by `mean` and `scale`. The outputs are pooled, then projected."""

    mean: np.ndarray
    scale: np.ndarray
    network: Network
    projection: np.ndarray

    @classmethod
    def of(cls, matrices: Mapping[str, np.ndarray]) -> "SpeakerModel":
        network = Network(matrices["entry"], matrices["convolutions"], matrices["exit"], DILATIONS)
        return cls(matrices["mean"], matrices["scale"], network, matrices["projection"])

    def embed(self, segments: Sequence[np.ndarray]) -> np.ndarray:
        """A row for each segment's cepstra."""
        roots = [pooled(self.network.outputs(self.inputs(cepstra))) for cepstra in segments]
        return affine(np.array(roots), self.projection)

    def inputs(self, cepstra: np.ndarray) -> np.ndarray:
        """Steps by inputs, from frames by cepstra. Segments of one length may be a middle axis."""
        steps = max(len(cepstra) // STACKED, 1)
        x = levelled(np.resize(cepstra, (steps * STACKED, *cepstra.shape[1:])))
        x = ((x - self.mean) * self.scale).clip(-LARGEST_INPUT, LARGEST_INPUT)
        return np.concatenate([x[k::STACKED] for k in range(STACKED)], axis=-1)


def levelled(cepstra: np.ndarray) -> np.ndarray:
    x = cepstra.astype(np.float32)
    x[..., 0] -= np.sort(x[..., 0], axis=0)[int(LEVEL_QUANTILE * len(x))]
    return x


def pooled(outputs: np.ndarray) -> np.ndarray:
    """Rectifies `outputs` in place."""
    return np.sqrt(np.maximum(outputs, 0, out=outputs).mean(axis=0) + POOLING_FLOOR)
