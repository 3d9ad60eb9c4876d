"""An EM pass and T-normed scoring against Kaldi's tools, and the memory of training on 16 hours.

Frames are drawn from a mixture whose components overlap as those of a UBM of speech do: about
180 of 2,048 lie within the beam. Both sides are whole processes that read the same archive.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np
from harness import Cost, Row, time_command

from spkseg.io.kaldi.archives import read_archive, write_archive
from spkseg.io.kaldi.diag_gmm import write_diag_gmm
from spkseg.io.store.text import write_table
from spkseg.models.gmm import Gmm, map_adapt
from spkseg.models.gmm_scoring import offsets_from, score_models

COMPONENTS, DIMENSION, MEAN_SPREAD = 2048, 38, 0.58
TARGETS, COHORT, TOP = 10, 120, 5
SIDE_FRAMES, SIDE_SECONDS = 15_000, 150
# Kaldi takes minutes to score more.
MOST_SCORED_SIDES = 24
SENTENCE = "Many years ago they sailed to a tiny island in the middle of the ocean."


def compare(scratch: Path, quick: bool) -> Iterator[Row]:
    random = np.random.default_rng(0)
    shape = COMPONENTS, DIMENSION
    variances = (1 - MEAN_SPREAD**2) * random.lognormal(0, 0.2, shape)
    ubm = Gmm(np.full(COMPONENTS, 1 / COMPONENTS), random.normal(0, MEAN_SPREAD, shape), variances)

    def side() -> np.ndarray:
        chosen = random.integers(COMPONENTS, size=SIDE_FRAMES)
        return random.normal(ubm.means[chosen], np.sqrt(variances[chosen])).astype(np.float32)

    models = [map_adapt(ubm, ubm.statistics(side(), False), 16) for _ in range(TARGETS + COHORT)]
    np.save(scratch / "ubm.npy", ubm.pack())
    np.save(scratch / "offsets.npy", np.stack([offsets_from(ubm, model) for model in models]))
    has_kaldi = shutil.which("gmm-global-acc-stats")
    for number, gmm in enumerate([ubm, *models] if has_kaldi else ()):
        write_diag_gmm(scratch / "text", gmm.weights, gmm.means, gmm.variances)
        time_command(["gmm-global-copy", scratch / "text", scratch / f"{number}.gmm"])

    feats, selected = f"ark:{scratch}/feats.ark", f"ark:{scratch}/selected.ark"
    for sides in (1,) if quick else (1, 24, 96):
        write_archive(scratch / "feats.ark", ((f"side{k:02d}", side()) for k in range(sides)))
        size = f"{sides * SIDE_SECONDS / 60:g} min"
        accumulate = ["gmm-global-acc-stats", scratch / "0.gmm", feats, scratch / "acc"]
        yield Row(
            f"EM pass, {COMPONENTS} x {DIMENSION}, {size}",
            time_command([sys.executable, __file__, "accumulate", scratch], 3),
            "Kaldi gmm-global-acc-stats",
            time_command(accumulate) if has_kaldi else None,
        )
        if sides > MOST_SCORED_SIDES:
            continue
        likes = ["gmm-global-get-frame-likes", "--average", f"--gselect={selected}"]
        commands: list[list[object]] = [
            ["gmm-gselect", f"--n={TOP}", scratch / "0.gmm", feats, selected],
            *(
                [*likes, scratch / f"{k}.gmm", feats, "ark:/dev/null"]
                for k in range(len(models) + 1)
            ),
        ]
        costs = [time_command(command) for command in commands if has_kaldi]
        yield Row(
            f"Scoring {TARGETS} + {COHORT} T-norm models, {size}",
            time_command([sys.executable, __file__, "score", scratch], 3),
            "Kaldi gmm-gselect, gmm-global-get-frame-likes",
            Cost(*np.sum([cost[:2] for cost in costs], axis=0)) if costs else None,
        )
    yield training(scratch, 0.25 if quick else 16)


def training(scratch: Path, hours: float) -> Row:
    """Each side is another stretch of one long recording of synthetic voices."""
    from spkseg.io.audio.reading import read_audio, write_wav

    voices = []
    for voice in ("slt", "rms", "awb"):
        subprocess.run(["flite", "-voice", voice, SENTENCE, scratch / "said.wav"], check=True)
        voices.append(read_audio(scratch / "said.wav", 8000))
    samples = np.resize(np.concatenate(voices), 8000 * (SIDE_SECONDS + 5))
    write_wav(scratch / "long.wav", np.random.default_rng(0).normal(samples, 10), 8000)
    starts = {f"side{k:03d}": k / 100 for k in range(round(hours * 3600 / SIDE_SECONDS))}
    data = scratch / "data"
    write_table(data / "wav.scp", dict.fromkeys(starts, scratch / "long.wav"))
    write_table(data / "utt2spk", {name: name for name in starts})
    write_table(data / "segments", {k: f"{k} {t} {t + SIDE_SECONDS}" for k, t in starts.items()})
    options = ["--systems", "mfcc", "--mfcc-mixtures", COMPONENTS, "--fusion", "false"]
    command = ["spkseg", "train-background", data, "--out", scratch / "model", *options]
    return Row(f"train-background, mfcc at {COMPONENTS}, {hours:g} h", time_command(command))


def main(task: str, scratch: Path) -> None:
    ubm = Gmm.unpack(np.load(scratch / "ubm.npy"))
    sides = (frames for _, frames in read_archive(scratch / "feats.ark"))
    if task == "accumulate":
        np.save(scratch / "acc.npy", reduce(add, map(ubm.statistics, sides)).sums)
        return
    offsets = np.load(scratch / "offsets.npy")
    for frames in sides:
        targets, cohort = np.split(score_models(ubm, offsets, [frames], TOP)[0], [TARGETS])
        print(*(targets - cohort.mean()) / cohort.std())


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
