"""From the transmissions of one pool to its turns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from math import inf
from typing import TypeVar

import numpy as np

from spkseg.diarization.block import cepstra_of, overlaps, places_among
from spkseg.diarization.config import Knowledge
from spkseg.diarization.dialog import label_dialog, widened
from spkseg.diarization.distances import distance_matrix, segment_stats, updated_distances
from spkseg.diarization.duration_llr import llr_distances
from spkseg.diarization.flights import exchange_cues, flight_odds, group_flights
from spkseg.diarization.linking import link_speakers
from spkseg.diarization.model import BlockModel, label_segments
from spkseg.diarization.paper import label_paper
from spkseg.diarization.resegment import join_repeats, resegment
from spkseg.diarization.spills import find_spills, join_spills, label_parts
from spkseg.diarization.system import fit_block
from spkseg.diarization.transmissions import Labelling, Transmission
from spkseg.errors import SpksegError
from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.store.text import speller
from spkseg.models.vectors import unit
from spkseg.pipeline.diarize.corrections import with_told_roles
from spkseg.pipeline.diarize.pooling import UNSORTED, part_pilots
from spkseg.pipeline.diarize.settings import ClusterConfig, DiarizeConfig
from spkseg.turns import CONTROLLER, PILOT, SPEAKER, Turn, TurnDistances

T = TypeVar("T")

# A time read off a player is good to about a second.
POINTING_TOLERANCE = 1.0
# With new boundaries for under this share of the turns, fitting again would give the same model.
FEW_MOVED = 0.15


def split_blocks(items: Sequence[T], config: DiarizeConfig) -> list[Sequence[T]]:
    """Consecutive, even blocks of at most `block_size`, which bounds time and memory."""
    count = -(-len(items) // config.block_size)
    return [items[k * len(items) // count : (k + 1) * len(items) // count] for k in range(count)]


def block_distances(block: Sequence[Transmission], config: DiarizeConfig) -> np.ndarray:
    return distance_matrix(segment_stats(block, config.distances), config.distances.distance)


def controller_times(data: DataDir, config: ClusterConfig) -> list[tuple[str, float]]:
    """The recording and time of each entry of `controller_at`."""
    times = []
    for entry in filter(None, map(str.strip, config.controller_at.split(","))):
        recording, _, seconds = entry.rpartition(":")
        only = min(data.recordings) if len(data.recordings) == 1 else ""
        recording = speller(data.recordings)(recording) or only
        if recording not in data.recordings or not seconds.replace(".", "", 1).isdecimal():
            raise SpksegError(
                f"controller-at '{entry}': expected SECONDS for a single recording, or "
                f"RECORDING:SECONDS with an id such as '{min(data.recordings)}'"
            )
        times.append((recording, float(seconds)))
    return times


def label_pool(
    recordings: Sequence[str],
    blocks: Iterable[tuple[Sequence[Transmission], np.ndarray]],
    count: int,
    data: DataDir,
    config: DiarizeConfig,
) -> list[TurnDistances]:
    """The turns of each of `count` blocks, from its transmissions and their distances.

    `data` is the run's input: segments that it gives keep their boundaries.
    """
    fewest, most = _speaker_range(recordings, data.tables.get("reco2num_spk", {}), config.cluster)
    pointed = [at for at in controller_times(data, config.cluster) if at[0] in recordings]
    unmatched, labellings, system = set(pointed), [], config.cluster.system
    each_block = -(-fewest // max(count, 1)), most
    names = [data.recorder_name(name) for name in recordings] if len(recordings) > 1 else [None]
    is_timed = all(names) and len({name.frequency for name in names if name}) == 1
    clocks = {r: name.start for r, name in zip(recordings, names, strict=False) if name}
    for block, distances in blocks:
        block = [t._replace(clock=clocks[t.recording]) for t in block] if is_timed else block
        matches = {at: index for at in pointed if (index := _pointed_at(block, *at)) is not None}
        unmatched -= set(matches)
        if config.method == "paper":
            labelling = label_paper(block, _rescaled(block, distances, config), *each_block)
        elif config.method == "dialog":
            labelling = _dialog(block, Knowledge(*each_block), data.segments is None, config)
        else:
            known = Knowledge(*each_block, sorted(matches.values()))
            block = with_told_roles(block, data)
            model = fit_block(block, distances, known, system, config.role_model)
            labelling = label_segments(model, block)
            if data.segments is None:
                labelling = _refined(labelling, model, distances, known, data, config)
            labelling = _with_flights(labelling, block, known, config)
            if data.segments is None:
                labelling = join_repeats(labelling)
        labellings.append(labelling)
    if unmatched:
        recording, seconds = min(unmatched)
        raise SpksegError(f"controller-at: nobody speaks at {seconds:g} s of {recording}")
    name = _namer(config)
    linked = link_speakers(labellings, fewest, most, system)
    labelled = [
        _turns_of(labelling, speakers, name, config)
        for labelling, speakers in zip(labellings, linked, strict=True)
    ]
    turns = [turn for block in labelled for turn in block.turns]
    if turns and data.tables.get("reco2pool", {}).get(recordings[0], "").startswith(UNSORTED):
        parted = iter(part_pilots(turns))
        labelled = [b._replace(turns=list(islice(parted, len(b.turns)))) for b in labelled]
    if recordings and fewest > max(len({turn.speaker for turn in turns}), 1):
        raise SpksegError(
            f"{recordings[0]}: {fewest} speakers were asked for, "
            f"but only {len(turns)} transmissions were found"
        )
    return labelled


def _refined(
    labelling: Labelling,
    model: BlockModel,
    distances: np.ndarray,
    known: Knowledge,
    data: DataDir,
    config: DiarizeConfig,
) -> Labelling:
    """Redraw the boundaries within bursts and, if that moved any, label once more."""
    turns = pieces = labelling.transmissions
    pointed = [turns[index] for index in known.controllers]

    def relabelled(segments: Sequence[Transmission]) -> Labelling:
        at = [_pointed_at(segments, t.recording, (t.start + t.end) / 2) or 0 for t in pointed]
        calls, call = join_spills(with_told_roles(segments, data))
        glr = updated_distances(turns, distances, calls, config.distances)
        given = known._replace(controllers=call[at].tolist())
        if len(calls) < len(segments) and known.most != 1:  # a spill is found by a change of voice
            given = given._replace(fewest=max(known.fewest, 2))
        fitted = fit_block(calls, glr, given, config.cluster.system, config.role_model, model)
        return label_parts(label_segments(fitted, calls), segments, call)

    if has_spills := find_spills(turns).any():
        labelling = relabelled(turns)
    if config.cluster.boundaries.resegment and len(turns) > 1:
        shift, shortest = config.mfcc.frame_shift / 1000, config.segment.change.shortest_turn
        pieces, _ = resegment(labelling, shift, shortest, config.cluster.boundaries)
    moved = np.mean(places_among(turns, pieces) < 0)
    if 0 < moved < FEW_MOVED and known == Knowledge(controllers=[]) and not has_spills:
        labelling = label_segments(model, pieces)
    elif moved and known.fewest <= len(pieces):
        labelling = relabelled(pieces)
    return join_repeats(labelling)


def _embeddings(
    turns: Sequence[Transmission], block: Sequence[Transmission], config: DiarizeConfig
) -> list[np.ndarray]:
    """Our own, and the pretrained ones if the block's segments have any."""
    assert config.speaker_model
    own = config.speaker_model.embed(cepstra_of(turns))
    if block[0].embedding is None:
        return [own]
    return [own, overlaps(block, turns) @ unit(np.array([segment.embedding for segment in block]))]


