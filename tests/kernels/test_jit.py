"""Kernels are cached, need no writable folder, and give the same results when not compiled."""

import sys

import numpy as np

from support import run

SQUARE = """
import gc, sys
from spkseg.kernels.jit import kernel

collector = gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()

@kernel
def square(x):
    return x * x

print(square(7), len(square.compiled.stats.cache_hits), "scipy.linalg" in sys.modules)
import scipy.linalg, spkseg.cli, spkseg.kernels.lanes
assert collector == (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count())
"""
ON_LANES = """
import sys
import numpy as np
from spkseg.features.mfcc import MfccConfig, compute_mfcc
from spkseg.models import gmm_kernels
from spkseg.models.glr import glr_matrix

rng = np.random.default_rng(0)
segments = [rng.standard_normal((30 + n, 5)) for n in range(35)]
joint, x = (4 * rng.standard_normal((20, width), np.float32) for width in (100, 32))
sums, posteriors = np.zeros((100, 32), np.float32), np.zeros((20, 5), np.float32)
components = np.zeros((20, 5), np.int32)
gmm_kernels.select_chunk(joint, components, posteriors)
np.savez(
    sys.argv[1],
    compute_mfcc(1000 * rng.standard_normal(4000, np.float32), MfccConfig()),
    *(glr_matrix(segments, kind) for kind in ("cov", "mean")),
    gmm_kernels.accumulate_chunk(joint, x, 8.0, sums),
    sums, components, posteriors,
)
"""


def test_a_second_process_loads_the_cache_and_not_scipys_blas(tmp_path):
    (tmp_path / "square.py").write_text(SQUARE)
    said = [run(sys.executable, tmp_path / "square.py").stdout for _ in range(2)]
    assert said == ["49 0 False\n", "49 1 False\n"]


def test_with_nowhere_to_write_kernels_are_compiled_each_time(tmp_path):
    (tmp_path / "square.py").write_text(SQUARE)
    (blocked := tmp_path / "__pycache__").touch()  # a file: not even root can write inside it
    env = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    for _ in range(2):
        assert run(sys.executable, tmp_path / "square.py", env=env).stdout == "49 0 False\n"


def test_without_jit_lanes_give_the_same_numbers(tmp_path):
    for switch in "01":
        run(sys.executable, "-c", ON_LANES, tmp_path / switch, env={"NUMBA_DISABLE_JIT": switch})
    compiled, plain = (np.load(tmp_path / f"{switch}.npz") for switch in "01")
    for name in compiled:
        np.testing.assert_allclose(plain[name], compiled[name], rtol=1e-4, atol=1e-3)


def test_without_jit_diarization_gives_the_same_turns(tower, tmp_path):
    for switch in "01":
        words = "diarize", tower.wav, "--no-report", "--out", tmp_path / switch
        assert "Warning" not in run("spkseg", *words, env={"NUMBA_DISABLE_JIT": switch}).stderr
    assert (tmp_path / "1/speakers.rttm").read_text() == (tmp_path / "0/speakers.rttm").read_text()
