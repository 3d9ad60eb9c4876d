"""The radio simulator: its traffic, its channel, and the corpus that it writes."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import signal, stats

import librispeech
from radio_sim import channel, voices
from radio_sim.channel import KEYING, RATE
from radio_sim.traffic import VARIANTS, Call, plan_session
from spkseg.errors import SpksegError
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.kaldi.datadir import read_data_dir
from spkseg.io.labels.rttm import read_rttm
from spkseg.turns import role_of
from support import DEMO, ROOT, run, shared

SIMULATE = ROOT / "local/simulate_radio.py"


def plan(variant, seed=0):
    return plan_session(VARIANTS[variant], np.random.default_rng(seed))


def gaps_of(calls):
    return np.array([after.start - before.end for before, after in pairwise(calls)])


def controllers_of(calls):
    return [call.talker for call in calls if role_of(call.talker) == "controller"]


def alternation(calls):
    changes = np.array([role_of(a.talker) != role_of(b.talker) for a, b in pairwise(calls)])
    return changes[gaps_of(calls) < 1.5].mean()


def decibels(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=float)) + 1e-9)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("variant", sorted(VARIANTS.keys() - {"scanner", "day", "realistic"}))
def test_sessions_have_the_papers_counts_and_medians(variant, seed):
    calls = plan(variant, seed)
    for role, number, median in (("controller", 220, 2.8), ("pilot", 203, 2.1)):
        seconds = [end - start for start, end, talker in calls if role_of(talker) == role]
        assert len(seconds) == number
        assert np.median(seconds) == pytest.approx(median, abs=0.01)
    assert gaps_of(calls).min() >= (0 if variant == "no_gap" else 0.018)


def test_pilots_come_and_go():
    calls = plan("standard")
    pilots = {call.talker for call in calls} - {"controller1"}
    stays = [np.ptp([call.start for call in calls if call.talker == pilot]) for pilot in pilots]
    assert 30 < len(pilots) < 60
    assert max(stays) < calls[-1].end / 2


def test_each_variant_is_what_its_name_says():
    def changes(variant):
        return sum(a != b for a, b in pairwise(controllers_of(plan(variant))))

    assert (changes("standard"), changes("shift_change")) == (0, 1)
    assert changes("two_controllers") > 50
    assert (gaps_of(plan("no_gap")) == 0).mean() > 0.5
    assert alternation(plan("standard")) > 0.9
    assert alternation(plan("irregular")) < 0.75
    scanned = plan("scanner")
    shares = Counter(controllers_of(scanned))
    assert len(scanned) == 423 and len(shares) == 4 and max(shares.values()) < 423 / 3
    assert gaps_of(scanned).min() > 0


def test_a_day_has_shifts_and_lasts_about_24_hours():
    calls = plan("day")
    assert len(calls) == 12000 and len(set(controllers_of(calls))) == 6
    assert calls[-1].end / 3600 == pytest.approx(24, abs=1)


def received(calls, speech, squelch=True, seed=0):
    spoken = ((call, speech(voices.speech_samples(call))) for call in calls)
    return np.concatenate(list(channel.receive(spoken, squelch, np.random.default_rng(seed))))


def test_swapping_the_roles_changes_no_sample():
    calls = plan("standard")[:20]
    other = {"c": "pilot_", "p": "controller_"}
    swapped = [call._replace(talker=other[call.talker[0]] + call.talker) for call in calls]
    speech = np.random.default_rng(1).standard_normal(15 * RATE)
    first, second = (received(these, lambda size: speech[:size]) for these in (calls, swapped))
    assert np.array_equal(first, second)


def test_no_measure_of_the_channel_tells_the_role():
    """All talkers say the same, so any difference by role would be the simulator's."""
    speech = np.random.default_rng(1).standard_normal(RATE)
    speech[: RATE // 2] = 0
    measures = {"controller1": [], "pilot1": []}
    for seed in range(150):
        talkers = sorted(measures, reverse=seed % 2)
        calls = [Call(2 * n, 2 * n + 1 + KEYING, talker) for n, talker in enumerate(talkers)]
        audio = received(calls, lambda _: speech, seed=seed)
        for start, end, talker in calls:
            x = audio[start * RATE : round(end * RATE)]
            noise, voice = decibels(x[400:4000]), decibels(x[6000:8000])
            bands = 10 * np.log10(signal.welch(x[6000:8000], nperseg=16)[1][1:-1]) - voice
            clicks = decibels(x[:40]) - noise, decibels(x[-200:-160]) - noise
            measures[talker].append([voice, voice - noise, *clicks, *bands])
    controller, pilot = map(np.array, measures.values())
    assert stats.ks_2samp(controller, pilot).pvalue.min() > 0.05 / controller.shape[1]
    assert controller.std(axis=0).min() > 1  # yet channels do differ


def test_snr_and_band_are_the_papers():
    rng = np.random.default_rng(0)
    drawn = [channel.draw_channel(rng) for _ in range(500)]
    assert np.mean([c.snr_db for c in drawn]) == pytest.approx(15, abs=0.5)
    speech = rng.standard_normal(4 * RATE)
    noisy, clean = (
        channel.transmit(speech, drawn[0]._replace(snr_db=snr), np.random.default_rng(1))
        for snr in (15, 200)
    )
    assert decibels(clean) - decibels(noisy - clean) == pytest.approx(15, abs=0.2)
    hertz, power = signal.welch(noisy, RATE)
    assert power[(hertz < 200) | (hertz > 3600)].sum() < 0.005 * power.sum()


@pytest.mark.parametrize(("squelch", "low", "high"), [(True, 40, np.inf), (False, 5, 25)])
def test_depth_of_the_gaps(squelch, low, high):
    speech = np.random.default_rng(1).standard_normal
    audio = received([Call(1.0, 3.0, "pilot1")], speech, squelch)
    assert len(audio) == 4 * RATE
    assert low < decibels(audio[RATE : 3 * RATE]) - decibels(audio[:RATE]) < high


def test_a_tape_gives_each_sample_once_and_then_ends(tmp_path):
    source = np.random.default_rng(0).normal(0, 1000, (2, RATE)).round()
    files = [tmp_path / "a.wav", tmp_path / "b.wav"]
    for file, samples in zip(files, source, strict=True):
        write_wav(file, samples, RATE)
    tape = voices.Tape("19", files)
    taken = np.concatenate([tape.take(size) for size in (5000, 7000, 4000)])
    assert taken == pytest.approx((source / source.std(axis=1, keepdims=True)).ravel(), abs=1e-4)
    with pytest.raises(SpksegError, match="less speech of reader 19"):
        tape.take(1)


def test_long_pauses_are_shortened():
    word = np.random.default_rng(0).standard_normal(RATE)
    kept = voices.shorten_pauses(np.concatenate([word, np.zeros(2 * RATE), word]))
    assert len(kept) == 2.2 * RATE
    assert len(voices.shorten_pauses(np.zeros(RATE))) == 0


@pytest.mark.parametrize("name", voices.SETS)
@pytest.mark.parametrize("variant", sorted(VARIANTS.keys() - {"day"}))
def test_the_split_supplies_every_variant_with_distinct_readers(name, variant):
    supply, calls = voices.read_split(voices.SPLIT, name), plan(variant)
    readers = voices.cast_readers(calls, supply, 0, False, np.random.default_rng(0))
    assert len(set(readers.values())) == len({call.talker for call in calls})
    for talker, reader in readers.items():
        assert sum(c.end - c.start - KEYING for c in calls if c.talker == talker) <= supply[reader]


def test_tuning_and_test_readers_are_disjoint_and_in_the_corpus():
    tune, test = (voices.read_split(voices.SPLIT, name).keys() for name in voices.SETS)
    assert not tune & test
    assert tune | test <= {
        u.speaker for u in librispeech.find_utterances(shared("LibriSpeech")).values()
    }


def test_repeated_voices_never_cross_roles():
    calls = plan_session(replace(VARIANTS["day"], transmissions=3000), np.random.default_rng(0))
    supply = voices.read_split(voices.SPLIT, "test")
    readers = voices.cast_readers(calls, supply, 0, True, np.random.default_rng(0))
    uses = Counter(readers.values())
    assert max(uses.values()) > 1
    assert all(uses[readers[talker]] == 1 for talker in controllers_of(calls))


def simulate(out, *options, status=0):
    corpus = ("--corpus", shared("LibriSpeech"))
    return run(
        SIMULATE, *corpus, "--sessions", 2, "--transmissions", 30, *options, out, status=status
    )


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    out = tmp_path_factory.mktemp("sim") / "a set"
    simulate(out)
    return out


def test_the_truth_matches_the_audio_and_stays_out_of_data(corpus):
    assert [path.name for path in (corpus / "data").iterdir()] == ["wav.scp"]
    truth, spans = read_data_dir(corpus / "truth"), read_rttm(corpus / "truth/ref.rttm")
    assert truth.recordings == read_data_dir(corpus / "data").recordings
    roles = truth.tables["utt2role"]
    rows = sorted((*segment, roles[name]) for name, segment in truth.segments.items())
    assert rows == [(*span[:3], role_of(span.label)) for span in spans] and len(rows) == 60
    for recording, source in truth.recordings.items():
        audio = read_audio(source, RATE)
        for _, start, end in truth.by_recording[recording].values():
            inside = audio[round(start * RATE) : round(end * RATE)]
            assert decibels(inside) > channel.LEVEL_DB - 20
            inside[:] = 0
        assert decibels(audio) < channel.LEVEL_DB - 49


def test_a_seed_fixes_the_bytes_and_stale_output_is_made_again(corpus, tmp_path):
    wav = "audio/test_standard_02.wav"
    simulate(tmp_path, "--seed", 1)
    assert (tmp_path / wav).read_bytes() != (corpus / wav).read_bytes()
    simulate(tmp_path)
    assert (tmp_path / wav).read_bytes() == (corpus / wav).read_bytes()
    assert "up to date" in simulate(tmp_path).stderr
    (tmp_path / wav).unlink()
    assert "wrote" in simulate(tmp_path).stderr


def test_a_foreign_folder_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "notes.txt" in simulate(tmp_path, status=1).stderr
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_more_traffic_than_the_readers_can_supply_is_refused(tmp_path):
    done = simulate(tmp_path / "out", "--transmissions", 2000, status=1)
    assert "no reader left" in done.stderr and not list(tmp_path.iterdir())


def test_the_demo_is_small_and_its_reference_fits_the_audio():
    assert (DEMO / "demo.opus").stat().st_size < 3e6
    audio, spans = read_audio(DEMO / "demo.opus", RATE), read_rttm(DEMO / "demo.rttm")
    assert len({span.label for span in spans}) == 7
    for _, start, end, _ in spans:
        assert decibels(audio[round(start * RATE) : round(end * RATE)]) > 45
        audio[round((start - 0.03) * RATE) : round((end + 0.03) * RATE)] = 0
    assert decibels(audio) < 25