def _with_flights(
    labelling: Labelling, block: Sequence[Transmission], known: Knowledge, config: DiarizeConfig
) -> Labelling:
    """Group the pilots' turns anew, unless one talker says them all."""
    is_pilot = ~labelling.is_controller
    if not config.speaker_model or len(set(labelling.speaker[is_pilot].tolist())) < 2:
        return labelling
    calls, call = join_spills(labelling.transmissions)
    is_controller = np.bincount(call, is_pilot) == 0
    pilots = [calls[k] for k in np.flatnonzero(~is_controller)]
    odds = flight_odds(exchange_cues(calls, is_controller), _embeddings(pilots, block, config))
    rows = np.cumsum(~is_controller)[call[is_pilot]] - 1
    threshold = config.cluster.system.speaker_threshold
    return group_flights(labelling, odds[np.ix_(rows, rows)], known, threshold)


def _dialog(
    block: Sequence[Transmission], known: Knowledge, may_move: bool, config: DiarizeConfig
) -> Labelling:
    options = config.cluster
    redraw = None
    if may_move and options.boundaries.resegment:
        # With their speakers known, turns can be told that are too short to embed.
        shift, shortest = config.mfcc.frame_shift / 1000, config.segment.change.shortest_turn / 2
        redraw = partial(resegment, frame_shift=shift, shortest=shortest, config=options.boundaries)
    found = label_dialog(block, _embeddings(block, block, config), known, options.dialog, redraw)
    return widened(join_repeats(found, options.dialog.turn_pause)) if may_move else found


