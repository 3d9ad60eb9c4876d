"""The default system from audio to labels, on the synthetic demo and on simulated radio."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

import spkseg
from spkseg.diarization.block import WIDE_MFCC
from spkseg.diarization.config import Knowledge
from spkseg.diarization.model import label_segments
from spkseg.diarization.paper import PAPER_MFCC
from spkseg.diarization.system import fit_block
from spkseg.diarization.transmissions import Transmission
from spkseg.features.mfcc import MfccConfig, compute_mfcc
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.labels.rttm import read_rttm, write_rttm
from spkseg.io.store.conf import read_conf
from spkseg.options import configure
from spkseg.pipeline.diarize.labelling import block_distances
from spkseg.pipeline.diarize.settings import PAPER, build_config
from spkseg.turns import Span
from support import DEMO, ROOT, run, shared

RATE = 8000


@pytest.fixture(scope="module")
def calls():
    """The demo's transmissions as (speaker, samples)."""
    samples = read_audio(DEMO / "demo.opus", RATE)
    spans = read_rttm(DEMO / "demo.rttm")
    return [(s.label, samples[round(s.start * RATE) : round(s.end * RATE)]) for s in spans]


@pytest.fixture
def feed(tmp_path):
    def write(calls, gaps=(0.3, 3.0), background=None, name="feed"):
        """One after another, with the gaps in rotation. Gives the arguments of `diarize`."""
        parts, spans, at = [np.zeros(RATE)], [], 1.0
        for number, (speaker, samples) in enumerate(calls):
            parts += [samples, np.zeros(round(gaps[number % len(gaps)] * RATE))]
            spans.append(Span(name, at, at + len(samples) / RATE, speaker))
            at += (len(samples) + len(parts[-1])) / RATE
        audio = np.concatenate(parts)
        if background:
            audio += background(np.arange(len(audio)) / RATE) * np.concatenate(parts[1::2]).std()
        write_wav(tmp_path / f"audio/{name}.wav", audio, RATE)
        write_rttm(tmp_path / f"reference/{name}.rttm", spans)
        return {"audio": tmp_path / "audio", "reference": tmp_path / "reference"}

    return write


def speakers(result):
    return {turn.speaker for turn in result.turns}


def two_talkers(calls):
    one, other = ([call for call in calls if call[0] == name] for name in ("controller1", "pilot5"))
    return [call for pair in zip(one, other, strict=False) for call in pair]


def hiss(times):
    return 0.1 * np.random.default_rng(0).normal(size=len(times))


def hum(times):
    return 0.4 * np.sin(2 * np.pi * 60 * times) + 0.2 * np.sin(2 * np.pi * 180 * times)


@pytest.mark.parametrize(("gaps", "background"), [((0.02,), None), ((0.1, 2), hum)])
def test_every_transmission_is_one_turn_with_its_speaker(calls, feed, gaps, background):
    given = feed(calls, gaps, background)
    result = spkseg.diarize(**given)
    truth = read_rttm(given["reference"] / "feed.rttm")
    np.testing.assert_allclose([t[1:3] for t in result.turns], [s[1:3] for s in truth], atol=0.1)
    assert result.scores.role_errors == 0 and result.scores.der < 0.05


@pytest.mark.parametrize(("gaps", "background"), [((0, 0, 0, 2), None), ((0.2, 0.2, 2), hiss)])
def test_talkers_that_no_silence_parts_are_found(calls, feed, gaps, background):
    given = feed(calls, gaps, background)
    assert spkseg.diarize(**given).scores.role_errors <= 3
    bursts = {"detector": "energy", "detect_changes": False, "resegment": False}
    assert spkseg.diarize(**given, **bursts).scores.role_errors > 15


def test_voice_alone_finds_the_roles_in_shuffled_traffic(calls, feed):
    shuffled = [calls[k] for k in np.random.default_rng(0).permutation(len(calls))]
    assert spkseg.diarize(**feed(shuffled), turn_taking=False).scores.role_errors == 0


def test_audio_that_is_played_again_is_labelled_as_well_as_once(calls, feed):
    result = spkseg.diarize(**feed(calls * 4, (0.303,)))
    assert result.scores.role_errors <= 3 and result.scores.der < 0.05


