"""Data directories of synthetic voices that say vowels."""

import numpy as np
from scipy.signal import lfilter

from spkseg.io.audio.reading import write_wav
from spkseg.io.kaldi.archives import write_archive
from spkseg.io.store.text import write_table

VOWELS = np.array([[300, 2200, 2900], [700, 1200, 2500], [350, 900, 2300], [550, 1700, 2500]])


def speak(speaker, seed):
    """Twelve vowels between pauses, through a carbon or an electret microphone."""
    voice, random = np.random.default_rng(speaker), np.random.default_rng([speaker, seed])
    formants = VOWELS * voice.lognormal(0.1 * (speaker % 2), 0.08, VOWELS.shape)
    pitch, parts = voice.uniform(90, 130) * (1 + 0.8 * (speaker % 2)), [np.zeros(4000)]
    for number, vowel in enumerate(random.permutation(12) % 4):
        poles = 0.96 * np.exp(2j * np.pi * formants[vowel] * random.lognormal(0, 0.02, 3) / 8000)
        pulses = np.diff(np.arange(1801) * pitch * random.lognormal(0, 0.05) // 8000)
        sound = (
            lfilter([1], np.poly([*poles, *poles.conj()]).real, pulses) * np.hanning(1800) ** 0.3
        )
        parts += [2000 * sound / sound.std(), np.zeros(4000 * (number % 6 == 5))]
    samples = lfilter([1, 0.5 * (seed // 2)], [1], np.concatenate(parts))
    return random.normal(samples, 10)


def make_data(folder, speakers, seeds):
    said = {f"s{s}-{seed // 2}-{seed}": (s, seed) for s in speakers for seed in seeds}
    for name, (speaker, seed) in said.items():
        write_wav(folder / f"{name}.wav", speak(speaker, seed), 8000)
    write_table(folder / "wav.scp", {name: folder / f"{name}.wav" for name in said})
    write_table(folder / "utt2spk", {name: f"s{s}" for name, (s, _) in said.items()})
    write_table(folder / "spk2gender", {f"s{s}": "mf"[s % 2] for s in speakers})
    channels = {name: ("carbon", "electret")[seed // 2] for name, (_, seed) in said.items()}
    write_table(folder / "utt2channel", channels)
    vectors = (
        (
            name,
            np.random.default_rng(key).normal(np.random.default_rng(key[0]).normal(size=40), 0.3),
        )
        for name, key in said.items()
    )
    write_table(folder / "xvector.scp", write_archive(folder / "xvector.ark", vectors))
    return said
