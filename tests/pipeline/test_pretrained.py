"""Pretrained speaker models: their input against Kaldi, finding them, and their stage."""

import sys

import numpy as np
import pytest
from scipy.signal import resample_poly

import spkseg
from onnx_models import SIZE, embed, write_model
from spkseg.errors import SpksegError
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.kaldi.archives import ScpReader, read_archive
from spkseg.io.store.text import read_table
from spkseg.pipeline.pretrained import EmbeddingModel
from support import DEMO, ROOT, forked, results, run, run_steps, tool


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model") / "tiny.onnx")


@pytest.fixture(scope="module")
def narrow():
    return resample_poly(read_audio(DEMO / "demo.opus", 8000)[15000:55000], 2, 1)


@pytest.mark.parametrize(
    ("input_name", "window", "scale"),
    [("feats", "hamming", 1), ("feature", "povey", 2**-15), ("x", "povey", 2**-15)],
)
def test_each_maker_gets_kaldis_filterbank_less_its_mean(
    tmp_path, narrow, input_name, window, scale
):
    samples = np.rint(narrow + np.random.default_rng(0).normal(0, 100, len(narrow)))
    write_wav(tmp_path / "a.wav", samples, 16000)
    (tmp_path / "wav.scp").write_text("a a.wav\n")
    options = "--dither=0", "--num-mel-bins=80", f"--window-type={window}"
    run(tool("compute-fbank-feats"), *options, "scp:wav.scp", "ark:a.ark", cwd=tmp_path)
    expected = dict(read_archive(tmp_path / "a.ark"))["a"]
    expected = np.maximum(expected + 2 * np.log(scale), np.log(np.finfo(np.float32).eps))
    expected = expected - expected.mean(axis=0)
    extractor = EmbeddingModel.find(str(write_model(tmp_path / "m.onnx", input_name))).extractor
    np.testing.assert_allclose(extractor.features(samples), expected, atol=0.005)
    np.testing.assert_allclose(extractor.embed(samples), embed(expected), atol=0.002)


def test_rounding_noise_above_a_narrow_band_does_not_count(model):
    samples = read_audio(DEMO / "demo.opus", 16000)[30000:110000]
    extractor = EmbeddingModel.find(str(model)).extractor
    assert extractor.embed(np.rint(samples)) == pytest.approx(extractor.embed(samples), abs=0.01)


@pytest.mark.parametrize("size", [0, 1, 500, 16000 * 45])
def test_silence_of_any_length_has_an_embedding(model, size):
    vector = EmbeddingModel.find(str(model)).extractor.embed(np.zeros(size, np.float32))
    assert vector.shape == (SIZE,) and np.isfinite(vector).all()


def test_what_is_no_speaker_model_is_refused_by_name(tmp_path, tower):
    (tmp_path / "text.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    write_model(tmp_path / "fixed.onnx", shape=(1, 200, 80))
    write_model(tmp_path / "nemo.onnx", framework="nemo")
    for name, cause in {
        "text.onnx": "cannot be used",
        "fixed.onnx": "any number of frames",
        "nemo.onnx": "a model of nemo",
        "gone.onnx": "no such file",
        "": "name one of fixed.onnx, nemo.onnx, text.onnx",
    }.items():
        with pytest.raises(SpksegError, match=f"{tmp_path / name}: .*{cause}"):
            spkseg.diarize(tower.wav, tmp_path / "out", embedding_model=tmp_path / name)
    assert not (tmp_path / "out").exists()


def test_a_hub_model_comes_from_the_hubs_cache(tmp_path, tower):
    pytest.importorskip("huggingface_hub")
    cached, commit = tmp_path / "models--owner--tiny", "0" * 40
    for name in ("a.onnx", "onnx/b.onnx"):
        write_model(cached / "snapshots" / commit / name)
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(commit)
    env = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    command = "spkseg", "diarize", tower.wav, "--no-report", "--out", tmp_path / "out"
    run(*command, "--embedding-model", "owner/tiny:onnx/b.onnx", env=env)
    for name, cause in ("owner/tiny", "name one of"), ("owner/other", "the hub does not give it"):
        assert cause in run(*command, "--embedding-model", name, env=env, status=1).stderr


def test_a_missing_extra_gives_the_line_that_installs_it(tmp_path, tower, monkeypatch):
    (tmp_path / "m.onnx").write_text("")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(SpksegError, match=r"pip install '.\[embeddings\]'"):
        spkseg.diarize(tower.wav, embedding_model=tmp_path / "m.onnx")


@pytest.mark.parametrize("method", ["default", "dialog"])
def test_the_stage_writes_xvectors_and_gives_the_same_turns(tmp_path, tower, model, method):
    exp, options = tmp_path / "exp", ("--embedding-model", model, "--method", method)
    run(
        ROOT / "run.sh", "--audio", tower.audio, "--exp", exp, "--nj", 2, *options, "--report=false"
    )
    run(tool("copy-vector"), f"scp:{exp}/xvectors/xvector.scp", f"ark:{tmp_path}/copy.ark")
    vectors = dict(read_archive(tmp_path / "copy.ark"))
    assert vectors.keys() == read_table(exp / "segmented/segments").keys()
    assert {vector.shape for vector in vectors.values()} == {(SIZE,)}
    spkseg.diarize(tower.audio, tmp_path / "one", embedding_model=model, method=method)
    assert results(exp) == results(tmp_path / "one")


def test_embeddings_of_another_model_are_not_taken_for_its_own(tmp_path, tower, model):
    exp, other = tmp_path / "exp", write_model(tmp_path / "other.onnx", seed=1)
    run_steps(exp, ["--audio", tower.wav], last=4)
    assert "--stage 3" in forked("cluster.py", "--embedding-model", model, exp, status=1).stderr
    forked("extract_xvectors.py", "--embedding-model", model, exp)
    run_steps(exp, (), "--embedding-model", model, first=4)
    assert len(ScpReader(exp / "xvectors/xvector.scp"))
    said = forked("cluster.py", "--embedding-model", other, exp, status=1).stderr
    assert "other embedding_model" in said
