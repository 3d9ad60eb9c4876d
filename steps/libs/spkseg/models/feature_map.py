"""Feature mapping (Reynolds, 2003): from a channel's mixture to the root it was adapted from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spkseg.models.gmm import Gmm
from spkseg.models.gmm_scoring import offsets_from, score_models

TOP_COMPONENTS = 5  # as in scoring; further ones add almost nothing


@dataclass(frozen=True, eq=False)
class FeatureMap:
    root: Gmm
    channels: Sequence[Gmm]

    def pack(self) -> np.ndarray:
        return np.stack([gmm.pack() for gmm in (self.root, *self.channels)])

    @classmethod
    def unpack(cls, packed: np.ndarray) -> "FeatureMap":
        root, *channels = map(Gmm.unpack, packed)
        return cls(root, channels)

    @cached_property
    def _offsets(self) -> np.ndarray:
        return np.stack([offsets_from(self.root, channel) for channel in self.channels])

    def likeliest_channel(self, frames: np.ndarray) -> int:
        return int(score_models(self.root, self._offsets, [frames], TOP_COMPONENTS).argmax())

    def apply(self, frames: np.ndarray, channel: int) -> np.ndarray:
        """y = (x - mean_channel) * sd_root / sd_channel + mean_root, by each top component."""
        source = self.channels[channel]
        scales = np.sqrt(self.root.variances / source.variances)
        shifts = self.root.means - scales * source.means
        top = source.top_components(frames, 1)[0][:, 0]
        return frames * scales.astype(np.float32)[top] + shifts.astype(np.float32)[top]
