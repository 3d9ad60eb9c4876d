"""`spkseg.verify`: enrol speakers and score trials."""

import logging
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import compress, product
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.kaldi.trials import Pair, Trials, read_trials, write_scores
from spkseg.io.store.conf import PathLike, as_paths, call_settings
from spkseg.io.store.owned import owned_file, owned_files, require_replaceable
from spkseg.io.store.text import Line, speller, write_table
from spkseg.jobs.tasks import Jobs, Share, in_this_process
from spkseg.kernels.threads import one_blas_thread
from spkseg.keywords import VerifyOptions
from spkseg.options import (
    Setting,
    configure,
    options_of,
    refuse_unused,
    settings_from,
    values_of,
)
from spkseg.pipeline.verify.feature_store import refuse_all
from spkseg.pipeline.verify.model_files import load_model
from spkseg.pipeline.verify.samples import read_samples
from spkseg.pipeline.verify.scoring import (
    Splitter,
    VerifyConfig,
    allowing_for_mismatch,
    score_pairs,
)
from spkseg.pipeline.verify.sides import load_sides, prepared
from spkseg.verification.background import Background
from spkseg.verification.side import Side
from spkseg.verification.tnorm import LEAST_MODELS

log = logging.getLogger(__name__)

MIXED_CALLS = "mixed_calls"
MOST_PAIRS = 5_000_000
# These read vectors, words or phones that cover the whole call, so they cannot take a part of it.
WHOLE_CALL_SYSTEMS = ("xvector", "embedding", "wlm", "psmfcc")


class Inputs(NamedTuple):
    """Without `trials`, every speaker meets every test."""

    model: Path
    enroll: Sequence[Path]
    test: Sequence[Path]
    trials: Path | None


class TrialScores(NamedTuple):
    """In the order of the trials. `threshold` is None if the scores are not calibrated.

    `mixed_calls` counts, for a model enrolled from summed calls, those judged mixed-gender.
    `failed` has the cause for each unreadable or speechless utterance, whose trials are left out.
    """

    pairs: list[Pair]
    scores: np.ndarray
    systems: dict[str, np.ndarray]
    is_target: np.ndarray | None
    threshold: float | None
    mixed_calls: dict[str, int]
    failed: dict[str, str]


@one_blas_thread()
def verify(
    model: PathLike,
    enroll: PathLike | Iterable[PathLike],
    test: PathLike | Iterable[PathLike],
    trials: PathLike | None = None,
    out: PathLike | None = None,
    *,
    system_scores: PathLike | None = None,
    work: PathLike | None = None,
    config: PathLike | None = None,
    splitter: Splitter | None = None,
    **options: Unpack[VerifyOptions],
) -> TrialScores:
    """Score `trials` of the speakers of `enroll` against the utterances of `test`, or all pairs.

    Each of the two is a data directory, or audio files and folders.
    `options` are those of `spkseg verify`, with underscores, and win over the file `config`.
    `splitter(common, call)` replaces the clustering that divides a summed call.
    """
    settings = call_settings(config, options, "verify()")
    inputs = Inputs(Path(model), as_paths(enroll), as_paths(test), Path(trials) if trials else None)
    out, system_scores, work = (Path(p) if p else None for p in (out, system_scores, work))
    with in_this_process(work) as jobs:
        return verify_files(inputs, settings, jobs, out, system_scores, splitter)


