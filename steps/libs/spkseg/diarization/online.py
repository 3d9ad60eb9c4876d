"""Labelling each transmission as it comes, by a model of the latest ones that is fitted as it goes.

A label is final. So a speaker is chosen among the labels already given, and not by clustering.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spkseg.diarization.config import Knowledge, SystemConfig
from spkseg.diarization.distances import DistanceConfig, distance_matrix, segment_stats
from spkseg.diarization.flights import JOINING_ODDS, exchange_cues, flight_odds
from spkseg.diarization.model import BlockModel, label_segments
from spkseg.diarization.role_model import RoleModel
from spkseg.diarization.speaker_model import SpeakerModel
from spkseg.diarization.system import fit_block
from spkseg.diarization.transmissions import Transmission
from spkseg.metrics.assignment import best_assignment
from spkseg.turns import CONTROLLER, PILOT, Turn

# The model is of at most so many turns and frames. It is fitted again when this share is new.
WINDOW_TURNS, WINDOW_FRAMES, NEW_SHARE = 120, 60_000, 0.25
# Up to this many turns, each is in the model that labels it.
COLD_TURNS = 10
# A new turn is decoded with so many before it, and its flight is sought among so many.
CONTEXT_TURNS, FLIGHT_TURNS = 2, 60
DISTANCES, SYSTEM = DistanceConfig(), SystemConfig()


class _Heard(NamedTuple):
    segment: Transmission
    embedding: np.ndarray
    role: str = ""
    speaker: str = ""


class OnlineLabeller:
    """For one frequency. `new_speaker` gives an unused label for a role."""

    def __init__(
        self,
        role_model: RoleModel | None,
        speaker_model: SpeakerModel,
        new_speaker: Callable[[str], str],
    ) -> None:
        self._role_model, self._speaker_model = role_model, speaker_model
        self._new_speaker = new_speaker
        self._heard: list[_Heard] = []
        self._model: BlockModel | None = None
        self._labels: dict[tuple[str, int], str] = {}
        self._unfitted = 0

    def label(self, segment: Transmission) -> Turn:
        self.learn()
        self.recall(segment, "", "")
        if self._model is None or len(self._heard) <= COLD_TURNS:
            self._fit()
        assert self._model
        found = label_segments(self._model, [h.segment for h in self._heard[-1 - CONTEXT_TURNS :]])
        role = CONTROLLER if found.is_controller[-1] else PILOT
        voice, enrolled = (role, int(found.speaker[-1])), self._model.speakers.is_controller
        if role == PILOT and not (voice in self._labels and np.sum(~enrolled) == 1):
            speaker = self.flight() or self._new_speaker(role)
        else:
            speaker = self._labels.get(voice) or self._new_speaker(role)
        self._labels.setdefault(voice, speaker)
        self._heard[-1] = self._heard[-1]._replace(role=role, speaker=speaker)
        return Turn(*segment[:3], role, speaker, round(float(found.confidence[-1]), 4))

    def recall(self, segment: Transmission, role: str, speaker: str) -> None:
        """Take in a turn that has its label."""
        embedding = self._speaker_model.embed([segment.cepstra])[0]
        self._heard.append(_Heard(segment, embedding, role, speaker))
        frames = np.cumsum([len(heard.segment.cepstra) for heard in self._heard[::-1]])
        del self._heard[: -min(int(np.searchsorted(frames, WINDOW_FRAMES)), WINDOW_TURNS)]
        self._unfitted += 1

    def learn(self) -> None:
        """Fit again if it is time to. Call it between turns, or the next one will wait for it."""
        if self._unfitted > NEW_SHARE * len(self._heard):
            self._fit()

    def _fit(self) -> None:
        segments = [heard.segment for heard in self._heard]
        glr = distance_matrix(segment_stats(segments, DISTANCES), DISTANCES.distance)
        model = fit_block(segments, glr, Knowledge(), SYSTEM, self._role_model, self._model)
        self._model, self._unfitted, self._labels = model, 0, {}
        # Each of the model's speakers inherits the label that it shares most turns with.
        given = sorted({(heard.role, heard.speaker) for heard in self._heard if heard.role})
        shared = np.zeros((len(model.speakers.is_controller), len(given)))
        fitted = self._heard[: len(model.segments)]  # of a loop, only the first pass
        for heard, voice in zip(fitted, model.speakers.of_segment, strict=True):
            if heard.role == (CONTROLLER if model.speakers.is_controller[voice] else PILOT):
                shared[voice, given.index((heard.role, heard.speaker))] += 1
        for voice, column in zip(*best_assignment(shared), strict=True):
            if shared[voice, column]:
                self._labels[given[column][0], int(voice)] = given[column][1]

    def flight(self) -> str:
        """The label of the latest turn's flight, if that was heard before."""
        recent = self._heard[-FLIGHT_TURNS:]
        is_controller = np.array([heard.role == CONTROLLER for heard in recent])
        pilots = [heard for heard in recent if heard.role != CONTROLLER]
        if len(pilots) < 2:
            return ""
        cues = exchange_cues([heard.segment for heard in recent], is_controller)
        odds = flight_odds(cues, [np.array([heard.embedding for heard in pilots])])[-1, :-1]
        names, label = np.unique([heard.speaker for heard in pilots[:-1]], return_inverse=True)
        means = np.bincount(label, odds) / np.bincount(label)
        return str(names[means.argmax()]) if means.max() > JOINING_ODDS else ""