@pytest.mark.parametrize("exchanges", [2, 7])
def test_one_pilot_who_talks_as_much_as_the_controller_is_a_pilot(calls, feed, exchanges):
    given = feed(two_talkers(calls)[: 2 * exchanges])
    assert spkseg.diarize(**given, role_model="none").scores.role_errors == 0


@pytest.mark.parametrize("count", [1, 8, 26])
def test_one_talker_is_one_speaker_whose_role_only_a_role_model_makes_sure(calls, feed, count):
    given = feed([call for call in calls if call[0][0] == "c"][:count])
    for model, surest in (("", 1), ("none", 0.95)):
        result = spkseg.diarize(**given, role_model=model)
        assert len(result.turns) == count and len(speakers(result)) == 1
        assert max(turn.confidence for turn in result.turns) < surest


def looped(calls, passes):
    """As a receiver gives it: with other noise on each pass."""
    random = np.random.default_rng(0)
    return [(name, x + random.normal(0, 0.05 * x.std(), len(x))) for name, x in calls * passes]


@pytest.mark.parametrize(("phrases", "passes"), [(4, 8), (6, 5), (9, 3)])
def test_a_looped_message_is_one_speaker(calls, feed, phrases, passes):
    message = [call for call in calls if call[0][0] == "c"][:phrases]
    result = spkseg.diarize(**feed(looped(message, passes), (0.7,)))
    assert len(result.turns) == phrases * passes and len(speakers(result)) == 1


def test_a_looped_conversation_keeps_its_roles(calls, feed):
    assert spkseg.diarize(**feed(looped(calls[20:44], 3))).scores.role_errors <= 3


def test_traffic_after_a_loop_is_not_taken_for_its_talker(calls, feed):
    message = [call for call in calls if call[0][0] == "c"][:6]
    result = spkseg.diarize(**feed(looped(message, 12) + calls[40:]))
    assert {turn.role for turn in result.turns[72:]} == {"controller", "pilot"}


def test_meetings_get_no_sure_roles():
    turns = spkseg.diarize(shared("ami")).turns
    assert len(turns) > 30 and max(turn.confidence for turn in turns) < 0.99


@pytest.mark.parametrize(
    ("options", "count"),
    [({"num_speakers": n}, n) for n in (1, 2, 4, 20)]
    + [({"max_speakers": 3}, 3), ({"min_speakers": 9}, 9), ({"max_speakers": 30}, 7)]
    + [({"num_speakers": 4, "block_size": 50}, 4), ({"num_speakers": 4, "method": "paper"}, 4)],
)
def test_the_number_of_speakers_is_honoured(options, count):
    assert len(speakers(spkseg.diarize(DEMO / "demo.opus", **options))) == count


@pytest.mark.parametrize("method", ["default", "paper"])
def test_one_talker_is_split_on_request_but_no_further_than_the_segments(calls, feed, method):
    audio = feed([call for call in calls if call[0][0] == "c"][:5])["audio"] / "feed.wav"
    assert len(speakers(spkseg.diarize(audio, method=method, num_speakers=5))) == 5
    with pytest.raises(spkseg.SpksegError, match="6 speakers were asked for, but only 5"):
        spkseg.diarize(audio, method=method, min_speakers=6)


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("count", [1, 2, 3, 45, 61])
def test_the_number_of_speakers_is_honoured_across_blocks(method, count):
    result = spkseg.diarize(DEMO / "demo.opus", method=method, num_speakers=count, block_size=50)
    assert len(speakers(result)) == count


def test_reco2num_spk_is_honoured_unless_an_option_outranks_it(tmp_path):
    (tmp_path / "wav.scp").write_text(f"demo {DEMO / 'demo.opus'}\n")
    (tmp_path / "reco2num_spk").write_text("demo 3\n")
    assert len(speakers(spkseg.diarize(data=tmp_path))) == 3
    assert len(speakers(spkseg.diarize(data=tmp_path, num_speakers=5))) == 5


def test_pointing_at_a_voice_makes_all_its_turns_a_controllers():
    truth = read_rttm(DEMO / "demo.rttm")
    pointed = [span for span in truth if span.label == "pilot2"]
    result = spkseg.diarize(DEMO / "demo.opus", controller_at=pointed[0].start + 1)
    roles = [turn.role for turn, span in zip(result.turns, truth, strict=True) if span in pointed]
    assert len(roles) > 2 and set(roles) == {"controller"}
    with pytest.raises(spkseg.SpksegError, match="nobody speaks at 9999 s"):
        spkseg.diarize(DEMO / "demo.opus", controller_at=9999)


