"""Words and callsigns for live turns, found in a thread so that no label waits for them."""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from datetime import datetime
from functools import partial

import numpy as np
from scipy.signal import resample_poly

from spkseg.io.audio.recorder_names import seconds_of
from spkseg.io.audio.source import FULL_SCALE
from spkseg.io.store.pretrained import import_extra
from spkseg.io.store.whisper_model import find_whisper
from spkseg.kernels.threads import thread_count
from spkseg.pipeline.live.loop import LiveTurn
from spkseg.pipeline.runs.recognition import AsrConfig, load_whisper
from spkseg.pipeline.runs.transcript import CallsignConfig, mention_shares
from spkseg.segmentation.cues import RATE
from spkseg.transcription import whisper
from spkseg.transcription.callsigns import Mention
from spkseg.transcription.screening import joined_beams, screened
from spkseg.transcription.threads import find_flights
from spkseg.turns import Turn

log = logging.getLogger(__name__)

# Seconds of speech that wait for Whisper: when that is said, and when further turns get no text.
BEHIND, MOST_WAITING = 60, 1200
# A callsign is decided from so many of the latest turns.
THREAD_TURNS = 60


class LiveWords:
    def __init__(self, asr: AsrConfig, flights: CallsignConfig) -> None:
        import_extra("faster_whisper", "transcribe", "--transcribe")
        self._spotter, self._listed = flights.read()
        asr = replace(asr, asr_model=str(find_whisper(asr.asr_model)))
        self._whisper = load_whisper(asr, 1, max(thread_count() - 1, 1))
        self._worker = ThreadPoolExecutor(1)
        self._waiting: deque[tuple[float, Future[LiveTurn]]] = deque()
        self._latest: dict[str, deque[tuple[Turn, float, dict[Mention, float]]]]
        self._latest = defaultdict(partial(deque, maxlen=THREAD_TURNS))
        self._said = 0.0

    def add(self, turn: LiveTurn) -> None:
        behind = sum(seconds for seconds, _ in self._waiting)
        level = max(limit for limit in (0, BEHIND, MOST_WAITING) if behind >= limit)
        if level > self._said:
            loss = "; further turns get no text" * (level == MOST_WAITING)
            advice = "try a smaller --asr-model"
            log.warning(
                "Whisper cannot keep up: it is %.0f s of speech behind%s; %s", behind, loss, advice
            )
        self._said = max(self._said, level) * bool(behind)
        if level < MOST_WAITING:
            self._waiting.append((turn.end - turn.start, self._worker.submit(self._hear, turn)))

    def done(self, patience: float = 0) -> Iterator[LiveTurn]:
        """The turns whose words are ready, or become so within `patience` seconds each."""
        while self._waiting and wait([self._waiting[0][1]], patience).done:
            yield self._waiting.popleft()[1].result()

    def __len__(self) -> int:
        return len(self._waiting)

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def _hear(self, turn: LiveTurn) -> LiveTurn:
        samples = resample_poly(turn.samples * FULL_SCALE, whisper.RATE, RATE)
        beams = (
            screened(self._whisper.recognise([piece])[0], len(piece) / whisper.RATE)
            for piece in whisper.pieces_of(samples)
        )
        texts = joined_beams(beams) or [""]
        latest = self._latest[turn.frequency]
        clock = seconds_of(datetime.fromisoformat(turn.time)) if turn.time else time.time()
        latest.append((turn.row, clock, mention_shares(texts, self._spotter)))
        turns, clocks, mentions = zip(*latest, strict=True)
        callsign = find_flights(turns, np.array(clocks), mentions, self._listed)[-1]
        return replace(turn, callsign=callsign, text=texts[0])
