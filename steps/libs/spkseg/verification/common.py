"""What all recognisers share: speech detectors, gender models and the choice of channel."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add

import numpy as np

from spkseg.errors import SpksegError
from spkseg.features.telephone import NARROW, TELEPHONE
from spkseg.features.trajectories import add_deltas, normalise, rasta
from spkseg.kernels.threads import parallel_map
from spkseg.models.feature_map import FeatureMap
from spkseg.models.gmm import Gmm, map_adapt
from spkseg.options import group, option
from spkseg.segmentation.hmm_speech import (
    SpeechHmm,
    SpeechHmmConfig,
    energy_labels,
    train_speech_hmm,
    widen,
)
from spkseg.verification.domain import fit_domain
from spkseg.verification.side import FrontEnd, Side, grouped

log = logging.getLogger(__name__)

Arrays = Mapping[str, np.ndarray]
Features = Callable[[Side], np.ndarray]
# fit(name, frames of each side, most components) trains a background mixture by streaming EM.
Fit = Callable[[str, Iterable[np.ndarray], int], Gmm]

FRONT_ENDS: dict[str, FrontEnd] = {"mfcc": TELEPHONE, "narrow": NARROW}
RELEVANCE = 16.0  # the usual MAP relevance factor, from Reynolds, Quatieri and Dunn (2000)
# Neighbouring frames say much the same about channel and gender.
CHOICE_STRIDE = 3


@dataclass(frozen=True)
class CommonConfig:
    speech: SpeechHmmConfig = group(SpeechHmmConfig(), "speech_")
    hangover: float = option(0.2, "seconds kept on each side of speech", "SECONDS", low=0, high=5)
    narrow_mixtures: int = option(80, "Gaussians a state in the 200-2860 Hz detector", low=1)
    rasta: bool = option(True, "RASTA-filter the cepstra of the slides' systems")
    feature_mapping: bool = option(True, "map features between the channels of utt2channel")
    root_mixtures: int = option(256, "Gaussians in the gender and channel models", low=1, high=2048)


@dataclass(frozen=True, eq=False)
class CommonModels:
    config: CommonConfig
    arrays: Arrays

    def detector(self, stream: str = "mfcc") -> SpeechHmm:
        """The speech detector for the stream `mfcc`, or the slides' second one for `narrow`."""
        return self._detectors[stream]

    @cached_property
    def _detectors(self) -> dict[str, SpeechHmm]:
        return {
            stream: SpeechHmm(
                self.config.speech,
                Gmm.unpack(self.arrays[f"{stream}_pause"]),
                Gmm.unpack(self.arrays[f"{stream}_speech"]),
            )
            for stream in FRONT_ENDS
        }

    @cached_property
    def feature_map(self) -> FeatureMap | None:
        return FeatureMap.unpack(self.arrays["map"]) if "map" in self.arrays else None

    @cached_property
    def gender_models(self) -> list[Gmm]:
        """Female and male mixtures of `unmapped` frames; none if the background lacked one."""
        return [Gmm.unpack(packed) for packed in self.arrays.get("genders", ())]

    def prepare(self, side: Side, speech: np.ndarray | None = None) -> Side:
        """The side with its speech, found or given, and the channel model that suits it."""
        if speech is None:
            speech = widen(self.detector().detect(side.streams["mfcc"]), self.config.hangover)
        side = replace(side, speech=speech)
        if self.feature_map is None or not speech.any():
            return side
        frames = self.unmapped(side)[::CHOICE_STRIDE]
        return replace(side, mapping=self.feature_map.likeliest_channel(frames))

    def without_hangover(self) -> "CommonModels":
        return replace(self, config=replace(self.config, hangover=0.0))

    def mapped(self, sides: Sequence[Side]) -> list[Side]:
        """Sides whose speech is known, each with its channel model."""
        return list(parallel_map(lambda side: self.prepare(side, side.speech), sides))

    def dynamic(self, cepstra: np.ndarray) -> np.ndarray:
        """RASTA and deltas, for every frame."""
        return add_deltas(rasta(cepstra) if self.config.rasta else cepstra)

    def unmapped(self, side: Side) -> np.ndarray:
        return self.dynamic(side.streams["mfcc"][:, 1:])[side.speech]

    def features(self, side: Side) -> np.ndarray:
        """The slides' final MFCC features of the speech frames."""
        return finish(self.unmapped(side), self.feature_map, side.mapping)

    def femaleness(self, frames: np.ndarray) -> np.ndarray:
        """log p(x | female) - log p(x | male) for each of some `unmapped` frames."""
        female, male = self.gender_models
        return female.log_likelihoods(frames) - male.log_likelihoods(frames)

    def gender_of(self, sides: Sequence[Side]) -> str:
        """A speaker's gender as labelled, else as the models hear it, else empty."""
        if sides[0].gender or not self.gender_models:
            return sides[0].gender
        ratio = sum(self.femaleness(self.unmapped(side)[::CHOICE_STRIDE]).sum() for side in sides)
        return "f" if ratio > 0 else "m"