def test_pooled_files_of_one_transmission_keep_their_labels(calls, feed):
    for number, call in enumerate(calls):
        given = feed([call], name=f"clip{number:02d}")
    result = spkseg.diarize(**given, pool=True)
    pairs = {(turn.speaker, call[0]) for turn, call in zip(result.turns, calls, strict=True)}
    assert result.scores.role_errors == 0 and len(pairs) == len(speakers(result)) == 7
    assert spkseg.diarize(**given).scores.role_errors == 0


def test_a_dialog_has_speakers_and_no_roles(calls, feed):
    result = spkseg.diarize(
        **feed(two_talkers(calls), (0.3,), hiss), config=ROOT / "conf/dialog.conf"
    )
    assert {turn.role for turn in result.turns} == {"speaker"}
    assert result.scores.der < 0.09


@pytest.fixture(scope="module")
def relief(tmp_path_factory):
    out = tmp_path_factory.mktemp("simulated") / "relief"
    options = ["--readers", "tune", "--variant", "shift_change", "--sessions", 1]
    run(ROOT / "local/simulate_radio.py", "--corpus", shared("LibriSpeech"), *options, out)
    return SimpleNamespace(data=out / "data", reference=out / "truth/ref.rttm")


@pytest.mark.parametrize(("block_size", "confusion"), [(1500, 0.03), (150, 0.045)])
def test_a_relief_and_dozens_of_pilots_in_one_block_or_several(relief, block_size, confusion):
    result = spkseg.diarize(**vars(relief), block_size=block_size)
    total, counts = result.scores.total, Counter(turn.speaker for turn in result.turns)
    assert result.scores.role_errors <= 2 and total.confusion < confusion * total.scored
    assert [name[0] for name, turns in counts.items() if turns > 50] == ["c", "c"]
    assert np.mean([turn.confidence >= 0.99 for turn in result.turns]) > 0.85


def test_a_model_of_the_first_half_labels_the_second(relief):
    config, truth = build_config([]), read_rttm(relief.reference)
    samples = read_audio(next(relief.data.parent.rglob("*.wav")), RATE)
    segments = []
    for span in truth[:180]:  # before the relief
        cepstra = compute_mfcc(
            samples[round(span.start * RATE) : round(span.end * RATE)], WIDE_MFCC
        )
        segments.append(Transmission(*span[:3], cepstra, np.ones(len(cepstra), bool)))
    first, names = segments[:90], np.array([span.label for span in truth[:180]])
    model = fit_block(first, block_distances(first, config), Knowledge(), config.cluster.system)
    old, new = label_segments(model, first), label_segments(model, segments[90:])
    assert np.sum(new.is_controller != np.char.startswith(names[90:], "c")) <= 2
    found = np.r_[old.speaker, new.speaker]
    same, said = (names == names[:, None])[90:], (found == found[:, None])[90:]
    pilots = ~new.is_controller
    assert (same & said)[pilots].sum() > 0.75 * (same | said)[pilots].sum()
    assert set(new.speaker[~pilots]) <= set(old.speaker)
    again = label_segments(model, segments[80:100])
    assert (again.speaker[:10] == old.speaker[80:]).all()


def test_a_short_segment_cut_from_the_other_role_is_doubted(calls):
    config, segments, at = build_config([]), [], 0.0
    for number, (_, samples) in enumerate(two_talkers(calls)):
        samples = samples[: RATE * 6 // 10] if number in (5, 9) else samples
        cepstra, at = compute_mfcc(samples, WIDE_MFCC), at + (0 if number == 5 else 0.3)
        segments.append(Transmission("a", at, at := at + len(samples) / RATE, cepstra, None))
    model = fit_block(
        segments, block_distances(segments, config), Knowledge(), config.cluster.system
    )
    sure = label_segments(model, segments).confidence
    assert sure[5] < 0.8 < sure[9]


def test_the_conf_files_hold_the_settings_of_the_library():
    assert configure(MfccConfig(), read_conf(ROOT / "conf/mfcc.conf")) == PAPER_MFCC
    assert configure(MfccConfig(), read_conf(ROOT / "conf/mfcc_wide.conf")) == WIDE_MFCC
    assert build_config(read_conf(ROOT / "conf/paper.conf")) == PAPER
