"""A model folder: `model.json` for the settings and the fusion, `arrays.npz` for all the rest."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.store.atomic import atomic_write
from spkseg.io.store.stamp import file_digest
from spkseg.io.store.text import read_text, write_lines
from spkseg.options import configure, options_of, settings_from, values_of
from spkseg.pipeline.pretrained import EmbeddingModel
from spkseg.verification.background import Background, BackgroundConfig
from spkseg.verification.common import CommonModels
from spkseg.verification.fusion import Fusion, Perceptron
from spkseg.verification.systems import SYSTEMS, system_names
from spkseg.verification.tnorm import Cohort

VERSIONS = {"background": 3, "fusion": 1}
MOVED_MODEL = "the one that the model was trained with, if it has moved"
DESCRIPTION, ARRAYS = "model.json", "arrays.npz"
# The settings that enrolment and scoring use, by their place in BackgroundConfig. The keys are the
# file's own and never change. Version 1 has them among its `options`.
DEFINITION = {
    "systems": "systems",
    "hangover": "common.hangover",
    "rasta": "common.rasta",
    "speech_use_level": "common.speech.use_level",
    "speech_switch_penalty": "common.speech.switch_penalty",
    "speech_margin": "common.speech.margin",
    "speech_shortest": "common.speech.shortest",
    **{
        f"{system}_{key}": f"each.{system}.{key}"
        for system in ("mfcc", "fmbwf0", "lpcc", "psmfcc")
        for key in ("adapt", "relevance", "top")
    },
    "nap_relevance": "each.nap.relevance",
    "nap_mean_kept": "each.nap.mean_kept",
    "wlm_matching": "each.wlm.matching",
    "splits": "perceptron.splits",
    "weight_decay": "perceptron.weight_decay",
    "c_miss": "perceptron.cost.c_miss",
    "c_fa": "perceptron.cost.c_fa",
    "p_target": "perceptron.cost.p_target",
}


def save_model(folder: Path, model: Background) -> None:
    parts = {"common": model.common.arrays, "held_out": model.held_out}
    for name, recogniser in model.recognisers.items():
        cohort = model.cohorts[name]
        parts[name] = recogniser.arrays
        parts[f"{name}.cohort"] = {str(k): array for k, array in enumerate(cohort.models)}
        parts[f"{name}.short"] = {str(k): array for k, array in enumerate(cohort.short)}
    arrays: dict[str, Any] = {f"{p}/{key}": parts[p][key] for p in parts for key in parts[p]}
    with atomic_write(folder / ARRAYS, "wb") as file:
        np.savez(file, **arrays)
    description = {
        "definition": {key: attrgetter(path)(model.config) for key, path in DEFINITION.items()},
        "trained_with": values_of(model.config),  # for people; it is never read
        "features": _feature_settings(model.config),
        "cohort_genders": {name: ",".join(c.genders) for name, c in model.cohorts.items()},
        "fusion": model.fusion and _describe_fusion(model.fusion, list(model.recognisers)),
        "arrays": file_digest(folder / ARRAYS),
    }
    if name := model.config.each.embedding.model:
        description["embedding_model"] = {
            "name": name,
            "checksum": EmbeddingModel.find(name).checksum,
        }
    _write_versioned(folder / DESCRIPTION, "background", description)


def load_model(folder: Path, systems: str = "", embedding_model: str = "") -> Background:
    """With only those `systems`, if any are named. `embedding_model` is where its own now is."""
    model, checksum = _read_model(folder, embedding_model)
    model = model.only(systems) if systems else model
    if "embedding" in model.recognisers:
        name = model.config.each.embedding.model
        try:
            found = EmbeddingModel.find(name)
        except SpksegError as error:
            raise SpksegError(f"{folder} needs its --embedding-model: {error}") from None
        if found.checksum != checksum:
            raise SpksegError(f"{name}: not the embedding model that {folder} was trained with")
        _ = found.extractor
    elif embedding_model:
        raise SpksegError(
            f"--embedding-model has no effect, as no system in use of {folder} takes it; "
            "give it to train-background too"
        )
    return model


def _read_model(folder: Path, embedding_model: str) -> tuple[Background, str]:
    """Also the checksum of its embedding model."""
    path = folder / DESCRIPTION
    if not path.is_file():
        raise SpksegError(f"{folder}: not a model folder: it has no {DESCRIPTION}")
    try:
        described = _read_versioned(path, "background")
        definition = described["options" if described["version"] == 1 else "definition"]
        pretrained = described.get("embedding_model", {"name": "", "checksum": ""})
        config = _config_from(definition, embedding_model or pretrained["name"], path)
        _require_same_features(path, described["features"], _feature_settings(config))
        if described["arrays"] != file_digest(folder / ARRAYS):
            raise SpksegError(f"{folder / ARRAYS}: damaged, or not the one that {path} describes")
        with np.load(folder / ARRAYS, allow_pickle=False) as stored:

            def part(name: str) -> dict[str, np.ndarray]:
                keys = (key for key in stored if key.startswith(f"{name}/"))
                return {key.partition("/")[2]: stored[key] for key in keys}

            common, recognisers, cohorts = CommonModels(config.common, part("common")), {}, {}
            for name in system_names(config.systems):
                recognisers[name] = SYSTEMS[name](getattr(config.each, name), common, part(name))
                models, short = (list(part(f"{name}.{k}").values()) for k in ("cohort", "short"))
                cohorts[name] = Cohort(models, short, described["cohort_genders"][name].split(","))
            fusion = described["fusion"] and _fusion_from(described["fusion"], list(recognisers))
            model = Background(config, common, recognisers, cohorts, part("held_out"), fusion)
            return model, pretrained["checksum"]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise SpksegError(f"{path}: damaged; train the background again") from None


def save_fusion(path: Path, fusion: Fusion, names: Sequence[str]) -> None:
    _write_versioned(path, "fusion", _describe_fusion(fusion, names))


def load_fusion(path: Path, names: Sequence[str]) -> Fusion:
    """For scores in the order of `names`."""
    described = _read_versioned(path, "fusion")
    try:
        if set(names) != set(described["weights"]):
            fused = ", ".join(described["weights"])
            raise SpksegError(f"{path}: fuses {fused}, but was given {', '.join(names)}")
        return _fusion_from(described, names)
    except (ValueError, KeyError, TypeError):
        raise SpksegError(f"{path}: damaged; train the fusion again") from None


def _config_from(
    definition: Mapping[str, object], embedding_model: str, path: Path
) -> BackgroundConfig:
    names = {".".join(spec.path): name for name, spec in options_of(BackgroundConfig()).items()}
    values = {names[place]: definition[key] for key, place in DEFINITION.items()}
    values["embedding_model"] = embedding_model
    return configure(BackgroundConfig(), settings_from(values, str(path)))


def _describe_fusion(fusion: Fusion, names: Sequence[str]) -> dict[str, Any]:
    weights, bias, neutral = fusion.perceptron
    return {
        "weights": dict(zip(names, weights.tolist(), strict=True)),
        "neutral": dict(zip(names, neutral.tolist(), strict=True)),
        "bias": bias,
        "threshold": fusion.threshold,
    }


def _fusion_from(described: Mapping[str, Any], names: Sequence[str]) -> Fusion:
    weights, neutral = (
        np.array([float(described[part][name]) for name in names])
        for part in ("weights", "neutral")
    )
    perceptron = Perceptron(weights, float(described["bias"]), neutral)
    return Fusion(perceptron, float(described["threshold"]), np.zeros(0))


def _write_versioned(path: Path, kind: str, content: Mapping[str, Any]) -> None:
    header = {"format": f"spkseg {kind}", "version": VERSIONS[kind]}
    write_lines(path, [json.dumps({**header, **content}, indent=1)])


def _read_versioned(path: Path, kind: str) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path))
        if content["format"] != f"spkseg {kind}":
            raise ValueError
        version = content["version"]
    except (ValueError, KeyError, TypeError):
        raise SpksegError(f"{path}: not a {kind} of spkseg, or a damaged one") from None
    if version not in range(1, VERSIONS[kind] + 1):
        raise SpksegError(f"{path}: format version {version} needs a newer spkseg")
    return content


def _feature_settings(config: BackgroundConfig) -> dict[str, Any]:
    def flat(name: str, value: Any) -> dict[str, Any]:
        if not isinstance(value, dict):
            return {name: value}
        return {k: v for key in value for k, v in flat(f"{name}.{key}", value[key]).items()}

    front_ends: dict[str, Any] = config.front_ends()
    return {k: v for name, end in front_ends.items() for k, v in flat(name, asdict(end)).items()}


def _require_same_features(path: Path, stored: Mapping[str, Any], ours: Mapping[str, Any]) -> None:
    for key in sorted(stored.keys() & ours.keys()):
        if stored[key] != ours[key]:
            raise SpksegError(
                f"{path}: trained on features with {key}={stored[key]}, but this spkseg "
                f"computes them with {ours[key]}; train the background again"
            )
