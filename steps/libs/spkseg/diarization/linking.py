"""Joining the speakers of blocks that were clustered apart."""

from collections.abc import Sequence

import numpy as np

from spkseg.diarization.block import voice_stats
from spkseg.diarization.clustering import merge_clusters
from spkseg.diarization.config import SystemConfig
from spkseg.diarization.transmissions import Labelling
from spkseg.models.gaussian import GaussianStats

# A pilot can only carry on into the next block if heard this near to its edge.
EDGE_TURNS = 30


def link_speakers(
    blocks: Sequence[Labelling], fewest: int, most: int | None, config: SystemConfig
) -> list[np.ndarray]:
    """The speaker of each turn of each block, with numbers that hold across the blocks."""
    if len(blocks) < 2:
        return [block.speaker for block in blocks]
    models, roles, linkable = [], [], []
    for block in blocks:
        models.append(voice_stats(block.transmissions).merged(block.speaker))
        roles.append(np.bincount(block.speaker, block.is_controller) > 0)
        linkable.append(roles[-1] | (most is not None or not config.roles))
        linkable[-1][np.r_[block.speaker[:EDGE_TURNS], block.speaker[-EDGE_TURNS:]]] = True
    chosen = np.flatnonzero(np.concatenate(linkable))
    offsets = np.cumsum([0, *map(len, models)])
    number = np.arange(offsets[-1])
    number[chosen] = offsets[-1] + merge_clusters(
        GaussianStats.joined(models)[chosen].whitened(),
        np.arange(len(chosen)),
        config.merge_threshold,
        np.concatenate(roles)[chosen],
        max(fewest - (len(number) - len(chosen)), 1),
        most,
    )
    return [number[block.speaker + offset] for block, offset in zip(blocks, offsets, strict=False)]