def _speaker_range(
    recordings: Sequence[str], reco2num_spk: Mapping[str, str], config: ClusterConfig
) -> tuple[int, int | None]:
    """An option outranks `reco2num_spk`, which only bounds a pool of several recordings."""
    if config.num_speakers:
        return config.num_speakers, config.num_speakers
    counts = [int(reco2num_spk[name]) for name in recordings if name in reco2num_spk]
    ceiling = config.max_speakers or inf
    fewest = int(min(max([config.min_speakers, *counts]), ceiling))
    most = min(max(sum(counts), fewest), ceiling) if len(counts) == len(recordings) else ceiling
    return fewest, None if most == inf else int(most)


def _pointed_at(block: Sequence[Transmission], recording: str, seconds: float) -> int | None:
    away = [
        max(t.start - seconds, seconds - t.end) if t.recording == recording else inf for t in block
    ]
    return int(np.argmin(away)) if min(away) <= POINTING_TOLERANCE else None


def _rescaled(
    block: Sequence[Transmission], distances: np.ndarray, config: DiarizeConfig
) -> np.ndarray:
    if config.llr_curves is None:
        return distances
    seconds = np.array([t.end - t.start for t in block])
    return llr_distances(distances, seconds, config.llr_curves).astype(np.float32)


def _namer(config: DiarizeConfig) -> Callable[[int, bool], tuple[str, str]]:
    """Role and name of a speaker; numbers count up within a role, in order of first turn."""
    has_roles = config.method == "paper" or config.cluster.system.roles
    numbers: dict[str, dict[int, int]] = {CONTROLLER: {}, PILOT: {}, SPEAKER: {}}

    def name(speaker: int, is_controller: bool) -> tuple[str, str]:
        role = (CONTROLLER if is_controller else PILOT) if has_roles else SPEAKER
        return role, f"{role}{numbers[role].setdefault(speaker, len(numbers[role]) + 1)}"

    return name


def _turns_of(
    labelling: Labelling,
    speakers: np.ndarray,
    name: Callable[[int, bool], tuple[str, str]],
    config: DiarizeConfig,
) -> TurnDistances:
    rows = zip(
        labelling.transmissions,
        speakers,
        labelling.is_controller,
        labelling.confidence,
        strict=True,
    )
    turns = [
        Turn(t.recording, t.start, t.end, *name(speaker, is_controller), round(float(sure), 4))
        for t, speaker, is_controller, sure in rows
    ]
    return TurnDistances(turns, labelling.distances, *distance_names(config))


def distance_names(config: DiarizeConfig) -> tuple[str, str]:
    """What a method's distances between turns are called, and the linkage that suits them."""
    if config.method == "dialog":
        return "cosine distance", "average"
    if config.method != "paper":
        return "negative log likelihood ratio", "average"
    kind = config.distances.distance
    measure = "d_COV + d_MEAN" if kind == "full" else f"d_{kind.upper()}"
    return f"likelihood ratio of {measure}" if config.cluster.llr_curves else measure, "complete"
