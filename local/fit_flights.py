#!/usr/bin/env python3
"""Fit the weights of diarization/flights.py, and score each feed under those from the others.

Prints and saves OUT/flights.csv: the share of pilot transmissions that go to the wrong speaker.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import resample_poly
from sklearn.linear_model import LogisticRegression

from feeds.flights import read_flights, turns_at, wrong_speakers
from feeds.turns import Diarized, airport, diarized_feeds
from spkseg.cli.program import Parser, run
from spkseg.diarization.clustering import Dendrogram
from spkseg.diarization.flights import JOINING_ODDS, exchange_cues, voice_similarity
from spkseg.diarization.speaker_model import SpeakerModel
from spkseg.errors import SpksegError
from spkseg.io.store.networks import SPEAKER_MODEL, read_network
from spkseg.kernels.threads import parallel_map
from spkseg.pipeline.pretrained import EmbeddingModel
from spkseg.reports.tables import Table, format_tables, save_tables
from spkseg.turns import PILOT

CAPTION = "Pilot transmissions given to the wrong speaker, each feed under the others' weights."
TIME, CALLSIGNS, OWN, PRETRAINED = [0, 1], [2, 3, 4], [5], [6]
SYSTEMS = {
    "time and callsigns": TIME + CALLSIGNS,
    "time and our embedding": TIME + OWN,
    "default": TIME + CALLSIGNS + OWN,
    "time and the pretrained embedding": TIME + PRETRAINED,
    "with --embedding-model": TIME + CALLSIGNS + OWN + PRETRAINED,
}


class Feed(NamedTuple):
    """The cues of its pilot turns' pairs; and each labelled row's flight and pilot turn, or -1."""

    cues: np.ndarray
    flights: np.ndarray
    turns: np.ndarray

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The cues of each pair of rows with two turns, and whether they are one flight's."""
        i, j = np.nonzero((self.turns[:, None] > self.turns) & (self.turns >= 0))
        return self.cues[self.turns[i], self.turns[j]], self.flights[i] == self.flights[j]


def feed_from(
    found: Diarized, labels: Path, unheard: Path | None, pretrained: EmbeddingModel | None
) -> Feed:
    pilots = np.flatnonzero(~found.is_controller)
    paths = sorted(unheard.glob(f"{airport(found.name)}.npz")) if unheard else []
    own = SpeakerModel.of(read_network(paths[0] if paths else SPEAKER_MODEL))
    embeddings = [own.embed([found.turns[k].cepstra for k in pilots])]
    if pretrained:
        wide = (resample_poly(found.clips[k], 2, 1, window=("kaiser", 9.0)) for k in pilots)
        embeddings.append(np.array(list(parallel_map(pretrained.extractor.embed, wide))))
    cues = exchange_cues(found.turns, found.is_controller)
    rows = [row for row in read_flights(labels / f"{found.name}.tsv") if row.role == PILOT]
    place = np.full(len(found.turns) + 1, -1)
    place[pilots] = np.arange(len(pilots))
    return Feed(
        np.dstack([cues, *map(voice_similarity, embeddings)]),
        np.array([row.flight for row in rows]),
        place[turns_at(rows, np.array([turn[1:3] for turn in found.turns]))],
    )


def fit_weights(feeds: Sequence[Feed], columns: list[int]) -> np.ndarray:
    cues, is_same = map(np.concatenate, zip(*(feed.pairs() for feed in feeds), strict=True))
    regression = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
    return regression.fit(cues[:, columns], is_same).coef_[0]


def held_out_errors(feeds: Sequence[Feed], columns: list[int]) -> list[int]:
    errors = []
    for feed in feeds:
        weights = fit_weights([other for other in feeds if other is not feed], columns)
        speakers = Dendrogram(feed.cues[..., columns] @ weights).cut(JOINING_ODDS)
        errors.append(wrong_speakers(feed.flights.tolist(), np.r_[speakers, -1][feed.turns]))
    return errors


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("audio", type=Path, metavar="AUDIO", help="a folder of feeds")
    parser.add_argument("flights", type=Path, metavar="FLIGHTS", help="a folder of their labels")
    parser.add_argument("out", type=Path, metavar="OUT")
    unheard = "a speaker model AIRPORT.npz for each airport that the shipped one has heard"
    parser.add_argument("--unheard", type=Path, metavar="DIR", help=unheard)
    parser.add_argument("--embedding-model", metavar="FILE.onnx|HUB_ID")
    args = parser.parse_args()
    pretrained = EmbeddingModel.find(args.embedding_model) if args.embedding_model else None
    named = {
        f.name: feed_from(f, args.flights, args.unheard, pretrained)
        for f in diarized_feeds([args.audio])
    }
    if len(feeds := list(named.values())) < 2:
        raise SpksegError(f"{args.audio}: leaving a feed out needs two of them")
    rows, sizes = [], np.array([len(feed.flights) for feed in feeds])
    for system, columns in SYSTEMS.items():
        if max(columns) < feeds[0].cues.shape[2]:
            errors = held_out_errors(feeds, columns)
            shares = dict(
                zip((f"{n}_%" for n in named), 100 * np.divide(errors, sizes), strict=True)
            )
            weights = " ".join(f"{weight:.2f}" for weight in fit_weights(feeds, columns))
            total = 100 * sum(errors) / sizes.sum()
            rows.append({"cues": system, **shares, "wrong_%": total, "weights_from_all": weights})
    tables = [Table("flights", CAPTION, rows)]
    save_tables(args.out, tables)
    print(format_tables(tables))


if __name__ == "__main__":
    run(main)
