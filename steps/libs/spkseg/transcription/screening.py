"""Keeping out text that Whisper invents: on noise, on very short bursts, and in loops."""

import re
from collections.abc import Iterable

from spkseg.transcription.whisper import Heard

# Mean log probabilities under which text is dropped, and the same for a burst under a second.
LEAST_SCORE, LEAST_SHORT_SCORE, SHORT_SECONDS = -1.5, -0.5, 1.0
MOST_NO_SPEECH = 0.6
# Fast controllers reach seven words a second, and Whisper spells a digit as a word.
MOST_WORDS_PER_SECOND = 9
# What Whisper learnt from subtitles, and says with confidence when it hears nothing.
STOCK = re.compile(
    r"\W*((thank you|thanks)( (very|so) much)?( for watching)?|bye(\W+bye)?|you|the end|music)?\W*"
    r"|.*(subscribe|subtitles by|for watching).*|\s*[\[(*♪].*",
    re.IGNORECASE | re.DOTALL,
)
# Three times a phrase, or five times a word, which "niner niner niner" is not.
LOOP = re.compile(r"\b((?:\w+\W+){2,12}?)\1{2,}.*|(\w{1,20}?\W{0,3})\2{4,}.*", re.DOTALL)


def screened(heard: Heard, seconds: float) -> list[str]:
    """The texts up to the first pass of any loop, or none if the best is not to be believed."""
    cut = (LOOP.sub(lambda loop: loop[1] or loop[2], f"{text} ") for text in heard.texts)
    texts = [" ".join(text.split()) for text in cut]
    least = LEAST_SHORT_SCORE if seconds < SHORT_SECONDS else LEAST_SCORE
    is_invented = (
        heard.score < least
        or heard.no_speech > MOST_NO_SPEECH
        or len(texts[0].split()) > MOST_WORDS_PER_SECOND * seconds
        or STOCK.fullmatch(texts[0])
    )
    return [] if is_invented else texts


def joined_beams(beams: Iterable[list[str]]) -> list[str]:
    """The texts of a turn, from those of its pieces."""
    return [" ".join(texts) for texts in zip(*filter(None, beams), strict=False)]