def finish(frames: np.ndarray, feature_map: FeatureMap | None, mapping: int) -> np.ndarray:
    """Feature mapping, where there is any, then mean and variance normalisation."""
    return normalise(feature_map.apply(frames, mapping) if feature_map else frames)


def adapt_to(
    root: Gmm, sides: Sequence[Side], features: Features, relevance: float, parts: str
) -> Gmm:
    """MAP adaptation to all the frames of some sides."""
    statistics = parallel_map(lambda side: root.statistics(features(side), "v" in parts), sides)
    return map_adapt(root, reduce(add, statistics), relevance, parts)


def channel_groups(sides: Sequence[Side]) -> list[list[Side]]:
    """The sides of each gender and channel, in the order that `Side.mapping` counts."""
    return list(grouped((side for side in sides if side.channel), "gender", "channel").values())


def train_feature_map(root: Gmm, sides: Sequence[Side], features: Features) -> FeatureMap:
    groups = channel_groups(sides)
    return FeatureMap(root, [adapt_to(root, group, features, RELEVANCE, "mv") for group in groups])


def train_detectors(
    sides: Sequence[Side], labels: Mapping[str, np.ndarray], config: CommonConfig
) -> CommonModels:
    """Train on the labelled sides or, if no side has frame labels, on labels from energy."""
    sides = [side for side in sides if side.name in labels] or sides
    total = sum(len(side.streams["mfcc"]) for side in sides)
    arrays: dict[str, np.ndarray] = {}
    for stream, mixtures in ("mfcc", config.speech.mixtures), ("narrow", config.narrow_mixtures):
        pairs = ((side.streams[stream], labels.get(side.name)) for side in sides)
        labelled = ((x, energy_labels(x) if given is None else given) for x, given in pairs)
        hmm = train_speech_hmm(labelled, total, replace(config.speech, mixtures=mixtures))
        if hmm is None:
            raise SpksegError("the speech detector needs both speech and pauses to train on")
        arrays |= {f"{stream}_pause": hmm.pause.pack(), f"{stream}_speech": hmm.speech.pack()}
    return CommonModels(config, arrays)


def train_common(detectors: CommonModels, sides: Sequence[Side], fit: Fit) -> CommonModels:
    """Add the domain of these prepared sides, and the models that their labels allow."""
    config, arrays, features = detectors.config, dict(detectors.arrays), detectors.unmapped
    arrays["domain"] = fit_domain(sides)
    genders = [[side for side in sides if side.gender == gender] for gender in "fm"]
    maps = config.feature_mapping and len({side.channel for side in sides} - {""}) > 1
    if config.feature_mapping and not maps:
        log.info("no feature mapping: it needs an utt2channel with two channels or more")
    if maps or all(genders):
        root = fit("root", parallel_map(features, sides), config.root_mixtures)
    if maps:
        arrays["map"] = train_feature_map(root, sides, features).pack()
    if all(genders):
        models = [adapt_to(root, group, features, RELEVANCE, "wmv") for group in genders]
        arrays["genders"] = np.stack([model.pack() for model in models])
    return CommonModels(config, arrays)
