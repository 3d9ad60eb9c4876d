"""A setting is honoured or refused."""

import pytest

import spkseg
from support import ROOT, forked


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "cuda"}, "--device needs --backend torchaudio"),
        ({"method": "paper", "roles": False}, "always gives roles"),
        ({"roles": True, "config": ROOT / "conf/dialog.conf"}, "gives no roles"),
        ({"method": "dialog", "speaker_threshold": 2}, "no effect with --method dialog"),
        ({"separation": 1}, "no effect without --method dialog"),
        ({"method": "paper", "embedding_model": "a.onnx"}, "uses no embedding-model"),
        ({"roles": False, "controller_at": "2"}, "controller-at needs roles"),
        ({"method": "paper", "resegment": True}, "--resegment has no effect with --method paper"),
        ({"method": "paper", "speaker_threshold": 2}, "no effect with --method paper"),
        ({"roles": False, "duration_weight": 1}, "no effect with --roles false"),
        ({"reestimations": 0, "voice_weight": 1}, "no effect with --reestimations 0"),
        ({"space_rounds": 0, "neighbours": 3}, "no effect with --space-rounds 0"),
        ({"squelch": "true", "speech_margin": 9}, "no effect with --squelch true"),
        ({"resegment": False, "switch_penalty": 9}, "no effect with --resegment false"),
        ({"detector": "hmm", "squelch": "true"}, "no effect with --detector hmm"),
        ({"detect_changes": False, "change_penalty": 9}, "no effect with --detect-changes false"),
        ({"keep_fraction": 0.5}, "no effect without --screen-frames"),
        ({"method": "paper", "last_cepstrum": 20}, "no effect past c14"),
        ({"collar": 0}, "no effect without --reference"),
        ({"num_speakers": 13}, "13 speakers were asked for"),
        ({"num_speakers": 13, "method": "paper"}, "13 speakers were asked for"),
    ],
)
def test_what_cannot_be_honoured_is_refused(tower, options, message):
    with pytest.raises(spkseg.SpksegError, match=message):
        spkseg.diarize(tower.wav, **options)


def test_the_steps_refuse_it_too(tower, tmp_path):
    words = "--audio", tower.wav, "--method=paper", "--vote", tmp_path / "exp"
    assert "--vote has no effect" in forked("prepare_data.py", *words, status=1).stderr
    assert not (tmp_path / "exp").exists()


def test_a_conf_may_tune_and_a_switch_may_turn_off_what_is_not_in_use(tower, tmp_path):
    (tmp_path / "segments").write_text("u a 1 3\n")
    given = {"audio": tower.wav, "segments": tmp_path / "segments"}
    result = spkseg.diarize(**given, config=ROOT / "conf/dialog.conf", resegment=False)
    assert [turn[1:4] for turn in result.turns] == [(1, 3, "speaker")]
    with pytest.raises(spkseg.SpksegError, match="--detector has no effect on given segments"):
        spkseg.diarize(**given, detector="voicing")
