"""Joining a run's new turns to those that it keeps, and to the user's corrections."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.store.archive import Labelled
from spkseg.metrics.assignment import best_assignment
from spkseg.pipeline.diarize import planning
from spkseg.pipeline.diarize.corrections import corrections_of, with_corrections
from spkseg.pipeline.diarize.in_memory import Diarization
from spkseg.turns import Turn, numbering


def merged(fresh: Diarization, data: DataDir, earlier: Mapping[str, Labelled]) -> Diarization:
    """`earlier` has the last results for the same audio.

    In a pool with kept or corrected turns, speakers take over the labels that they had there.
    """
    kept, found = data.tables.get(planning.TABLE, {}), defaultdict(list)
    for turn in fresh.turns:
        found[turn.recording].append(turn)
    failed = {name: cause for name, cause in fresh.failed.items() if name not in kept}
    for names in data.pools.values():
        fixed = {name: corrections_of(data, name) for name in names}
        if not any(fixed[name] or name in kept for name in names):
            continue
        before = {
            name: with_corrections(earlier[name].turns if name in earlier else [], fixed[name])
            for name in names
        }
        new_label = numbering(turn for own in before.values() for turn in own)
        labels = _inherited([(found[name], before[name]) for name in names])
        for name in names:
            if name in kept:
                found[name] = earlier[name].turns
            elif name not in failed:
                for turn in found[name]:
                    if turn.speaker not in labels:
                        labels[turn.speaker] = new_label(turn.role)
                renamed = [turn._replace(speaker=labels[turn.speaker]) for turn in found[name]]
                found[name] = [
                    turn._replace(speaker=turn.speaker or new_label(turn.role))
                    for turn in with_corrections(renamed, fixed[name])
                ]
    seconds = fresh.durations | {name: earlier[name].seconds for name in kept}
    turns = sorted(turn for own in found.values() for turn in own)
    return Diarization(turns, dict(sorted(seconds.items())), failed, fresh.distances)


def _inherited(recordings: Iterable[tuple[Sequence[Turn], Sequence[Turn]]]) -> dict[str, str]:
    """From each recording's new and old turns: the pairing of labels with most time in common."""
    shared: dict[tuple[str, str], float] = defaultdict(float)
    for new, old in recordings:
        starts, ends = np.array([turn[1:3] for turn in old]).reshape(-1, 2).T
        for turn in new:
            seconds = np.minimum(ends, turn.end) - np.maximum(starts, turn.start)
            for k in np.flatnonzero(seconds > 0).tolist():
                if old[k].role == turn.role and old[k].speaker:
                    shared[turn.speaker, old[k].speaker] += seconds[k]
    if not shared:
        return {}
    (ours, row), (theirs, column) = (
        np.unique(x, return_inverse=True) for x in zip(*shared, strict=True)
    )
    together = np.zeros((len(ours), len(theirs)))
    together[row, column] = list(shared.values())
    pairs = zip(*best_assignment(together), strict=True)
    return {str(ours[a]): str(theirs[b]) for a, b in pairs if together[a, b]}
