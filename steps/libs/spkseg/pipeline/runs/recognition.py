"""The words of a run's turns, from Whisper. They are kept under a digest of their audio."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from secrets import token_hex

import numpy as np
import xxhash

from spkseg.errors import SpksegError
from spkseg.io.audio.reading import cut_spans, stream_audio
from spkseg.io.audio.source import AudioError, AudioSource
from spkseg.io.store.pretrained import import_extra
from spkseg.io.store.stamp import digest, files_fingerprint
from spkseg.io.store.text import read_text, write_lines
from spkseg.io.store.whisper_model import CONVERTED, find_whisper
from spkseg.jobs.tasks import Jobs, Share
from spkseg.kernels.threads import parallel_map, thread_count
from spkseg.options import configure, option, settings_from, values_of
from spkseg.pipeline.pretrained import shipped_network
from spkseg.pipeline.runs.folder import read_run
from spkseg.progress import progress
from spkseg.segmentation.cues import RATE as DETECTOR_RATE
from spkseg.segmentation.transmissions import weigh_frames
from spkseg.transcription.screening import joined_beams, screened
from spkseg.transcription.whisper import DETECT, LONGEST_WINDOW, RATE, Heard, Whisper, pieces_of
from spkseg.turns import Turn

CACHE, CACHE_VERSION = "recognised", 1
# A batch holds this many seconds of windows, which bounds memory.
BATCH_SECONDS = 32
# A turn with speech has so many frames with these log odds from the detector.
SPEECH_FRAMES, SPEECH_ODDS = 15, 2.0

Times = tuple[str, float, float]
Clip = tuple[str, np.ndarray]


@dataclass(frozen=True)
class AsrConfig:
    asr_model: str = option("Systran/faster-whisper-small", "a Whisper model", "FOLDER|HUB_ID")
    language: str = option("en", f"Whisper's code for it, or {DETECT}", "CODE")
    window: int = option(
        8, "least audio that Whisper is shown", "SECONDS", low=2, high=LONGEST_WINDOW
    )
    asr_device: str = option("auto", "where Whisper runs", choices=("auto", "cpu", "cuda"))


def recognise_turns(
    run: Path, turns: Sequence[Turn], config: AsrConfig, jobs: Jobs
) -> tuple[list[list[str]], dict[str, str]]:
    """Each turn's texts, the likeliest first, and the cause for each unreadable recording."""
    import_extra("faster_whisper", "transcribe", "transcribe without --text")
    values = values_of(config) | {"asr_model": str(find_whisper(config.asr_model))}
    times = sorted({turn[:3] for turn in turns})
    texts: dict[tuple[object, ...], list[str]] = {}
    failed: dict[str, str] = {}
    task = {"run": str(run.absolute()), "times": times, "values": values}
    with jobs.run("recognise", recognise_share, len(times), **task) as shares:
        for share in shares:
            rows, causes = json.loads(read_text(share / "texts.json"))
            texts |= {tuple(row[:3]): row[3] for row in rows}
            failed |= causes
    return [texts.get(turn[:3], []) for turn in turns], failed


def recognise_share(
    share: Share, run: str, times: Sequence[Times], values: Mapping[str, object]
) -> None:
    config, failed = configure(AsrConfig(), settings_from(values, "the task")), dict[str, str]()
    weights = files_fingerprint([Path(config.asr_model, CONVERTED)])
    made_with = digest([CACHE_VERSION, weights, config.language.lower(), config.window])
    own, cache = share.of(times), Path(run, CACHE, made_with)
    known, pieces = _read_cache(cache), defaultdict[Times, list[tuple[str, float]]](list)

    def unheard() -> Iterator[Clip]:
        clips = _clips(read_run(Path(run)).recordings, own, failed)
        for turn, samples in progress(clips, "recognising turns", len(own)):
            for piece in filter(_has_speech, pieces_of(samples)):
                key = xxhash.xxh3_128_hexdigest(piece.tobytes())
                pieces[turn].append((key, len(piece) / RATE))
                if key not in known:
                    yield key, piece.copy()  # a view would keep its whole chunk alive

    _recognise(unheard(), config, cache, known)
    rows = []
    for turn, parts in pieces.items():
        rows.append([*turn, joined_beams(screened(known[key], seconds) for key, seconds in parts)])
    write_lines(share.out / "texts.json", [json.dumps([rows, failed])])


def _has_speech(samples: np.ndarray) -> bool:
    """Given or edited turns may hold tones or noise, which Whisper would put words to."""
    from scipy.signal import resample_poly  # a second of start-up

    narrow = resample_poly(np.pad(samples, RATE // 2), DETECTOR_RATE, RATE)
    odds = weigh_frames(shipped_network(), [narrow]).active
    return int(np.count_nonzero(odds > SPEECH_ODDS)) >= SPEECH_FRAMES


def _clips(
    sources: Mapping[str, AudioSource], times: Sequence[Times], failed: dict[str, str]
) -> Iterator[tuple[Times, np.ndarray]]:
    grouped = defaultdict(list)
    for recording, start, end in times:
        grouped[recording].append((recording, start, end))
    for recording, own in grouped.items():
        spans = [(round(start * RATE), round(end * RATE)) for _, start, end in own]
        try:
            yield from zip(
                own, cut_spans(stream_audio(sources[recording], RATE), spans), strict=True
            )
        except AudioError as error:
            failed[recording] = str(error)


def _recognise(
    clips: Iterator[Clip], config: AsrConfig, cache: Path, known: dict[str, Heard]
) -> None:
    """Each batch is saved as it ends, so a killed run loses no more than those in progress."""
    if not (first := next(clips, None)):
        return
    whisper = load_whisper(config, thread_count(), 1)

    def hear(batch: list[Clip]) -> dict[str, Heard]:
        keys, samples = zip(*batch, strict=True)
        return dict(zip(keys, whisper.recognise(samples), strict=True))

    cache.mkdir(parents=True, exist_ok=True)
    with (cache / f"{token_hex(8)}.jsonl").open("x", encoding="utf-8") as file:
        for heard in parallel_map(hear, _batches(chain([first], clips), whisper)):
            print(json.dumps(heard), file=file, flush=True)
            known |= heard


def _batches(clips: Iterable[Clip], whisper: Whisper) -> Iterator[list[Clip]]:
    waiting = defaultdict(list)
    for clip in clips:
        waiting[window := whisper.window(clip[1])].append(clip)
        if window * (len(waiting[window]) + 1) > BATCH_SECONDS:
            yield waiting.pop(window)
    yield from waiting.values()


def _read_cache(cache: Path) -> dict[str, Heard]:
    known: dict[str, Heard] = {}
    for path in sorted(cache.glob("*.jsonl")):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError, TypeError, AttributeError):  # cut short by a kill
                known |= {key: Heard(*heard) for key, heard in json.loads(line).items()}
    return known


def load_whisper(config: AsrConfig, workers: int, threads_each: int) -> Whisper:
    from faster_whisper import WhisperModel

    language, threads = (
        config.language.lower(),
        {"cpu_threads": threads_each, "num_workers": workers},
    )
    try:
        model = WhisperModel(config.asr_model, config.asr_device, compute_type="int8", **threads)
    except Exception as error:  # CTranslate2's and the tokenizer's share no other base
        raise SpksegError(f"{config.asr_model}: cannot be loaded: {error}") from None
    if language not in (DETECT, *model.supported_languages):
        known = " ".join(sorted(model.supported_languages))
        raise SpksegError(f"--language {config.language}: this model knows {known}")
    return Whisper(model, language, config.window)
