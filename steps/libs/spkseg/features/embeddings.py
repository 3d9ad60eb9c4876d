"""Embeddings from the ONNX speaker models that WeSpeaker and 3D-Speaker publish.

Both take Kaldi's log filterbank at 16 kHz, less its mean. They differ in the window and in the
scale of the samples.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from spkseg.errors import SpksegError
from spkseg.features.mfcc import MfccConfig, compute_filterbank

RATE = 16000
# The window, and the factor from the 16-bit scale.
WESPEAKER, THREE_D_SPEAKER = ("hamming", 1.0), ("povey", 2.0**-15)
# The models pool over at least this many frames, and their memory grows with more.
FEWEST_FRAMES, MOST_FRAMES = 30, 2000
# Filters from this share up lie above 4 kHz. This far under the others, in nats, they are empty.
NARROW_SHARE, EMPTY_NATS = 0.8, 8.0


@dataclass(frozen=True, eq=False)
class Extractor:
    """`session` is onnxruntime's. Threads may share one."""

    session: Any
    filterbank: MfccConfig
    scale: float

    @classmethod
    def of(cls, session: Any) -> Self:
        """WeSpeaker names its input `feats`; models repacked for sherpa-onnx name their maker."""
        inputs, maker = session.get_inputs(), session.get_modelmeta().custom_metadata_map
        shape = inputs[0].shape if len(inputs) == 1 else []
        if len(shape) != 3 or isinstance(shape[1], int) or not isinstance(shape[2], int):
            raise SpksegError("expected one input of batch by any number of frames by filters")
        if maker.get("framework", "wespeaker") not in ("wespeaker", "3d-speaker"):
            raise SpksegError(f"a model of {maker['framework']}, not of WeSpeaker or 3D-Speaker")
        is_wespeaker = inputs[0].name in ("feats", "input_features")
        window, scale = WESPEAKER if is_wespeaker else THREE_D_SPEAKER
        return cls(session, MfccConfig(RATE, window_type=window, num_mel_bins=shape[2]), scale)

    def features(self, samples: np.ndarray) -> np.ndarray:
        """Frames by filters, from samples at RATE.

        Audio that was sampled at 8 kHz leaves the upper filters only rounding noise, which a
        model would take for a voice. A floor hides it.
        """
        size = max(len(samples), RATE * FEWEST_FRAMES // 100 + self.filterbank.window_samples)
        x, _ = compute_filterbank(np.resize(samples, size) * self.scale, self.filterbank)
        means, edge = np.log(np.exp(x).mean(axis=0)), int(NARROW_SHARE * x.shape[1])
        if means[edge:].max() < (floor := means[:edge].max() - EMPTY_NATS):
            x = np.logaddexp(x, floor - 1.5)
        return x - x.mean(axis=0)

    def embed(self, samples: np.ndarray) -> np.ndarray:
        """Of a long stretch, the mean over even parts."""
        features = self.features(samples)
        parts = np.array_split(features, -(-len(features) // MOST_FRAMES))
        name = self.session.get_inputs()[0].name
        found = [self.session.run(None, {name: part[None]})[-1][0] for part in parts]
        return np.array(found, np.float32).mean(axis=0)
