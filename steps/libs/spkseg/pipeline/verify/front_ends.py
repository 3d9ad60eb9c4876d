"""From samples to the streams of a background model, the pretrained embedding among them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spkseg.features.embeddings import RATE as EMBEDDING_RATE
from spkseg.pipeline.pretrained import EmbeddingModel
from spkseg.verification.background import Background, BackgroundConfig
from spkseg.verification.side import RATE, FrontEnd, Side
from spkseg.verification.systems import system_names

# Long enough for a good embedding, and short enough to take a part of an utterance by.
PIECE_SECONDS = 6


@dataclass(frozen=True)
class Embeddings:
    """A row for each of some even pieces of the utterance, and not for each frame."""

    model: EmbeddingModel

    def compute(self, samples: np.ndarray) -> np.ndarray:
        from scipy.signal import resample_poly

        wide = resample_poly(samples, EMBEDDING_RATE, RATE, window=("kaiser", 9.0))
        pieces = np.array_split(wide, max(round(len(samples) / RATE / PIECE_SECONDS), 1))
        return np.array([self.model.extractor.embed(piece) for piece in pieces])


def front_ends(config: BackgroundConfig, summed: bool = True) -> dict[str, FrontEnd]:
    found = config.front_ends(summed)
    if "embedding" in system_names(config.systems):
        found["embedding"] = Embeddings(EmbeddingModel.find(config.each.embedding.model))
    return found


def side_of(model: Background, name: str, samples: np.ndarray, **labels: Any) -> Side:
    """A prepared side, from samples at RATE."""
    streams = {key: end.compute(samples) for key, end in front_ends(model.config, False).items()}
    return model.common.prepare(Side(name, streams, **labels))
