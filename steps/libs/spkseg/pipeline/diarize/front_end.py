"""From a recording to its segments and their cepstra."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from spkseg.diarization.block import WIDE_MFCC
from spkseg.diarization.transmissions import Transmission
from spkseg.features.embeddings import RATE as EMBEDDING_RATE
from spkseg.features.mfcc import compute_mfcc
from spkseg.features.torch_backend import compute_mfcc_torchaudio
from spkseg.features.vad import loudest_frames
from spkseg.io.audio.reading import cut_spans, stream_audio
from spkseg.io.audio.source import AudioError, AudioSource
from spkseg.io.audio.spool import NO_SPOOL, Spool
from spkseg.io.kaldi.archives import ScpReader
from spkseg.io.kaldi.datadir import MAX_OVERSHOOT, TO_THE_END, DataDir, Segment, cut_utterances
from spkseg.io.store.text import Line
from spkseg.kernels.threads import parallel_map
from spkseg.pipeline.diarize.settings import SEGMENTATION_RATE, DiarizeConfig, SegmentConfig
from spkseg.pipeline.pretrained import EmbeddingModel, shipped_network
from spkseg.progress import progress
from spkseg.segmentation.bursts import FRAMES_PER_SECOND, join_speech, runs_of
from spkseg.segmentation.change import find_changes, start_penalties
from spkseg.segmentation.energy import find_bursts, frame_levels, tidy_bursts
from spkseg.segmentation.rooms import find_speech
from spkseg.segmentation.transmissions import find_transmissions, weigh_frames

KEPT_SAMPLES = 1 << 25
SAMPLES_PER_FRAME = SEGMENTATION_RATE // FRAMES_PER_SECOND


class Recording:
    """Audio that can be read again. About an hour stays in memory; more is decoded anew."""

    def __init__(
        self, name: str, source: AudioSource, room: int = KEPT_SAMPLES, spool: Spool = NO_SPOOL
    ) -> None:
        self.name, self.source, self.room, self._spool = name, source, room, spool
        self._kept: dict[int, list[np.ndarray]] = {}

    def chunks(self, rate: int) -> Iterator[np.ndarray]:
        if rate in self._kept:
            yield from self._kept[rate]
            return
        kept, samples = [], 0
        for chunk in self._spool.chunks(self.source, rate, one_signal=True):
            samples += len(chunk)
            kept.append(chunk)
            if samples > self.room:
                kept.clear()
            yield chunk
        if samples <= self.room:
            self._kept[rate] = kept


def segment_recording(
    recording: Recording, data: DataDir, config: SegmentConfig
) -> tuple[dict[str, Segment], float]:
    """The segments in order of time, found or as `data` gives them, and the duration."""
    sizes = []

    def chunks() -> Iterator[np.ndarray]:
        for chunk in progress(recording.chunks(SEGMENTATION_RATE), f"reading {recording.name}"):
            sizes.append(len(chunk))
            yield chunk

    if data.segments is not None:
        duration = round(sum(map(len, chunks())) / SEGMENTATION_RATE, 3)
        given = data.by_recording[recording.name]
        return {name: within(name, given[name], duration) for name in given}, duration
    if config.chosen_detector == "network":
        bursts, penalties = _network_bursts(chunks(), config)
    elif config.chosen_detector == "voicing":
        bursts, penalties = _room_bursts(chunks(), recording, config)
    else:
        bursts, penalties = _level_bursts(chunks(), recording, config)
    if config.change.detect_changes:
        bursts = find_changes(bursts, partial(_cepstra, recording), penalties, config.change)
    segments = {
        f"{recording.name}-{first:08d}-{stop:08d}": Segment(
            recording.name, first / FRAMES_PER_SECOND, stop / FRAMES_PER_SECOND
        )
        for first, stop in bursts.tolist()
    }
    return segments, round(sum(sizes) / SEGMENTATION_RATE, 3)


def compute_features(
    recording: Recording, segments: Mapping[str, Segment], config: DiarizeConfig
) -> Iterator[tuple[str, Transmission]]:
    mfcc, options = config.mfcc, config.features
    audio = cut_utterances(recording.chunks(mfcc.rate), segments, mfcc.rate)
    for name, samples in progress(audio, f"cepstra of {recording.name}", len(segments)):
        if options.backend == "torchaudio":
            cepstra = compute_mfcc_torchaudio(samples, mfcc, options.device)
        else:
            cepstra = compute_mfcc(samples, mfcc)
        loud = loudest_frames(cepstra[:, 0], options.keep_fraction)
        yield name, Transmission(*segments[name], cepstra, loud)


def compute_embeddings(
    recording: Recording, segments: Mapping[str, Segment], model: EmbeddingModel
) -> dict[str, np.ndarray]:
    chunks = stream_audio(recording.source, EMBEDDING_RATE)
    audio = (samples for _, samples in cut_utterances(chunks, segments, EMBEDDING_RATE))
    vectors = parallel_map(model.extractor.embed, audio)
    shown = progress(vectors, f"embeddings of {recording.name}", len(segments))
    return dict(zip(segments, shown, strict=True))


class StoredFeatures:
    """Transmissions from a `feats.scp` and, if there is one, its `vad.scp`."""

    def __init__(self, feats: ScpReader, vad: ScpReader | None, config: DiarizeConfig) -> None:
        self.feats, self.vad, self.config = feats, vad, config
        self.dimension = next((x.shape[-1] for x in feats.values() if x.size), 2)

    def read(self, segments: Mapping[str, Segment]) -> Iterator[tuple[str, Transmission]]:
        for name, segment in segments.items():
            cepstra = self.feats[name].astype(np.float32, copy=False)
            if not cepstra.size:
                cepstra = cepstra.reshape(0, self.dimension)
            if cepstra.shape[1:] != (max(self.dimension, 2),) or not np.isfinite(cepstra).all():
                raise self.feats.entries[name].error(
                    f"expected finite frames of {max(self.dimension, 2)} cepstra, "
                    f"found an array of shape {cepstra.shape}"
                )
            if self.vad and name in self.vad:
                loud = self.vad[name] > 0
                if loud.shape != cepstra.shape[:1]:
                    raise self.vad.entries[name].error(f"expected {len(cepstra)} frames")
            else:
                loud = loudest_frames(cepstra[:, 0], self.config.features.keep_fraction)
            yield name, Transmission(*segment, cepstra, loud)


def given_features(data: DataDir, config: DiarizeConfig) -> StoredFeatures | None:
    """The features that came with the input, if the run is to use them."""

    def reader(name: str) -> ScpReader:
        rows = enumerate(data.tables.get(name, {}).items(), 1)
        return ScpReader({key: Line(Path(name), number, entry) for number, (key, entry) in rows})

    if not config.input.given_feats:
        return None
    return StoredFeatures(reader("feats.scp"), reader("vad.scp"), config)


def within(name: str, segment: Segment, duration: float) -> Segment:
    if segment.start >= duration or segment.end > duration + MAX_OVERSHOOT:
        raise AudioError(f"segment {name} lies past the recording's end at {duration:g} s")
    return segment._replace(
        end=duration if segment.end == TO_THE_END else min(segment.end, duration)
    )


def _network_bursts(
    chunks: Iterable[np.ndarray], config: SegmentConfig
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of first and stop frame, and the penalty of a change of talker at each frame."""
    evidence = weigh_frames(shipped_network(), chunks)
    bursts, squelched = find_transmissions(evidence, config.bursts)
    return bursts, start_penalties(evidence.start, squelched, bursts, config.change)


