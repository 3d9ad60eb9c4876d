"""The recognisers, by name. A new one needs a field in SystemsConfig and an entry in SYSTEMS."""

from dataclasses import dataclass
from typing import Any

from spkseg.errors import SpksegError
from spkseg.options import group
from spkseg.verification.gmm_ubm import GmmUbmConfig, MfccSystem
from spkseg.verification.lp_systems import Fmbwf0System, LpccSystem
from spkseg.verification.nap import NapConfig, NapSystem
from spkseg.verification.phonemes import PhonemeSystem
from spkseg.verification.recogniser import Recogniser
from spkseg.verification.vectors import (
    EmbeddingConfig,
    EmbeddingSystem,
    XvectorConfig,
    XvectorSystem,
)
from spkseg.verification.word_lm import WordConfig, WordSystem


@dataclass(frozen=True)
class SystemsConfig:
    mfcc: GmmUbmConfig = group(GmmUbmConfig(mixtures=1024), "mfcc_")
    fmbwf0: GmmUbmConfig = group(GmmUbmConfig(mixtures=128, adapt="wmv"), "fmbwf0_")
    lpcc: GmmUbmConfig = group(GmmUbmConfig(), "lpcc_")
    psmfcc: GmmUbmConfig = group(GmmUbmConfig(mixtures=64), "psmfcc_")
    wlm: WordConfig = group(WordConfig(), "wlm_")
    nap: NapConfig = group(NapConfig(), "nap_")
    xvector: XvectorConfig = group(XvectorConfig(), "xvector_")
    embedding: EmbeddingConfig = group(EmbeddingConfig(), "embedding_")


SYSTEMS: dict[str, type[Recogniser[Any]]] = {
    "mfcc": MfccSystem,
    "fmbwf0": Fmbwf0System,
    "lpcc": LpccSystem,
    "psmfcc": PhonemeSystem,
    "wlm": WordSystem,
    "nap": NapSystem,
    "xvector": XvectorSystem,
    "embedding": EmbeddingSystem,
}


def system_names(text: str) -> list[str]:
    """The names in a list such as `mfcc,lpcc`."""
    names = list(dict.fromkeys(text.lower().replace(",", " ").split()))
    if not names or not set(names) <= SYSTEMS.keys():
        raise SpksegError(f"systems must be some of {','.join(SYSTEMS)}, not '{text}'")
    return names