def verify_files(
    inputs: Inputs,
    settings: Sequence[Setting],
    jobs: Jobs,
    out: Path | None = None,
    system_scores: Path | None = None,
    splitter: Splitter | None = None,
) -> TrialScores:
    config = configure(VerifyConfig(), settings)
    model = load_model(inputs.model, config.systems, config.embedding_model)
    parts, trials = _read(inputs)
    _refuse_unused(settings, config, model, bool(splitter))
    names = [*model.recognisers, *[MIXED_CALLS] * config.is_summed("enroll")]
    outputs = [system_scores / name for name in names] if system_scores else []
    if out and out.resolve() in map(Path.resolve, outputs):
        raise SpksegError(f"{out}: --system-scores writes this file; choose another --out")
    require_replaceable([*outputs, *filter(None, [out])], filter(None, [inputs.trials]))
    speakers, tests, failed = _load_sides(parts, trials, model, config, jobs)
    kept = np.array([speaker in speakers and test in tests for speaker, test in trials.pairs])
    if not kept.any():
        refuse_all("utterances cannot be used", [f"{name}: {failed[name]}" for name in failed])
    for name, cause in failed.items():
        log.error("utterance %s failed, so its trials are left out: %s", name, cause)
    pairs = list(compress(trials.pairs, kept))
    if jobs.cmd:
        columns, mixed_calls = _score_in_jobs(inputs, pairs, kept, config, jobs)
    else:
        columns, mixed_calls = score_pairs(model, speakers, tests, pairs, config, splitter)
    if model.fusion:
        columns[:, 0] = allowing_for_mismatch(
            model, speakers, tests, pairs, columns[:, 0], config, splitter
        )
    systems = dict(zip(model.recognisers, columns.T[1:], strict=True))
    if system_scores:
        with owned_files(system_scores) as staging:
            for name, column in systems.items():
                write_scores(staging / name, pairs, column)
            if MIXED_CALLS in names:
                write_table(staging / MIXED_CALLS, mixed_calls)
    if out:
        with owned_file(out) as staged:
            write_scores(staged, pairs, columns[:, 0])
    fused, is_target = columns[:, 0], None if trials.is_target is None else trials.is_target[kept]
    return TrialScores(pairs, fused, systems, is_target, model.threshold, mixed_calls, failed)


def _refuse_unused(
    settings: Sequence[Setting], config: VerifyConfig, model: Background, has_splitter: bool
) -> None:
    calls, is_summed = config.calls, config.summed != "none"
    if is_summed and (whole := [name for name in model.recognisers if name in WHOLE_CALL_SYSTEMS]):
        raise SpksegError(
            f"--summed: {whole[0]} cannot tell the sides of a call apart; leave it out of --systems"
        )
    if has_splitter and not is_summed:
        raise SpksegError("a splitter has no effect without summed")
    has_tnorm = any(len(model.cohorts[name].models) >= LEAST_MODELS for name in model.recognisers)
    by_gender = ["gender_threshold", "language_thresholds", "same_gender_share", "kept_share"]
    unused: list[tuple[bool, Container[str], str]] = [
        (not is_summed, options_of(calls), "without --summed"),
        (config.summed == "test", ["gender_segmentation", *by_gender], "with --summed test"),
        (not calls.gender_segmentation, by_gender, "with --gender-segmentation false"),
        (has_splitter, options_of(calls.clustering), "with a splitter"),
        (not has_tnorm and config.tnorm != "none", ["tnorm"], "as no system has T-norm models"),
    ]
    refuse_unused(settings, VerifyConfig(), unused)


def _read(inputs: Inputs) -> tuple[list[tuple[Path, DataDir]], Trials]:
    """The enrolment and the tests, each with its place, and the trials."""
    parts = [(paths[0], read_samples(paths)) for paths in (inputs.enroll, inputs.test)]
    if inputs.trials:
        return parts, read_trials(inputs.trials)
    speakers, tests = parts[0][1].spk2utt, parts[1][1].utterances
    if len(speakers) * len(tests) > MOST_PAIRS:
        raise SpksegError(f"all pairs would be over {MOST_PAIRS} trials; list some in --trials")
    pairs = list(product(speakers, sorted(tests)))
    return parts, Trials(pairs, [Line(parts[1][0], 0, "")] * len(pairs), None)


