#!/usr/bin/env python3
"""Make demo.opus and demo.rttm: local/demo/dialog.txt in synthetic voices, over simulated radio.

Needs `pip install -e '.[demo]'`, and downloads three Piper voices.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import resample_poly

from radio_sim.channel import KEYING, RATE, receive
from radio_sim.corpus import write_audio
from radio_sim.traffic import Call, pause, reply_gap
from radio_sim.voices import shorten_pauses
from spkseg.cli.program import Parser, run
from spkseg.errors import SpksegError
from spkseg.io.labels.rttm import write_rttm
from spkseg.io.store.owned import owned_directory
from spkseg.io.store.text import read_lines
from spkseg.turns import Span

DIALOG = Path(__file__).with_name("demo") / "dialog.txt"
LJSPEECH = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
JOHN = "en/en_US/john/medium/en_US-john-medium.onnx"
CORI = "en/en_GB/cori/high/en_GB-cori-high.onnx"
# A voice, and the factor by which its pitch and formants are raised.
TALKERS = {
    "controller1": (LJSPEECH, 1.0),
    "pilot1": (JOHN, 1.0),
    "pilot2": (CORI, 1.0),
    "pilot3": (JOHN, 1.14),
    "pilot4": (CORI, 0.86),
    "pilot5": (JOHN, 0.88),
    "pilot6": (CORI, 1.12),
}
SPEAKING_RATE = 1.2
MEDIAN_PAUSE = 1.2


@cache
def load_voice(model: str) -> Any:
    try:
        from huggingface_hub import hf_hub_download
        from piper import PiperVoice
    except ImportError:
        raise SpksegError("run `pip install -e '.[demo]'` first") from None
    files = (hf_hub_download("rhasspy/piper-voices", name) for name in (model, f"{model}.json"))
    return PiperVoice.load(*files)


def speak(talker: str, words: str) -> np.ndarray:
    model, shift = TALKERS[talker]
    voice = load_voice(model)
    voice.config.length_scale = shift / SPEAKING_RATE
    samples = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(words)])
    return shorten_pauses(resample_poly(samples, RATE, round(shift * voice.config.sample_rate)))


def dialog(rng: np.random.Generator) -> Iterator[tuple[Call, np.ndarray]]:
    end = 0.0
    for line in read_lines(DIALOG):
        talker, words = line.text.removeprefix("+").split(maxsplit=1)
        speech = speak(talker, words)
        gap = reply_gap(rng) if line.text.startswith("+") else pause(MEDIAN_PAUSE, rng)
        start = round(end + gap, 2)
        end = start + len(speech) / RATE + KEYING
        yield Call(start, end, talker), speech


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("out", type=Path, metavar="OUT", help="gets the files for local/demo")
    out = parser.parse_args().out
    rng = np.random.default_rng(0)
    spoken = list(dialog(rng))
    with owned_directory(out) as folder:
        write_audio(folder / "demo.opus", receive(spoken, squelch=True, rng=rng))
        write_rttm(folder / "demo.rttm", (Span("demo", *call) for call, _ in spoken))


if __name__ == "__main__":
    run(main)
