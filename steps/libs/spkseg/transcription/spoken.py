"""Text as words, digits and letters, however a recogniser has spelt them."""

import re
from typing import NamedTuple

WORD, DIGITS, LETTER, BREAK = "word", "digits", "letter", "break"


def words_in(text: str) -> tuple[str, ...]:
    return tuple(text.split())


_SMALL = words_in("""
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen
""")
_TENS = words_in("""
    twenty thirty forty fifty sixty seventy eighty ninety
""")
_ALPHABET = words_in("""
    alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima mike november
    oscar papa quebec romeo sierra tango uniform victor whiskey xray yankee zulu
""")
NUMBERS = (
    {word: str(value) for value, word in enumerate(_SMALL)}
    | {word: f"{tens}0" for tens, word in enumerate(_TENS, 2)}
    | {"niner": "9", "tree": "3", "fife": "5", "fower": "4"}
)
LETTERS = {
    word: word[0].upper() for word in (*_ALPHABET, "alfa", "juliett", "whisky", "fox", "mic")
}
REPEATS = {"double": 2, "triple": 3}
ZEROS = {"hundred": "00", "thousand": "000"}
# A frequency; a group of thousands; digits, with letters written on to them; a word; a pause.
_PIECE = re.compile(
    r"(?P<point>\b1[1-3]\d\.\d+)|(?P<digits>\d+(?:,000|,[1-9]00\b)?)(?P<letters>[a-z]{1,2}\b)?"
    r"|(?P<word>[^\W\d_]+(?:'\w+)?)|(?P<pause>[,.;:?!](?!\d))"
)


class Token(NamedTuple):
    """`value` is the digits or the letter, or else the word. `said` is the word as it stood."""

    kind: str
    value: str
    said: str


def tokens_of(text: str) -> list[Token]:
    tokens: list[Token] = []
    for piece in _PIECE.finditer(text.lower().replace("x-ray", "xray").replace("x ray", "xray")):
        if piece["point"]:
            tokens.append(Token(WORD, "frequency", piece[0]))
        elif digits := piece["digits"]:
            _add_digits(tokens, digits.replace(",", ""), digits)
            if (letters := piece["letters"] or "") in ("st", "nd", "rd", "th"):
                continue
            tokens += [Token(LETTER, letter.upper(), letter) for letter in letters]
        elif piece["pause"]:
            tokens.append(Token(BREAK, "", ""))
        else:
            _add_word(tokens, piece["word"])
    return tokens


def _add_word(tokens: list[Token], word: str) -> None:
    last = tokens[-1] if tokens else Token(BREAK, "", "")
    if word in NUMBERS:
        _add_digits(tokens, NUMBERS[word], word)
    elif last.kind == DIGITS and word in ZEROS:
        tokens[-1] = Token(DIGITS, last.value + ZEROS[word], word)
    elif last.kind == DIGITS and word in ("oh", "o"):
        tokens.append(Token(DIGITS, "0", word))
    elif word in LETTERS:
        tokens.append(Token(LETTER, LETTERS[word], word))
    else:
        tokens.append(Token(WORD, word, word))


def _add_digits(tokens: list[Token], digits: str, said: str) -> None:
    last = tokens[-1].said if tokens else ""
    is_unit = len(digits) == 1 and digits != "0" and not said.isdigit()
    if last in REPEATS and len(digits) == 1:
        tokens[-1] = Token(DIGITS, digits * REPEATS[last], "")
    elif last in _TENS and is_unit:
        tokens[-1] = Token(DIGITS, tokens[-1].value[:-1] + digits, "")
    elif last in ZEROS and not said.isdigit() and digits != "0":  # "two hundred twenty"
        tokens[-1] = Token(DIGITS, tokens[-1].value[: -len(digits)] + digits, said)
    else:
        tokens.append(Token(DIGITS, digits, said))
