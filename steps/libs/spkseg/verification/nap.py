"""GMM supervectors with nuisance attribute projection (Campbell et al., 2006), made soft.

Plain NAP removes the directions of session variation. Here each is scaled until it varies
no more than the first that is left alone. They are learnt from pieces of each speaker's speech
through random channels, so one session a speaker is enough.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from spkseg.features.mfcc import MfccConfig
from spkseg.features.trajectories import add_deltas, deltas
from spkseg.kernels.threads import parallel_map
from spkseg.models.gmm import Gmm
from spkseg.models.vectors import unit
from spkseg.options import option
from spkseg.segmentation.hmm_speech import FRAME_SECONDS
from spkseg.verification.common import CommonModels, Fit
from spkseg.verification.side import RATE, Cepstra, FrontEnd, Side, grouped, piece_of
from spkseg.verification.vectors import VectorSystem

FULL_BAND = MfccConfig(
    sample_frequency=float(RATE),
    num_mel_bins=30,
    num_ceps=25,
    high_freq=3950.0,
    use_energy=False,
    cepstral_lifter=0.0,
)
MOST_SPEAKERS = 400  # bounds the eigenproblem at 2,400 pieces
PIECES, PIECE_SECONDS = 6, 6  # of each speaker, about as long as a test
# A channel's response is smooth: the spread of its cepstra falls with this power of the order.
SMOOTHNESS = 0.8


@dataclass(frozen=True)
class NapConfig:
    mixtures: int = option(512, "Gaussians in the background model", low=1, high=2048)
    relevance: float = option(2.0, "MAP relevance factor", "FRAMES", low=1e-3)
    mean_kept: float = option(
        0.5,
        "share of the cepstral mean that is kept: 0 ignores the channel",
        "SHARE",
        low=0,
        high=1,
    )
    rank: int = option(300, "session directions that are shrunk", low=0, high=2000)
    channel_spread: float = option(5.0, "deviation of the random channels' cepstra", low=0)


class NapSystem(VectorSystem[NapConfig]):
    @staticmethod
    def front_ends(config: Any) -> dict[str, FrontEnd]:
        return {"full_band": Cepstra(FULL_BAND)}

    @classmethod
    def train(
        cls, config: NapConfig, common: CommonModels, sides: Sequence[Side], fit: Fit
    ) -> Self:
        frames = parallel_map(cls(config, common, {}).features, sides)
        arrays = {"ubm": fit("ubm", frames, config.mixtures).pack()}
        arrays["nuisance"] = cls(config, common, arrays)._nuisance(sides)
        return cls(config, common, arrays).with_cohort(sides)

    @cached_property
    def ubm(self) -> Gmm:
        return Gmm.unpack(self.arrays["ubm"])

    def features(self, side: Side, channel: np.ndarray | float = 0.0) -> np.ndarray:
        """Cepstra with deltas and double deltas. A linear channel adds its own cepstra."""
        cepstra = side.streams["full_band"]
        mean = cepstra[side.speech].mean(axis=0)
        kept = self.config.mean_kept * (mean + channel)
        kept[0] = 0  # the gain
        frames = add_deltas(cepstra + (kept - mean).astype(np.float32))
        return np.hstack([frames, deltas(frames[:, len(mean) :])])[side.speech]

    def supervector(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        """How far MAP moves each mean, scaled so that distances bound the KL divergence."""
        ubm = self.ubm
        sums = sum(ubm.statistics(part, squares=False).sums for part in frames)
        counts, first = np.hsplit(sums, [1])
        shifts = (first - counts * ubm.means) / (counts + self.config.relevance)
        return (shifts * self._scales).astype(np.float32).ravel()

    @cached_property
    def _scales(self) -> np.ndarray:
        return np.sqrt(self.ubm.weights[:, None] / self.ubm.variances)

    def vectors(self, groups: Sequence[Sequence[Side]]) -> np.ndarray:
        raw = np.stack([self.supervector([*map(self.features, sides)]) for sides in groups])
        return raw - (raw @ self.arrays["nuisance"].T) @ self.arrays["nuisance"]

    def _nuisance(self, sides: Sequence[Side]) -> np.ndarray:
        """Orthogonal rows; the square of each one's length is the share removed along it."""
        speakers = list(grouped(sides, "speaker").values())
        speakers = speakers[:: -(-len(speakers) // MOST_SPEAKERS)]
        within = np.concatenate(list(parallel_map(self._variations, enumerate(speakers))))
        values, vectors = np.linalg.eigh(within @ within.T)
        values, vectors = values[::-1], vectors[:, ::-1]
        rank = min(self.config.rank, len(speakers) * (PIECES - 1) // 3)
        rank = min(rank, int((values > 1e-4 * values[0]).sum()) - 1)
        removed = 1 - np.sqrt(values[rank] / values[:rank])
        return (vectors[:, :rank] * np.sqrt(removed / values[:rank])).T @ within

    def _variations(self, numbered: tuple[int, Sequence[Side]]) -> np.ndarray:
        """How pieces of one speaker's speech, each through another channel, differ."""
        random, sides = np.random.default_rng(numbered[0]), numbered[1]
        spreads = self.config.channel_spread / np.arange(1, FULL_BAND.num_ceps + 1) ** SMOOTHNESS
        found = []
        for number in range(PIECES):
            side = sides[number * len(sides) // PIECES]
            size = min(round(PIECE_SECONDS / FRAME_SECONDS), -(-side.frames // 2))
            first = number % 2 * (side.frames - size)
            piece = piece_of(side, first, first + size)
            found.append(self.supervector([self.features(piece, random.normal(0, spreads))]))
        vectors = unit(np.stack(found))
        return vectors - vectors.mean(axis=0)