def _room_bursts(
    chunks: Iterable[np.ndarray], recording: Recording, config: SegmentConfig
) -> tuple[np.ndarray, np.ndarray]:
    from spkseg.features.pitch import track_pitch

    evidence = weigh_frames(shipped_network(), chunks)
    vowels = [
        runs_of(track_pitch(chunk, SEGMENTATION_RATE).f0 > 0) + minute * 60 * FRAMES_PER_SECOND
        for minute, chunk in enumerate(_minutes(recording, len(evidence.level)))
    ]
    bursts = find_speech(evidence, np.concatenate(vowels), config.bursts)
    return bursts, np.broadcast_to(config.change.change_penalty, len(evidence.level))


def _level_bursts(
    chunks: Iterable[np.ndarray], recording: Recording, config: SegmentConfig
) -> tuple[np.ndarray, np.ndarray]:
    """The same from the other detectors, whose penalty is one for the whole recording."""
    levels = frame_levels(chunks, SEGMENTATION_RATE)
    if config.chosen_detector == "energy":
        bursts, squelched = find_bursts(levels, config.energy, config.bursts)
    else:
        speech = join_speech(_hmm_speech(recording, len(levels)), len(levels), config.bursts)
        bursts, squelched = tidy_bursts(speech, levels, config.bursts), False
    penalty = config.change.clear_change_penalty if squelched else config.change.change_penalty
    return bursts, np.broadcast_to(penalty, len(levels))


def _cepstra(recording: Recording, bursts: np.ndarray) -> Iterator[np.ndarray]:
    audio = cut_spans(recording.chunks(SEGMENTATION_RATE), bursts * SAMPLES_PER_FRAME)
    return (compute_mfcc(samples, WIDE_MFCC) for samples in audio)


def _minutes(recording: Recording, frames: int, overhang: int = 0) -> Iterator[np.ndarray]:
    step = 60 * SEGMENTATION_RATE
    spans = [(at, at + step + overhang) for at in range(0, frames * SAMPLES_PER_FRAME + 1, step)]
    return cut_spans(recording.chunks(SEGMENTATION_RATE), spans)


def _hmm_speech(recording: Recording, frames: int) -> np.ndarray:
    from spkseg.features.telephone import FRAMING, TELEPHONE
    from spkseg.segmentation.hmm_speech import SpeechHmmConfig, bootstrap_speech

    chunks = _minutes(recording, frames, FRAMING.window_samples - SAMPLES_PER_FRAME)
    cepstra = np.concatenate([TELEPHONE.compute(chunk) for chunk in chunks])
    speech = bootstrap_speech(cepstra, SpeechHmmConfig())
    return np.rint(speech * FRAMES_PER_SECOND).astype(np.int64)
