"""The PS-MFCC system: one GMM-UBM for each of fifteen phonemes."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from spkseg.errors import SpksegError
from spkseg.kernels.threads import parallel_map
from spkseg.models.gmm import Gmm, map_adapt
from spkseg.models.gmm_scoring import offsets_from, score_models
from spkseg.models.gmm_training import FRAMES_PER_COMPONENT
from spkseg.segmentation.hmm_speech import FRAME_SECONDS
from spkseg.verification.common import CommonModels, Fit
from spkseg.verification.gmm_ubm import GmmUbmConfig
from spkseg.verification.recogniser import Recogniser, Scorer
from spkseg.verification.side import Side

log = logging.getLogger(__name__)

PHONEMES = ("AE", "AH", "AX", "AY", "DH", "EH", "EY", "IH", "IY", "L", "M", "N", "OW", "S", "Y")
PAUSE, OTHER = "SIL", "other"
_PAUSES = {PAUSE, "SP", "SPN", "NSN", "LAU", "PAU", "EPI", "BR", "OOV"}
_LABEL = re.compile(r"([A-Z]+)([012]?)(?:_[BEIS])?")


@cache
def phoneme_of(label: str) -> str:
    """One of PHONEMES, PAUSE or OTHER, for an ARPAbet label with any stress or word position."""
    found = _LABEL.fullmatch(label.upper())
    if found is None or found[1] in _PAUSES:
        return PAUSE
    if found.group(1, 2) == ("AH", "0"):  # CMUdict's spelling of AX
        return "AX"
    return found[1] if found[1] in PHONEMES else OTHER


def frame_labels(side: Side, has_ax: bool) -> np.ndarray:
    """The phoneme of each frame, up to where the side's speech has been cut off."""
    if not side.phones:
        raise SpksegError(
            f"{side.name}: the psmfcc system needs a phones.ctm in the data directory; "
            "steps/label_speech.py makes one"
        )
    labels = np.full(len(side.speech), PAUSE, f"U{len(OTHER)}")
    for _, start, end, label in side.phones:
        labels[round(start / FRAME_SECONDS) : round(end / FRAME_SECONDS)] = phoneme_of(label)
    labels[np.flatnonzero(side.speech).max(initial=-1) + 1 :] = PAUSE
    return labels if has_ax else np.where(labels == "AX", "AH", labels)


def labelled_frames(
    common: CommonModels, side: Side, has_ax: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The final MFCC features of what the recogniser took for speech, and their phonemes."""
    labels = frame_labels(side, has_ax)
    return common.features(replace(side, speech=labels != PAUSE)), labels[labels != PAUSE]


class PhonemeSystem(Recogniser[GmmUbmConfig]):
    """A speaker's model is the models of all phonemes, one below the other."""

    @classmethod
    def train(
        cls, config: GmmUbmConfig, common: CommonModels, sides: Sequence[Side], fit: Fit
    ) -> Self:
        pieces: dict[str, list[np.ndarray]] = {name: [] for name in PHONEMES}
        for frames, labels in parallel_map(lambda side: labelled_frames(common, side, True), sides):
            for name in PHONEMES:
                pieces[name].append(frames[labels == name])
        if not any(map(len, pieces["AX"])):
            log.info("the phone labels have no AX or stress marks, so AX is part of AH")
            del pieces["AX"]
        arrays = {}
        for name, parts in pieces.items():
            if sum(map(len, parts)) >= FRAMES_PER_COMPONENT:
                arrays[name] = fit(name, parts, config.mixtures).pack()
            else:
                log.info("too few frames are labelled %s: that phoneme is left out", name)
        if not arrays:
            raise SpksegError(f"phones.ctm has too little of the phonemes {' '.join(PHONEMES)}")
        return cls(config, common, arrays)

    @cached_property
    def ubms(self) -> dict[str, Gmm]:
        return {name: Gmm.unpack(self.arrays[name]) for name in PHONEMES if name in self.arrays}

    def by_phoneme(self, side: Side) -> list[np.ndarray]:
        """The frames for each of `ubms`."""
        frames, labels = labelled_frames(self.common, side, "AX" in self.ubms)
        if not len(frames):  # the HMM detector takes over; each frame goes to its likeliest model
            frames = self.common.features(side)
            likeliest = np.argmax([ubm.log_likelihoods(frames) for ubm in self.ubms.values()], 0)
            labels = np.array(list(self.ubms))[likeliest]
        return [frames[labels == name] for name in self.ubms]

    def enrol(self, sides: Sequence[Side]) -> np.ndarray:
        config, offsets = self.config, []
        for ubm, *parts in zip(self.ubms.values(), *map(self.by_phoneme, sides), strict=True):
            statistics = ubm.statistics(np.concatenate(parts), "v" in config.adapt)
            model = map_adapt(ubm, statistics, config.relevance, config.adapt)
            offsets.append(offsets_from(ubm, model))
        return np.concatenate(offsets)

    def scorer(self, models: Sequence[np.ndarray]) -> Scorer:
        stops = np.cumsum([len(ubm) for ubm in self.ubms.values()])
        systems = [
            (ubm, np.stack([model[stop - len(ubm) : stop] for model in models]))
            for ubm, stop in zip(self.ubms.values(), stops, strict=True)
        ]

        def score(tests: Sequence[Side], which: np.ndarray) -> np.ndarray:
            """The mean over the phonemes' systems, each weighted by its number of frames."""
            totals, counts = np.zeros((len(tests), len(which))), np.zeros((len(tests), 1))
            for (ubm, offsets), *parts in zip(systems, *map(self.by_phoneme, tests), strict=True):
                lengths = np.array([[len(part)] for part in parts])
                means = score_models(ubm, offsets, parts, self.config.top, which)
                totals += np.where(lengths, means, 0) * lengths
                counts += lengths
            return totals / np.where(counts, counts, np.nan)

        return score
