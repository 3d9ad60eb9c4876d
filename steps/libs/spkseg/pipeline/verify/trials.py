"""`spkseg.verify`: enrol speakers and score trials."""

import logging
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.kaldi.datadir import read_data_dir
from spkseg.io.kaldi.trials import Pair, Trials, read_trials, write_scores
from spkseg.io.store.conf import PathLike, call_settings
from spkseg.io.store.owned import owned_file, owned_files, require_replaceable
from spkseg.io.store.text import speller, write_table
from spkseg.jobs.tasks import Jobs, Share, in_this_process
from spkseg.kernels.threads import one_blas_thread, parallel_map
from spkseg.keywords import VerifyOptions
from spkseg.options import (
    Setting,
    configure,
    group,
    option,
    options_of,
    refuse_unused,
    settings_from,
    values_of,
)
from spkseg.pipeline.verify.feature_store import refuse_all
from spkseg.pipeline.verify.model_files import load_model
from spkseg.pipeline.verify.sides import load_sides, prepared
from spkseg.verification.background import Background
from spkseg.verification.common import CommonModels
from spkseg.verification.side import Side
from spkseg.verification.summed import SummedConfig, find_target, split_call
from spkseg.verification.tnorm import LEAST_MODELS, RULES

log = logging.getLogger(__name__)

Splitter = Callable[[CommonModels, Side], list[Side]]

MIXED_CALLS = "mixed_calls"
# These read a vector, words or phones that cover the whole call, so they cannot take a part of it.
WHOLE_CALL_SYSTEMS = ("xvector", "wlm", "psmfcc")


@dataclass(frozen=True)
class VerifyConfig:
    systems: str = option("", "use only these of the model's recognisers", "NAME,...")
    tnorm: str = option(
        "gender", "T-norm models: of the speaker's gender, all, or all cut short", choices=RULES
    )
    switch: bool = option(False, "make models of the tests, and test the enrolment speech")
    summed: str = option(
        "none", "which audio holds both sides of a call", choices=("none", "enroll", "test", "both")
    )
    calls: SummedConfig = group(SummedConfig(), title="summed calls")

    def __post_init__(self) -> None:
        if self.switch and self.is_summed("test"):
            raise SpksegError("--switch would enrol on the two speakers of a summed test")

    def is_summed(self, part: str) -> bool:
        return self.summed in (part, "both")


class Inputs(NamedTuple):
    model: Path
    enroll: Path
    test: Path
    trials: Path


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
    enroll: PathLike,
    test: PathLike,
    trials: PathLike,
    out: PathLike | None = None,
    *,
    system_scores: PathLike | None = None,
    work: PathLike | None = None,
    config: PathLike | None = None,
    splitter: Splitter | None = None,
    **options: Unpack[VerifyOptions],
) -> TrialScores:
    """Score `trials` of the speakers of `enroll` against the utterances of `test`.

    `options` are those of `spkseg verify`, with underscores, and win over the file `config`.
    `splitter(common, call)` replaces the clustering that divides a summed call.
    """
    settings = call_settings(config, options, "verify()")
    inputs = Inputs(*map(Path, (model, enroll, test, trials)))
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
    model, trials = _load(inputs.model, config), read_trials(inputs.trials)
    _refuse_unused(settings, config, model, bool(splitter))
    names = [*model.recognisers, *[MIXED_CALLS] * config.is_summed("enroll")]
    outputs = [system_scores / name for name in names] if system_scores else []
    if out and out.resolve() in map(Path.resolve, outputs):
        raise SpksegError(f"{out}: --system-scores writes this file; choose another --out")
    require_replaceable([*outputs, *filter(None, [out])], [inputs.trials])
    speakers, tests, failed = _load_sides(inputs, trials, model, config, jobs)
    kept = np.array([speaker in speakers and test in tests for speaker, test in trials.pairs])
    if not kept.any():
        refuse_all("utterances cannot be used", [f"{name}: {failed[name]}" for name in failed])
    for name, cause in failed.items():
        log.error("utterance %s failed, so its trials are left out: %s", name, cause)
    pairs = list(compress(trials.pairs, kept))
    if jobs.cmd:
        columns, mixed_calls = _score_in_jobs(inputs, pairs, kept, config, jobs)
    else:
        columns, mixed_calls = _score(model, speakers, tests, pairs, config, splitter)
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


def _load(folder: Path, config: VerifyConfig) -> Background:
    model = load_model(folder)
    return model.only(config.systems) if config.systems else model


