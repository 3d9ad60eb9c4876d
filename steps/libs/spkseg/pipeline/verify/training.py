"""`spkseg.train_background`: from audio with speakers to a model folder."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.kaldi.diag_gmm import read_diag_gmm
from spkseg.io.labels.rttm import read_rttm
from spkseg.io.store.conf import PathLike, call_settings
from spkseg.io.store.owned import owned_directory
from spkseg.io.store.text import speller
from spkseg.jobs.tasks import Jobs, in_this_process
from spkseg.kernels.threads import one_blas_thread
from spkseg.keywords import BackgroundOptions
from spkseg.metrics.detection import measure
from spkseg.models.gmm import Gmm
from spkseg.options import Setting, configure, options_of, refuse_unused, settings_from
from spkseg.pipeline.pretrained import EmbeddingModel
from spkseg.pipeline.verify.feature_store import NAMED_FAULTS
from spkseg.pipeline.verify.model_files import save_model
from spkseg.pipeline.verify.samples import read_samples
from spkseg.pipeline.verify.sides import load_sides, prepared
from spkseg.pipeline.verify.streaming_em import fit_gmm
from spkseg.segmentation.hmm_speech import FRAME_SECONDS
from spkseg.verification.background import Background, BackgroundConfig
from spkseg.verification.common import CommonModels, train_common, train_detectors
from spkseg.verification.selection import balance, held_out_trials, speakers_to_hold_out
from spkseg.verification.side import Side, first_seconds
from spkseg.verification.systems import SYSTEMS, system_names
from spkseg.verification.tnorm import choose_cohort, train_cohort

log = logging.getLogger(__name__)

MFCC_DIMENSION = 38  # 19 cepstra and their deltas
# fit(system, ...) is the `Fit` of that system.
SystemFit = Callable[..., Gmm]


@one_blas_thread()
def train_background(
    data: PathLike,
    out: PathLike,
    *,
    cohort: PathLike | None = None,
    speech_labels: PathLike | None = None,
    ubm: PathLike | None = None,
    work: PathLike | None = None,
    config: PathLike | None = None,
    **options: Unpack[BackgroundOptions],
) -> Background:
    """Train the models that `verify` needs on `data`, and save them in `out`.

    `data` is a data directory, or has a folder of audio for each speaker.
    `options` are those of `spkseg train-background`, with underscores, and win over `config`.
    """
    settings = call_settings(config, options, "train_background()")
    paths = (Path(path) if path else None for path in (cohort, speech_labels, ubm))
    with in_this_process(Path(work) if work else None) as jobs:
        return train_files(Path(data), Path(out), settings, jobs, *paths)


def train_files(
    folder: Path,
    out: Path,
    settings: Sequence[Setting],
    jobs: Jobs,
    cohort_folder: Path | None = None,
    speech_labels: Path | None = None,
    kaldi_ubm: Path | None = None,
) -> Background:
    config = _with_embedding(configure(BackgroundConfig(), settings))
    _refuse_unused(settings, config, bool(cohort_folder), bool(kaldi_ubm))
    fit: SystemFit = partial(fit_gmm, jobs, config.iterations)
    if kaldi_ubm:
        fit = partial(_given_or_fitted, _read_ubm(kaldi_ubm, config), fit)
    folders = [folder, *filter(None, [cohort_folder])]
    directories = [_read_with_speakers(path) for path in folders]
    if jobs.folder.resolve().is_relative_to(out.resolve()):
        raise SpksegError(f"{jobs.folder}: the work folder must lie outside the model folder")
    with owned_directory(out, *folders) as staging:
        spans = _speech_spans(speech_labels, directories[0]) if speech_labels else {}
        everything, *others = (
            load_sides(path, data, config, jobs, summed=path is folder)
            for path, data in zip(folders, directories, strict=True)
        )
        labels = {name: _frame_labels(everything[name], spans[name]) for name in spans}
        detectors = train_detectors(list(everything.values()), labels, config.common)
        sides = _with_speech(detectors, everything, folder)
        cohort = _with_speech(detectors, others[0], folders[1]) if others else sides
        model = _train(config, detectors, sides, cohort, fit)
        if config.fusion and (held := speakers_to_hold_out(sides, config.held_out)):
            log.info("training again without %d speakers, to fit the fusion on them", len(held))
            kept = ([s for s in part if s.speaker not in held] for part in (sides, cohort))
            sides_kept, cohort_kept = kept
            trial = _train(config, detectors, sides_kept, cohort_kept, fit)
            tested = trial.common.mapped([side for side in sides if side.speaker in held])
            model = model.calibrated(_held_out_scores(trial, tested))
            _log_held_out(model)
        save_model(staging, model)
    return model


def _with_embedding(config: BackgroundConfig) -> BackgroundConfig:
    """An embedding model adds its system. It is stored under a name that holds from any folder."""
    if not (name := config.each.embedding.model):
        return config
    model = EmbeddingModel.find(name)
    _ = model.extractor
    values = {
        "embedding_model": model.path if Path(name).expanduser().exists() else name,
        "systems": ",".join(system_names(f"{config.systems},embedding")),
    }
    return configure(config, settings_from(values, "--embedding-model"))


def _refuse_unused(
    settings: Sequence[Setting], config: BackgroundConfig, has_cohort: bool, has_ubm: bool
) -> None:
    chosen, names = system_names(config.systems), options_of(config)
    uses_tnorm = any(SYSTEMS[name].cohort_limit != 0 for name in chosen)
    if has_cohort and not (uses_tnorm and config.cohort.models):
        raise SpksegError("--cohort has no effect, as none of the systems uses T-norm")

    def starting(*prefixes: str) -> list[str]:
        return [name for name in names if name.startswith(prefixes)]

    of_others = starting(*(f"{name}_" for name in SYSTEMS if name not in chosen))
    of_fusion = [*starting("held_out_"), *options_of(config.perceptron)]
    unused = [
        (True, of_others, f"with --systems {config.systems}"),
        (not config.fusion, of_fusion, "with --fusion false"),
        (not uses_tnorm, starting("tnorm_"), "as none of the systems uses T-norm"),
        (has_ubm, ["mfcc_mixtures"], "with --ubm"),
    ]
    refuse_unused(settings, BackgroundConfig(), unused)


def _train(
    config: BackgroundConfig,
    detectors: CommonModels,
    sides: Sequence[Side],
    cohort_sides: Sequence[Side],
    fit: SystemFit,
) -> Background:
    training = balance(sides, config.selection)
    common = train_common(detectors, training, partial(fit, "common"))
    training = common.mapped(training)
    sessions = [
        common.mapped(first_seconds(session, config.selection.session_seconds))
        for session in choose_cohort(cohort_sides, config.cohort)
    ]
    recognisers, cohorts = {}, {}
    for name in system_names(config.systems):
        system, own = SYSTEMS[name], getattr(config.each, name)
        recognisers[name] = system.train(own, common, training, partial(fit, name))
        cohorts[name] = train_cohort(recognisers[name], sessions, config.cohort)
    return Background(config, common, recognisers, cohorts, {})


def _held_out_scores(model: Background, sides: Sequence[Side]) -> dict[str, np.ndarray]:
    trials = held_out_trials(sides, model.config.held_out)
    speakers, scores = trials.speakers, model.system_scores(*trials)
    return {"scores": scores, "is_target": speakers[0] == speakers[1], "speakers": speakers}


def _log_held_out(model: Background) -> None:
    assert model.fusion
    scores, is_target = model.held_out["scores"], model.held_out["is_target"]
    log.info("held out: %d target and %d nontarget trials", is_target.sum(), (~is_target).sum())
    columns = [*zip(model.recognisers, scores.T, strict=True), ("fusion", model.fusion.held_out)]
    for name, column in columns:
        found = measure(np.nan_to_num(column), is_target, cost=model.config.perceptron.cost)
        log.info("held out: %s: EER %.1f%%, minimum DCF %.3f", name, 100 * found.eer, found.min_dcf)


def _read_ubm(path: Path, config: BackgroundConfig) -> Gmm:
    if "mfcc" not in system_names(config.systems):
        raise SpksegError(f"{path}: a given UBM is for the mfcc system; add that to --systems")
    ubm = Gmm(*read_diag_gmm(path))
    if ubm.dimension != MFCC_DIMENSION:
        raise SpksegError(
            f"{path}: models {ubm.dimension} dimensions, but the mfcc system has {MFCC_DIMENSION}"
        )
    return ubm


def _given_or_fitted(
    ubm: Gmm, fit: SystemFit, system: str, name: str, frames: Iterable[np.ndarray], most: int
) -> Gmm:
    return ubm if (system, name) == ("mfcc", "ubm") else fit(system, name, frames, most)


def _read_with_speakers(folder: Path) -> DataDir:
    data = read_samples([folder])
    if not data.utt2spk:
        raise SpksegError(f"{folder}: training needs an utt2spk")
    return data


def _with_speech(common: CommonModels, sides: Mapping[str, Side], folder: Path) -> list[Side]:
    found = prepared(common, sides).values()
    if silent := [side.name for side in found if not side.frames]:
        named = " ".join(silent[:NAMED_FAULTS])
        log.warning("%s: left out %d without speech, such as %s", folder, len(silent), named)
    if len(silent) == len(found):
        raise SpksegError(f"{folder}: no utterance has any speech")
    return [side for side in found if side.frames]


def _speech_spans(path: Path, data: DataDir) -> dict[str, np.ndarray]:
    """For utterances of the labelled recordings: rows of start and end, from their own start."""
    by_recording: dict[str, list[tuple[float, float]]] = {}
    spell = speller(data.recordings)
    for name, start, end, _ in read_rttm(path):
        if (recording := spell(name)) not in data.recordings:
            raise SpksegError(f"{path}: '{recording}' is not a recording of the data directory")
        by_recording.setdefault(recording, []).append((start, end))
    if not by_recording:
        raise SpksegError(f"{path}: no SPEAKER records")
    return {
        name: np.array(by_recording[recording]) - start
        for name, (recording, start, _) in data.utterances.items()
        if recording in by_recording
    }


def _frame_labels(side: Side, spans: np.ndarray) -> np.ndarray:
    labels = np.zeros(len(side.streams["mfcc"]), np.int8)
    for first, stop in np.rint(spans / FRAME_SECONDS).astype(int).clip(0):
        labels[first:stop] = 1
    return labels
