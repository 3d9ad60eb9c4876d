"""What goes into a diarization method, and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Transmission(NamedTuple):
    """A segment's cepstra from c0 up, and which frames passed the energy screen.

    `clock` is when its recording started, in seconds on a recorder's clock, if that is known.
    `embedding` is a pretrained model's. `told` is 1 if the user made it a controller's, and -1
    if a pilot's.
    """

    recording: str
    start: float
    end: float
    cepstra: np.ndarray
    loud: np.ndarray
    clock: float = np.nan
    embedding: np.ndarray | None = None
    told: int = 0


@dataclass(frozen=True)
class Labelling:
    """A speaker number and a role for each transmission, and the distances behind them."""

    transmissions: Sequence[Transmission]
    speaker: np.ndarray
    is_controller: np.ndarray
    confidence: np.ndarray
    distances: np.ndarray
