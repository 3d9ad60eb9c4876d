"""From a run's turns and their words to its transcript."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spkseg.io.audio.recorder_names import seconds_of
from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.kaldi.rules import duration_of
from spkseg.io.labels.callsign_lists import read_callsigns, read_telephony
from spkseg.options import option
from spkseg.transcription.callsigns import Callsign, Mention, Spotter
from spkseg.transcription.corrections import with_role_from_words, with_speakers_from_flights
from spkseg.transcription.threads import find_flights
from spkseg.turns import ROLES, Said, Turn


@dataclass(frozen=True)
class CallsignConfig:
    callsigns: str = option("", "the flights that are known to be about", "FILE")
    telephony: str = option("", "more operators, in lines like: BAW speedbird", "FILE")

    def read(self) -> tuple[Spotter, set[Callsign]]:
        spotter = Spotter(read_telephony(Path(self.telephony)) if self.telephony else {})
        listed = read_callsigns(Path(self.callsigns)) if self.callsigns else set()
        return spotter, set(map(Callsign.parse, listed))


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
            mentions = [mention_shares(own, spotter) for _, own in rows]
            best = [own[0] for _, own in rows]
            heard = list(map(with_role_from_words, (turn for turn, _ in rows), best, mentions))
            starts = _starts(data, recordings)
            clock = np.array([starts[turn.recording] + turn.start for turn in heard])
            callsigns = find_flights(heard, clock, mentions, listed)
            corrected = with_speakers_from_flights(heard, callsigns)
            said += [Said(*t, *rest) for t, *rest in zip(corrected, callsigns, best, strict=True)]
    return sorted(said)


def mention_shares(texts: Sequence[str], spotter: Spotter) -> dict[Mention, float]:
    counts = Counter(mention for text in texts for mention in dict.fromkeys(spotter.mentions(text)))
    return {mention: count / len(texts) for mention, count in counts.items()}


def _starts(data: DataDir, recordings: Sequence[str]) -> dict[str, float]:
    """By the clock if that is known for all, or else end to end."""
    if all(name in data.start_times for name in recordings):
        return {name: seconds_of(data.start_times[name]) for name in recordings}
    known = data.tables.get("reco2dur", {})
    seconds = [duration_of(data, name) if name in known else 0 for name in recordings[:-1]]
    return dict(zip(recordings, np.cumsum([0, *seconds]).tolist(), strict=True))
