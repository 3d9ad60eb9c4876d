"""From a run's turns and their words to its transcript."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.kaldi.rules import duration_of
from spkseg.transcription.callsigns import Callsign, Mention, Spotter
from spkseg.transcription.corrections import with_role_from_words, with_speakers_from_flights
from spkseg.transcription.threads import find_flights
from spkseg.turns import ROLES, Said, Turn


def thread_turns(
    data: DataDir,
    turns: Sequence[Turn],
    texts: Sequence[Sequence[str]],
    spotter: Spotter,
    listed: Collection[Callsign],
) -> list[Said]:
    """`texts` has each turn's likeliest first. Callsigns are decided for each pool as a whole."""
    said, on_radio = [], defaultdict(list)
    for turn, own in zip(turns, texts, strict=True):
        if turn.role in ROLES:
            on_radio[turn.recording].append((turn, own or [""]))
        else:
            said.append(Said(*turn, "", "".join(own[:1])))
    for recordings in data.pools.values():
        if rows := [row for name in recordings for row in on_radio[name]]:
            mentions = [_mentions(own, spotter) for _, own in rows]
            best = [own[0] for _, own in rows]
            heard = list(map(with_role_from_words, (turn for turn, _ in rows), best, mentions))
            starts = _starts(data, recordings)
            clock = np.array([starts[turn.recording] + turn.start for turn in heard])
            callsigns = find_flights(heard, clock, mentions, listed)
            corrected = with_speakers_from_flights(heard, callsigns)
            said += [Said(*t, *rest) for t, *rest in zip(corrected, callsigns, best, strict=True)]
    return sorted(said)


def _mentions(texts: Sequence[str], spotter: Spotter) -> dict[Mention, float]:
    counts = Counter(mention for text in texts for mention in dict.fromkeys(spotter.mentions(text)))
    return {mention: count / len(texts) for mention, count in counts.items()}


def _starts(data: DataDir, recordings: Sequence[str]) -> dict[str, float]:
    """By the recorder's clock if every name gives it, or else end to end."""
    if len(names := [name for name in map(data.recorder_name, recordings) if name]) == len(
        recordings
    ):
        return {recording: name.start for recording, name in zip(recordings, names, strict=True)}
    known = data.tables.get("reco2dur", {})
    seconds = [duration_of(data, name) if name in known else 0 for name in recordings[:-1]]
    return dict(zip(recordings, np.cumsum([0, *seconds]).tolist(), strict=True))
