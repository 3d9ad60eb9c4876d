"""Finding the recordings that are copies of others, without decoding more than that takes."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from spkseg.io.audio.envelopes import FRAMES_PER_SECOND, is_same_sound, slope_of
from spkseg.io.audio.reading import read_envelopes
from spkseg.io.audio.source import AudioError, AudioSource, OpenAudio
from spkseg.io.store.stamp import file_digest
from spkseg.kernels.threads import parallel_map

LENGTH_TOLERANCE = FRAMES_PER_SECOND // 2  # encoders pad by less than half a second
LAGS = 128
CANDIDATES = 3


def find_twins(
    sources: Mapping[str, AudioSource], headers: Mapping[str, OpenAudio]
) -> dict[str, str]:
    """For each copy, the recording to read instead: the largest file, or else the first.

    Files of one encoding are copies only if their bytes are the same or, as a change of gain
    leaves it, the size of a WAV file is. `headers` are by location.
    """
    sizes = {name: _size_of(source) for name, source in sources.items()}
    names = sorted(sources, key=lambda name: -sizes[name])
    twins: dict[str, str] = {}
    firsts: dict[tuple[str, int], str] = {}
    of_size = Counter(sizes.values())
    for name in names:
        source, content = sources[name], sources[name].location
        if sizes[name] and of_size[sizes[name]] > 1:
            with suppress(OSError):
                content = file_digest(Path(source.location))
        if (first := firsts.setdefault((content, source.channel), name)) != name:
            twins[name] = first
    encodings: dict[str, object] = {}
    of_size = Counter(sizes[name] for name in names if name not in twins)
    for name in (name for name in names if name not in twins):
        header = headers[sources[name].location]
        may_be_scaled = header.encoding.lower().startswith("wav") and of_size[sizes[name]] > 1
        encodings[name] = name if may_be_scaled and sizes[name] else header[:3]
    if len(set(encodings.values())) > 1:
        for copy, original in _alike(sources, encodings):
            twins[copy] = twins.get(original, original)
    return {copy: twins.get(original, original) for copy, original in twins.items()}


def _alike(
    sources: Mapping[str, AudioSource], encodings: Mapping[str, object]
) -> Iterator[tuple[str, str]]:
    """Each recording that sounds like an earlier one in another encoding, with that one.

    The autocorrelation of an envelope ignores a delay, so it picks the few pairs to compare.
    """
    names = list(encodings)
    slopes = list(parallel_map(_slope, [sources[name] for name in names]))
    shapes, lengths = (
        np.array(list(map(_autocorrelation, slopes))),
        np.array(list(map(len, slopes))),
    )
    numbers = {encoding: k for k, encoding in enumerate(set(encodings.values()))}
    kinds = np.array([numbers[encoding] for encoding in encodings.values()])
    for k, name in enumerate(names):
        is_near = np.abs(lengths[:k] - lengths[k]) <= LENGTH_TOLERANCE
        near = np.flatnonzero(is_near & (kinds[:k] != kinds[k]))
        for other in near[np.argsort(-(shapes[near] @ shapes[k]))[:CANDIDATES]]:
            if is_same_sound(slopes[other], slopes[k]):
                yield name, names[other]
                break


def _slope(source: AudioSource) -> np.ndarray:
    with suppress(AudioError):  # reported when the recording is read
        envelopes = read_envelopes(source)
        if chosen := envelopes[max(source.channel - 1, 0) :]:
            return slope_of(chosen[0])
    return np.zeros(1, np.float32)


def _autocorrelation(slope: np.ndarray) -> np.ndarray:
    size = 1 << (len(slope) + LAGS).bit_length()
    lagged = np.fft.irfft(np.abs(np.fft.rfft(slope, size)) ** 2, size)[:LAGS]
    return lagged / (np.linalg.norm(lagged) + 1e-9)


def _size_of(source: AudioSource) -> int:
    with suppress(OSError):
        return 0 if source.is_command else Path(source.location).stat().st_size
    return 0
