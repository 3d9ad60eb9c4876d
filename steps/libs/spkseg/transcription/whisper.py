"""Whisper on one turn at a time, through faster-whisper's model.

A turn is padded to some seconds and not to Whisper's 30, which would cost five times as much.
Turns never share a window, since their words would mix, and there is no prompt, since it would be
taken for speech.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spkseg.errors import SpksegError

RATE, SAMPLES_PER_FRAME = 16000, 160
LONGEST_WINDOW = 30
# Whisper ends a text only if it hears this many seconds of silence.
SILENT_SECONDS = 1.5
# Nobody says more tokens in a second. The limit ends loops.
TOKENS_PER_SECOND = 10
# The other texts of the beam often have the right digits where the best has not.
BEAM = 5
DETECT = "auto"


class Heard(NamedTuple):
    """The beam's texts, the likeliest first. `score` is the mean log probability of its tokens."""

    texts: Sequence[str]
    score: float
    no_speech: float


@dataclass(frozen=True)
class Whisper:
    """`model` is a `faster_whisper.WhisperModel`. Threads may share one."""

    model: Any
    language: str
    least_window: int

    def window(self, samples: np.ndarray) -> int:
        """In seconds. Clips with the same one can share a batch."""
        needed = 2 * math.ceil((len(samples) / RATE + SILENT_SECONDS) / 2)
        return min(max(needed, self.least_window), LONGEST_WINDOW)

    def recognise(self, clips: Sequence[np.ndarray]) -> list[Heard]:
        """From samples at RATE on the 16-bit scale, which fit one `window`."""
        try:
            return self._decode(clips)
        except (RuntimeError, ValueError) as error:
            raise SpksegError(
                f"Whisper failed: {error}; see --asr-device and --asr-model"
            ) from None

    def _decode(self, clips: Sequence[np.ndarray]) -> list[Heard]:
        seconds, inner = self.window(clips[0]), self.model.model
        frames = seconds * RATE // SAMPLES_PER_FRAME
        # At full scale, so that a faint pilot reads as a loud one does.
        scaled = (clip / max(float(np.abs(clip).max(initial=0)), 1.0) for clip in clips)
        padded = (np.pad(clip, (0, seconds * RATE - len(clip))) for clip in scaled)
        encoded = self.model.encode(
            np.stack([self.model.feature_extractor(x)[:, :frames] for x in padded])
        )
        tokenizer, start = self.model.hf_tokenizer, "<|startoftranscript|>"
        prompts = [[start, "<|notimestamps|>"]] * len(clips)
        if inner.is_multilingual:
            languages = [f"<|{self.language}|>"] * len(clips)
            if self.language == DETECT:
                languages = [ranked[0][0] for ranked in inner.detect_language(encoded)]
            prompts = [[start, name, "<|transcribe|>", "<|notimestamps|>"] for name in languages]
        results = inner.generate(
            encoded,
            prompts,
            beam_size=BEAM,
            num_hypotheses=BEAM,
            # CTranslate2 halves this.
            max_length=min(2 * TOKENS_PER_SECOND * seconds, self.model.max_length),
            return_scores=True,
            return_no_speech_prob=True,
        )
        return [
            Heard(tokenizer.decode_batch(r.sequences_ids), r.scores[0], r.no_speech_prob)
            for r in results
        ]


def pieces_of(samples: np.ndarray) -> Iterator[np.ndarray]:
    """A turn that is too long for a window is cut at its quietest tenths of a second."""
    longest, step = int((LONGEST_WINDOW - SILENT_SECONDS) * RATE), RATE // 10
    while len(samples) > longest:
        levels = samples[: longest // step * step].reshape(-1, step).var(axis=1)
        half = len(levels) // 2
        cut = step * (half + int(levels[half:].argmin())) + step // 2
        yield samples[:cut]
        samples = samples[cut:]
    yield samples