def _load_sides(
    parts: Sequence[tuple[Path, DataDir]],
    trials: Trials,
    model: Background,
    config: VerifyConfig,
    jobs: Jobs,
) -> tuple[dict[str, list[Side]], dict[str, Side], dict[str, str]]:
    """The prepared sides of each speaker, each test, and why any utterance cannot be used."""
    (enroll_place, enroll), (test_place, test) = parts
    model_id, test_id = speller(enroll.spk2utt), speller(test.utterances)
    missing: dict[str, str] = {}
    for (speaker, utterance), line in zip(trials.pairs, trials.lines, strict=True):
        if model_id(speaker) not in enroll.spk2utt:
            missing.setdefault(f"no speaker '{speaker}' in {enroll_place}", line.place)
        if test_id(utterance) not in test.utterances:
            missing.setdefault(f"no utterance '{utterance}' in {test_place}", line.place)
    refuse_all("unknown ids", [f"{place}: {fault}" for fault, place in missing.items()])
    models, tested = (sorted(set(names)) for names in zip(*trials.pairs, strict=True))
    enrolled = [name for speaker in models for name in enroll.spk2utt[model_id(speaker)]]
    found, failed = [], {}
    wanted = {"enroll": enrolled, "test": [*map(test_id, tested)]}
    for (part, names), (folder, data) in zip(wanted.items(), parts, strict=True):
        summed = config.is_summed(part)
        unread: dict[str, str] = {}
        sides = load_sides(folder, data, model.config, jobs, names, summed, not summed, unread)
        # Hangover would join the turns of a summed call.
        common = model.common.without_hangover() if summed else model.common
        found.append({name: side for name, side in prepared(common, sides).items() if side.frames})
        for name in sorted(set(names) - found[-1].keys()):
            failed[name] = unread.get(data.utterances[name].recording, f"no speech in {folder}")
    own = {name: enroll.spk2utt[model_id(name)] for name in models}
    speakers = {s: [found[0][u] for u in own[s]] for s in own if found[0].keys() >= set(own[s])}
    return speakers, {t: found[1][test_id(t)] for t in tested if test_id(t) in found[1]}, failed


def _divided_names(pairs: Sequence[Pair], config: VerifyConfig) -> list[str]:
    """Each trial's test or model: jobs divide whichever is the more work."""
    return [pair[not config.switch and config.summed != "enroll"] for pair in pairs]


def _score_in_jobs(
    inputs: Inputs, pairs: Sequence[Pair], kept: np.ndarray, config: VerifyConfig, jobs: Jobs
) -> tuple[np.ndarray, dict[str, int]]:
    places = [inputs.model, jobs.folder], inputs.enroll, inputs.test, filter(None, [inputs.trials])
    paths = [[str(path.absolute()) for path in own] for own in places]
    items, rows, columns = len(set(_divided_names(pairs, config))), [], []
    mixed_calls: dict[str, int] = {}
    task = {"paths": paths, "values": values_of(config), "left_out": np.flatnonzero(~kept).tolist()}
    with jobs.run("score_share", score_share, items, **task) as shares:
        for share in shares:
            with np.load(share / "scores.npz") as stored:
                rows.append(stored["rows"])
                columns.append(stored["columns"])
                mixed_calls |= zip(stored["models"].tolist(), stored["mixed"].tolist(), strict=True)
    return np.concatenate(columns)[np.argsort(np.concatenate(rows))], mixed_calls


def score_share(
    share: Share, paths: list[list[str]], values: Mapping[str, object], left_out: list[int]
) -> None:
    (folder, work), enroll, test, listed = map(as_paths, paths)
    config = configure(VerifyConfig(), settings_from(values, "the task"))
    model = load_model(folder, config.systems, config.embedding_model)
    parts, trials = _read(Inputs(folder, enroll, test, listed[0] if listed else None))
    rows = np.delete(np.arange(len(trials.pairs)), left_out)
    _, numbers = np.unique(np.take(_divided_names(trials.pairs, config), rows), return_inverse=True)
    rows = rows[np.isin(numbers, share.of(range(numbers.max() + 1)))]
    own = Trials([trials.pairs[k] for k in rows], [trials.lines[k] for k in rows], None)
    speakers, tests, _ = _load_sides(parts, own, model, config, Jobs(work))
    columns, mixed = score_pairs(model, speakers, tests, own.pairs, config)
    models, counts = np.array(list(mixed), str), np.array(list(mixed.values()), int)
    np.savez(share.out / "scores.npz", rows=rows, columns=columns, models=models, mixed=counts)