def _load_sides(
    inputs: Inputs, trials: Trials, model: Background, config: VerifyConfig, jobs: Jobs
) -> tuple[dict[str, list[Side]], dict[str, Side], dict[str, str]]:
    """The prepared sides of each speaker, each test, and why any utterance cannot be used."""
    enroll, test = read_data_dir(inputs.enroll), read_data_dir(inputs.test)
    model_id, test_id = speller(enroll.spk2utt), speller(test.utterances)
    missing: dict[str, str] = {}
    for (speaker, utterance), line in zip(trials.pairs, trials.lines, strict=True):
        if model_id(speaker) not in enroll.spk2utt:
            missing.setdefault(f"no speaker '{speaker}' in {inputs.enroll}", line.place)
        if test_id(utterance) not in test.utterances:
            missing.setdefault(f"no utterance '{utterance}' in {inputs.test}", line.place)
    refuse_all("unknown ids", [f"{place}: {fault}" for fault, place in missing.items()])
    models, tested = (sorted(set(names)) for names in zip(*trials.pairs, strict=True))
    enrolled = [name for speaker in models for name in enroll.spk2utt[model_id(speaker)]]
    found, failed = [], {}
    for part, data, names in ("enroll", enroll, enrolled), ("test", test, [*map(test_id, tested)]):
        folder = getattr(inputs, part)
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


def _score(
    model: Background,
    speakers: Mapping[str, Sequence[Side]],
    tests: Mapping[str, Side],
    pairs: Sequence[Pair],
    config: VerifyConfig,
    splitter: Splitter | None = None,
) -> tuple[np.ndarray, dict[str, int]]:
    """Trials by columns: the fused score, then each system's."""
    split = partial(splitter or partial(split_call, config=config.calls), model.common)
    mixed_calls = {}
    if config.is_summed("enroll"):
        recogniser = model.recognisers.get("mfcc") or next(iter(model.recognisers.values()))
        find = partial(find_target, recogniser, split=split, config=config.calls)
        found = dict(zip(speakers, parallel_map(find, speakers.values()), strict=True))
        speakers = {name: enrolment.sides for name, enrolment in found.items()}
        mixed_calls = {name: enrolment.mixed_calls for name, enrolment in found.items()}
    parts = parallel_map(split if config.is_summed("test") else lambda x: [x], tests.values())
    groups: list[Mapping[str, Sequence[Side]]] = [speakers, dict(zip(tests, parts, strict=True))]
    if config.switch:
        groups, pairs = groups[::-1], [(test, speaker) for speaker, test in pairs]
    columns, seconds, starts = _score_parts(model, groups[0], groups[1], pairs, config.tnorm)
    if config.is_summed("test"):
        return np.fmax.reduceat(columns, starts), mixed_calls
    weights = seconds[:, None] * np.isfinite(columns)
    sums, totals = (np.add.reduceat(x, starts) for x in (np.nan_to_num(columns) * weights, weights))
    return sums / np.where(totals, totals, np.nan), mixed_calls


def _score_parts(
    model: Background,
    speakers: Mapping[str, Sequence[Side]],
    tests: Mapping[str, Sequence[Side]],
    pairs: Sequence[Pair],
    rule: str,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scores and seconds for each part of each trial's test, and each trial's first row."""
    numbers, rows = {name: k for k, name in enumerate(speakers)}, {}
    sides: list[Side] = []
    for name, parts in tests.items():
        rows[name] = range(len(sides), len(sides) + len(parts))
        sides += parts
    indices = np.array([(numbers[speaker], row) for speaker, test in pairs for row in rows[test]])
    scores = model.system_scores(list(speakers.values()), sides, indices, rule)
    seconds = np.array([side.seconds for side in sides])[indices[:, 1]]
    starts = np.cumsum([0, *(len(rows[test]) for _, test in pairs[:-1])])
    return np.column_stack([model.fuse(scores), scores]), seconds, starts


def _divided_names(pairs: Sequence[Pair], config: VerifyConfig) -> list[str]:
    """Each trial's test or model: jobs divide whichever is the more work."""
    return [pair[not config.switch and config.summed != "enroll"] for pair in pairs]


def _score_in_jobs(
    inputs: Inputs, pairs: Sequence[Pair], kept: np.ndarray, config: VerifyConfig, jobs: Jobs
) -> tuple[np.ndarray, dict[str, int]]:
    paths = [str(path.absolute()) for path in (*inputs, jobs.folder)]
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
    share: Share, paths: list[str], values: Mapping[str, object], left_out: list[int]
) -> None:
    inputs, jobs = Inputs(*map(Path, paths[:-1])), Jobs(Path(paths[-1]))
    config = configure(VerifyConfig(), settings_from(values, "the task"))
    model, trials = _load(inputs.model, config), read_trials(inputs.trials)
    rows = np.delete(np.arange(len(trials.pairs)), left_out)
    _, numbers = np.unique(np.take(_divided_names(trials.pairs, config), rows), return_inverse=True)
    rows = rows[np.isin(numbers, share.of(range(numbers.max() + 1)))]
    own = Trials([trials.pairs[k] for k in rows], [trials.lines[k] for k in rows], None)
    speakers, tests, _ = _load_sides(inputs, own, model, config, jobs)
    columns, mixed = _score(model, speakers, tests, own.pairs, config)
    models, counts = np.array(list(mixed), str), np.array(list(mixed.values()), int)
    np.savez(share.out / "scores.npz", rows=rows, columns=columns, models=models, mixed=counts)
