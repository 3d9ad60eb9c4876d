"""Every MFCC option against Kaldi."""

import numpy as np
import pytest

from spkseg.features.mfcc import MfccConfig, compute_mfcc
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.kaldi.archives import read_archive
from spkseg.options import configure, settings_from
from support import DEMO, run, tool


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"snip-edges": "false", "window-type": "hamming", "energy-floor": 1e6},
        {"frame-length": 7, "frame-shift": 13, "num-mel-bins": 13, "window-type": "hanning"},
        {"remove-dc-offset": "false", "preemphasis-coefficient": 0, "window-type": "blackman"},
        {"sample-frequency": 44100, "high-freq": -400, "cepstral-lifter": 0, "use-energy": "false"},
    ],
)
def test_options_mean_what_they_do_in_kaldi(tmp_path, options):
    config = configure(MfccConfig(), settings_from(options, "test"))
    samples = read_audio(DEMO / "demo.opus", 8000)[:50_001]
    samples = np.rint(samples + np.random.default_rng(0).normal(30, 20, len(samples)))
    write_wav(tmp_path / "a.wav", samples, config.rate)
    (tmp_path / "wav.scp").write_text("a a.wav\n")
    words = [f"--{name}={value}" for name, value in options.items()]
    run(tool("compute-mfcc-feats"), "--dither=0", *words, "scp:wav.scp", "ark:a.ark", cwd=tmp_path)
    expected = dict(read_archive(tmp_path / "a.ark"))["a"]
    np.testing.assert_allclose(compute_mfcc(samples, config), expected, atol=0.002)
