"""The options of the default system, and what a user may tell it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from spkseg.options import option


@dataclass(frozen=True)
class SystemConfig:
    roles: bool = option(True, "find controllers and pilots; false for ordinary dialog")
    space_rounds: int = option(2, "rounds of LDA on nearest neighbours", low=0, high=9)
    neighbours: int = option(
        2, "nearest segments that are taken to share a speaker", low=1, high=50
    )
    cluster_threshold: float = option(3.0, "mean PLDA score that joins two clusters", "LLR")
    speaker_threshold: float = option(0.0, "the same for final speakers; higher finds more", "LLR")
    merge_threshold: float = option(1.45, "normalised GLR below which clusters merge", low=0)
    flights: bool = option(True, "tell pilots apart by callsigns and the speaker model too")
    vote: bool = option(True, "average the roles from several clusterings")
    turn_taking: bool = option(True, "use the gaps between turns as evidence of roles")
    duration_weight: float = option(0.7, "log odds of a controller for each e-fold of duration")
    reestimations: int = option(2, "rounds of scoring segments against speakers", low=0, high=9)
    voice_weight: float = option(0.3, "scale of those PLDA scores", low=0)


class Knowledge(NamedTuple):
    """What the user said: a range for the number of speakers, and a controller's segments.

    `is_loop` says that the block is one pass of a loop.
    """

    fewest: int = 1
    most: int | None = None
    controllers: Sequence[int] = ()
    is_loop: bool = False
