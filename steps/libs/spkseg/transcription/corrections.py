"""What the words say about roles, and the callsigns about speakers."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import count

import numpy as np

from spkseg.transcription.callsigns import Mention
from spkseg.turns import CONTROLLER, PILOT, Turn

# Log odds of a controller. A pilot signs off with the callsign, and a controller starts with it.
CLOSING_ODDS, OPENING_ODDS, PHRASE_ODDS = -2.0, 1.0, 2.0
CONTROLLERS_PHRASES = re.compile(
    r"\b(winds? (is )?(\d|calm)|radar contact|caution|say again|traffic is)",
    re.IGNORECASE,
)
PILOTS_PHRASES = re.compile(
    r"\b(with you|request(ing)?|we're|we'll|we are|we'd|in sight|wilco|with information)\b",
    re.IGNORECASE,
)


def with_role_from_words(turn: Turn, text: str, mentions: Mapping[Mention, float]) -> Turn:
    """Only a doubtful role can change. Its speaker is then empty."""
    named = [m for m in mentions if m.callsign.operator and m.opens != m.closes]
    odds = sum(mentions[m] * (OPENING_ODDS if m.opens else CLOSING_ODDS) for m in named)
    odds += PHRASE_ODDS * (
        bool(CONTROLLERS_PHRASES.search(text)) - bool(PILOTS_PHRASES.search(text))
    )
    for_role = turn.confidence * np.exp(odds if turn.role == CONTROLLER else -odds)
    right = float(for_role / (for_role + 1 - turn.confidence))
    if right >= 0.5:
        return turn._replace(confidence=right)
    role = PILOT if turn.role == CONTROLLER else CONTROLLER
    return turn._replace(role=role, speaker="", confidence=1 - right)


def with_speakers_from_flights(turns: Sequence[Turn], callsigns: Sequence[str]) -> list[Turn]:
    """Each flight's pilot turns get one speaker: its usual one, unless another flight has that.

    A pilot's turn without a callsign goes with the flight that its speaker mostly is.
    """
    votes = Counter(
        (callsign, turn.speaker)
        for turn, callsign in zip(turns, callsigns, strict=True)
        if callsign and turn.speaker and turn.role == PILOT
    )
    taken = {turn.speaker for turn in turns}
    unused = (name for number in count(1) if (name := f"{PILOT}{number}") not in taken)
    speaker_of: dict[str, str] = defaultdict(lambda: next(unused))
    flight_of: dict[str, str] = {}
    for (callsign, speaker), _ in votes.most_common():
        if flight_of.setdefault(speaker, callsign) == callsign:
            speaker_of.setdefault(callsign, speaker)
    controllers = [turn.speaker for turn in turns if turn.role == CONTROLLER and turn.speaker]
    on_duty, corrected = (controllers or [f"{CONTROLLER}1"])[0], []
    for turn, callsign in zip(turns, callsigns, strict=True):
        if turn.role == CONTROLLER:
            speaker = on_duty = turn.speaker or on_duty
        elif flight := callsign or flight_of.get(turn.speaker):
            speaker = speaker_of[flight]
        else:
            speaker = turn.speaker or next(unused)
        corrected.append(turn._replace(speaker=speaker))
    return corrected
