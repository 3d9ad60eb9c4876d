"""Phone and word labels from pocketsphinx's English model, cached by the content of the audio."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.kaldi.ctm import Token
from spkseg.io.kaldi.datadir import DataDir, read_data_dir
from spkseg.io.store.stamp import digest
from spkseg.io.store.text import write_lines
from spkseg.jobs.tasks import Share

CACHE_VERSION = 1
RATE = 16000
FRAMES_PER_SECOND = 100
# The decoder's memory grows with what it is given at once.
PIECE_SECONDS = 60
# Scoring every other frame, with two Gaussians each, is twice as fast and hardly less accurate.
SETTINGS: dict[str, dict[str, float]] = {
    "phones": {"lw": 2.0, "beam": 1e-10, "pbeam": 1e-10, "ds": 2, "topn": 2},
    "words": {},
}


class Recogniser:
    """`unit` is a key of `SETTINGS`. Any number of runs may share a cache folder at once."""

    def __init__(self, unit: str, cache: Path) -> None:
        try:
            version = metadata.version("pocketsphinx")
        except metadata.PackageNotFoundError:
            raise SpksegError(
                f"labelling {unit} needs pocketsphinx: install spkseg[asr], or supply a CTM"
            ) from None
        self.unit = unit
        self.folder = cache / digest([CACHE_VERSION, version, unit, SETTINGS[unit]])

    def label(self, data: DataDir, recordings: Iterable[str]) -> Iterator[tuple[str, list[Token]]]:
        for recording in recordings:
            for name, samples in data.utterance_audio(recording, RATE):
                yield name, self.tokens(samples)

    def tokens(self, samples: np.ndarray) -> list[Token]:
        """From samples at `RATE`. Silence and noise are tokens too."""
        tokens = []
        for first in range(0, len(samples), PIECE_SECONDS * RATE):
            piece = np.rint(samples[first : first + PIECE_SECONDS * RATE]).clip(-32768, 32767)
            tokens += [
                Token(first / RATE + start, first / RATE + end, text)
                for start, end, text in self._cached(piece.astype(np.int16).tobytes())
            ]
        return tokens

    def _cached(self, audio: bytes) -> list[Token]:
        key = hashlib.sha256(audio).hexdigest()
        path = self.folder / key[:2] / f"{key}.json"
        with suppress(FileNotFoundError, ValueError, TypeError):  # a damaged entry is made again
            checksum, rows = json.loads(path.read_bytes())
            if checksum == digest(rows):
                return [Token(*row) for row in rows]
        tokens = self._decode(audio)
        write_lines(path, [json.dumps([digest(tokens), tokens])])
        return tokens

    def _decode(self, audio: bytes) -> list[Token]:
        decoder = self._decoder
        decoder.reinit_feat()  # or the noise estimate of one utterance would reach the next
        decoder.start_utt()
        decoder.process_raw(audio, full_utt=True)
        decoder.end_utt()
        return [
            Token(s.start_frame / FRAMES_PER_SECOND, (s.end_frame + 1) / FRAMES_PER_SECOND, s.word)
            for s in decoder.seg() or ()
        ]

    @cached_property
    def _decoder(self) -> Any:
        import pocketsphinx

        models: dict[str, str | None] = {}
        if self.unit == "phones":
            phone_bigrams = pocketsphinx.get_model_path("en-us/en-us-phone.lm.bin")
            models = {"allphone": phone_bigrams, "lm": None, "dict": None}
        return pocketsphinx.Decoder(loglevel="FATAL", **models, **SETTINGS[self.unit])


def fill_cache(share: Share, data: str, unit: str, cache: str) -> None:
    directory, recogniser = read_data_dir(Path(data)), Recogniser(unit, Path(cache))
    for name, tokens in recogniser.label(directory, share.of(sorted(directory.recordings))):
        print(name, len(tokens), unit)
