"""What in a turn's text may be a callsign. Headings, altitudes, runways and frequencies are not."""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from spkseg.transcription.spoken import BREAK, DIGITS, LETTER, WORD, Token, tokens_of, words_in
from spkseg.transcription.telephony import AIRCRAFT, TELEPHONY

REGISTERED = "N"
# A number after or before one of these is something else.
BEFORE = words_in("""
    runway runways heading wind winds altimeter qnh squawk squawking maintain maintaining
    level speed point decimal gate ramp spot stand climb climbing descend descending passing
    leaving altitude ils rnav localizer gust gusts gusting visibility rvr boeing airbus
    embraer taxiway frequency channel above below
""")
AFTER = words_in("""
    knots knot degrees feet foot mile miles o'clock point decimal minutes minute seconds
    percent
""")
# And so is an aircraft type after one of these.
ARTICLES = ("a", "an", "the", "heavy", "super", "following", "company")
SIDES = {"left", "right", "center", "centre", "l", "r", "c"}
# These may follow a callsign, and these may stand around it at the ends of a turn.
WEIGHTS = ("heavy", "super")
COURTESY = WEIGHTS + words_in("""
    good day night evening morning afternoon bye thanks thank you roger and okay ok uh yeah
    yes hello
""")
LONGEST, LONGEST_NAME_WORDS = 5, 3
# Names are misheard by about this much, as difflib measures it.
NAME_LIKENESS = 0.8


class Callsign(NamedTuple):
    """`operator` is an ICAO code, REGISTERED, or empty if it is not known."""

    operator: str
    number: str

    def __str__(self) -> str:
        return self.operator + self.number

    @classmethod
    def parse(cls, written: str) -> "Callsign":
        """From ICAO form. A registration of letters is all number."""
        operator = re.match(r"[A-Z]*(?=\d)|", written)
        assert operator
        return cls(operator[0], written[operator.end() :])


class Mention(NamedTuple):
    """`opens` and `closes` say whether it is the first and the last thing of note in its turn."""

    callsign: Callsign
    opens: bool
    closes: bool
    is_heavy: bool


class Spotter:
    """`telephony` adds operators: from what they are called to their code."""

    def __init__(self, telephony: Mapping[str, str]) -> None:
        known = TELEPHONY | dict(telephony)
        self.names = {name.replace(" ", ""): code for name, code in known.items()}
        self.codes = {code.lower(): code for code in known.values()}
        self.nearest = lru_cache(None)(self._nearest)

    def mentions(self, text: str) -> list[Mention]:
        tokens, found = _without_inner_pauses(tokens_of(text)), []
        for first, stop in _runs(tokens):
            operator, named = self._operator(tokens[:first])
            number = "".join(token.value for token in tokens[first:stop])
            if operator == REGISTERED and named and not _is_registration(number, tokens[first - 1]):
                operator = ""
            if operator != REGISTERED:  # Whisper writes "twenty-two sixty-eight" as 20268
                number = re.sub(r"^([2-9])0(?=[1-9]\d\d$)", r"\1", number)
            before = [token.said for token in tokens[: first - named] if token.kind != BREAK]
            after = [token.said for token in tokens[stop:] if token.kind != BREAK]
            opens, closes = (len(set(words).difference(COURTESY)) for words in (before, after))
            is_heavy = "".join(after[:1]) in WEIGHTS
            is_other = _is_measure(number, tokens[first - 1 : first], tokens[stop : stop + 1])
            if len(number) <= LONGEST and (operator or not is_other):
                # An operator that was not recognised takes up to two words.
                place = opens <= (0 if operator else 2), not closes
                if number[0].isdigit() or (any(place) and not {"via", "taxi"} & set(before)):
                    found.append(Mention(Callsign(operator, number), *place, is_heavy))
        return found

    def _operator(self, before: Sequence[Token]) -> tuple[str, int]:
        """The operator that these tokens end with, and how many of them name it."""
        paused = int(bool(before) and before[-1].kind == BREAK)
        words = before[: len(before) - paused][-LONGEST_NAME_WORDS:]
        spelt = [""]
        for token in reversed(words):
            if token.kind in (WORD, LETTER):
                spelt.append(token.said + spelt[-1])
            else:
                break
        for count in range(len(spelt) - 1, 0, -1):
            if code := self.names.get(spelt[count]):
                return code, count + paused
        if paused or len(spelt) == 1:
            return "", 0
        if spelt[1] in ("november", "n", *AIRCRAFT):
            return REGISTERED, 1
        codes = (self.codes.get(spelt[1]), *map(self.nearest, spelt[1:3]))
        return next(((code, max(count, 1)) for count, code in enumerate(codes) if code), ("", 0))

    def _nearest(self, word: str) -> str:
        close = (
            get_close_matches(word, self.names, 1, NAME_LIKENESS)
            if len(word) > 4 and word not in COURTESY
            else []
        )
        return self.names[close[0]] if close else ""


def _without_inner_pauses(tokens: Sequence[Token]) -> list[Token]:
    """Recognisers put commas between the groups of one number, as in "37, 39"."""
    shape = "".join(
        {DIGITS: str(min(len(t.value), 3)), BREAK: ","}.get(t.kind, " ") for t in tokens
    )
    numbers = re.finditer(r"(?<!\d)(?<!\d,)(2,2|1,2|1(,1){2,4})(?!,?\d)", shape)
    inner = {k for number in numbers for k in range(*number.span())}
    return [token for k, token in enumerate(tokens) if token.kind != BREAK or k not in inner]


def _runs(tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
    """Digits with up to two letters after them, or a registration of five letters.

    Digits that go on too long hold a second number, so only their first four count.
    """
    kinds = "".join({DIGITS: "d", LETTER: "l"}.get(token.kind, " ") for token in tokens)
    for run in re.finditer(r"(d+)l{0,2}|(?<!l)l{5}(?![ld])", kinds):
        first, stop = run.span()
        if stop > run.end(1) > 0 and kinds[stop : stop + 1] == "d":  # that letter is an operator
            stop -= 1
        lengths = list(accumulate(len(token.value) for token in tokens[first:stop]))
        if lengths[-1] > LONGEST:
            stop = first + max(bisect(lengths, LONGEST - 1), 1)
        yield first, stop


def _is_registration(number: str, name: Token) -> bool:
    """A taxiway may be November too, and after a type the registration may be cut short."""
    return len(number) >= (3 if name.said in ("november", "n") else 4)


def _is_measure(number: str, before: Sequence[Token], after: Sequence[Token]) -> bool:
    last, following = ("".join(token.value.lower() for token in side) for side in (before, after))
    runway = re.fullmatch(r"(0?\d|[12]\d|3[0-6])([LRC]?)", number)
    is_runway = bool(runway and (runway[2] or following in SIDES))
    is_altitude = bool(re.fullmatch(r"\d+[05]00", number))
    is_type = (
        bool(re.fullmatch(r"7[0-8]7|3[2-58]0|32[01]|319|1[79][05]", number)) and last in ARTICLES
    )
    return is_type or last in BEFORE or following in AFTER or is_runway or is_altitude
