"""Choosing diarization options on labelled recordings, with an estimate for unseen ones."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from pathlib import Path

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.kaldi.datadir import TO_THE_END
from spkseg.io.kaldi.labelled_dir import read_labelled_dir
from spkseg.io.kaldi.rules import duration_of
from spkseg.options import Setting, canonical, options_of
from spkseg.pipeline.diarize.in_memory import check_before_start, diarize_data, evaluate
from spkseg.pipeline.diarize.inputs import gather_input
from spkseg.pipeline.diarize.settings import DEFAULT, build_config
from spkseg.pipeline.runs.score import Reference, Scores
from spkseg.turns import UNSCORED, Span

log = logging.getLogger(__name__)

MAX_CANDIDATES = 500
# These say what is read and how it is scored, so they must be the same for all candidates.
FIXED = {*options_of(DEFAULT.input), *options_of(DEFAULT.scoring)}


@dataclass(frozen=True)
class Tuning:
    """`errors` is candidates by pools, `totals` by pool. The first candidate changes nothing."""

    candidates: list[list[Setting]]
    errors: np.ndarray
    totals: np.ndarray
    failed: Mapping[str, str]

    @property
    def rates(self) -> np.ndarray:
        return self.errors.sum(axis=1) / self.totals.sum()

    @property
    def best(self) -> int:
        """Of equals, the earliest."""
        return int(self.rates.argmin())

    @property
    def held_out_rate(self) -> float:
        """Each pool under the candidate that is best on all the others."""
        pools = range(len(self.totals))
        chosen = [np.delete(self.errors, pool, axis=1).sum(axis=1).argmin() for pool in pools]
        return float(self.errors[chosen, pools].sum() / self.totals.sum())


def grid_of(searches: Sequence[str]) -> list[list[Setting]]:
    """No change, and then every combination of the `name=value,value,...` entries."""
    axes: dict[str, list[Setting]] = {}
    for search in searches:
        name, _, listed = (part.strip() for part in search.partition("="))
        values = dict.fromkeys(filter(None, map(str.strip, listed.split(","))))
        if not values:
            raise SpksegError(f"--search {search}: expected NAME=VALUE,VALUE,...")
        if canonical(name) in axes:
            raise SpksegError(f"--search names {name} twice")
        if canonical(name) in FIXED:
            raise SpksegError(f"--search {name}: this describes the input or the scoring; set it")
        axes[canonical(name)] = [Setting(name, value, "--search") for value in values]
    if (count := prod(map(len, axes.values()))) > MAX_CANDIDATES:
        raise SpksegError(f"{count} combinations are more than the limit of {MAX_CANDIDATES}")
    return [[], *map(list, product(*axes.values()))]


def describe(candidate: Sequence[Setting]) -> str:
    return " ".join(f"{canonical(name)}={value}" for name, value, _ in candidate) or "(no change)"


def tune(
    data_dir: Path,
    base: Sequence[Setting],
    candidates: list[list[Setting]],
    metric: str,
    use_segments: bool,
    reference: Path | None = None,
) -> Tuning:
    """Run each candidate on top of `base`. The metric is `roles` or `der`."""
    configs = [build_config([*base, *candidate]) for candidate in candidates]
    data = gather_input((), data_dir, None, configs[0].input, None)
    if use_segments and data.segments is None:
        raise SpksegError(f"{data_dir}: --use-segments needs a segments file")
    if not use_segments and not configs[0].input.given_feats:
        data = replace(data, segments=None)
    for config in configs:
        check_before_start(data, config, None, None)
    truth = check_before_start(data, configs[0], reference, None) or _labels_of(data_dir)
    labelled = {span.recording for span in truth.spans}
    pools = [names for names in data.pools.values() if labelled.intersection(names)]
    _require_two(data_dir, len(pools))
    data = data.subset(u for pool in pools for name in pool for u in data.by_recording[name])

    counts = {}
    failed: dict[str, str] = {}
    for number, (candidate, config) in enumerate(zip(candidates, configs, strict=True), 1):
        if config in counts:
            continue
        result = diarize_data(data, config)
        failed |= result.failed
        scores = evaluate(result, truth, config)
        if metric == "roles" and not scores.verdicts:
            raise SpksegError("there are no controller and pilot roles to score; use --metric der")
        counts[config] = _counts(scores, metric)
        log.info("ran %d of %d: %s", number, len(configs), describe(candidate))

    def by_pool(found: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        scored = found.keys() - failed.keys()
        return [sum((found[n] for n in names if n in scored), np.zeros(2)) for names in pools]

    errors, totals = np.moveaxis(np.array([by_pool(counts[config]) for config in configs]), 2, 0)
    is_scored = totals[0] > 0
    _require_two(data_dir, is_scored.sum())
    return Tuning(candidates, errors[:, is_scored], totals[0, is_scored], failed)


def _require_two(data_dir: Path, pools: int) -> None:
    if pools < 2:
        raise SpksegError(
            f"{data_dir}: a held-out figure needs two labelled recordings, in different pools"
        )


def _labels_of(data_dir: Path) -> Reference:
    data = read_labelled_dir(data_dir)
    spans = []
    for name, (recording, start, end) in data.utterances.items():
        role = data.tables["utt2role"][name]
        label = role if role in UNSCORED else f"{role}_{data.utt2spk[name]}"
        end = duration_of(data, recording) if end == TO_THE_END else end
        spans.append(Span(recording, start, end, label))
    unscored = [span for span in spans if span.label in UNSCORED]
    return Reference(data_dir, sorted(spans), None, unscored, [])


def _counts(scores: Scores, metric: str) -> dict[str, np.ndarray]:
    """Errors and total by recording, in transmissions or in seconds."""
    if metric == "der":
        return {name: np.array([sum(t[1:]), t.scored]) for name, t in scores.times.items()}
    counts = {name: np.zeros(2) for name in scores.times}
    for verdict in scores.verdicts:
        counts[verdict.span.recording] += (not verdict.correct, 1)
    return counts
