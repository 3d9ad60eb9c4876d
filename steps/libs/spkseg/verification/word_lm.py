"""The WLM system: recognising speakers by the pairs of words that they use."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from spkseg.errors import SpksegError
from spkseg.models.bigrams import BigramModel
from spkseg.options import option
from spkseg.verification.common import CommonModels, Fit
from spkseg.verification.recogniser import Recogniser, Scorer
from spkseg.verification.side import Side

# Words are numbered from 2. The break both ends a sentence and starts the next.
BREAK, UNKNOWN = 0, 1
BREAK_MARK = "."
SENTENCE_PAUSE_SECONDS = 0.3  # longer than the pauses between words
_NOT_WORDS = re.compile(r"<[^>]*>|\[[^\]]*\]|\+\S*\+|\(\d+\)")
_WORD_OR_BREAK = re.compile(r"\w+(?:['-]\w+)*|[.?!]")


@dataclass(frozen=True)
class WordConfig:
    vocabulary: int = option(20000, "most frequent background words that are kept", low=1)
    matching: str = option(
        "claimant",
        "score the bigrams that the claimant has said, or all that match the vocabulary",
        choices=("claimant", "vocabulary"),
    )


def words_of(text: str) -> list[str]:
    """Lower-case words and sentence breaks, without marks such as [noise] or <unk>."""
    found = _WORD_OR_BREAK.findall(_NOT_WORDS.sub(" ", text.lower().replace("\u2019", "'")))
    return [BREAK_MARK if word in "?!" else word for word in found]


def with_breaks(timed: Iterable[tuple[float, float, str]]) -> list[str]:
    """The words of (start, end, token) rows, with a pseudo sentence break at each pause."""
    words: list[str] = []
    last_end = np.inf
    for start, end, token in timed:
        if said := words_of(token):
            words += [BREAK_MARK] * (start - last_end >= SENTENCE_PAUSE_SECONDS) + said
            last_end = end
    return words


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.size = len(words) + 2
        self._numbers = {word: n for n, word in enumerate(words, 2)} | {BREAK_MARK: BREAK}

    @classmethod
    def most_frequent(cls, texts: Iterable[Sequence[str]], limit: int) -> "Vocabulary":
        counts = Counter(word for text in texts for word in words_of(" ".join(text)))
        del counts[BREAK_MARK]
        return cls(sorted(counts, key=lambda word: (-counts[word], word))[:limit])

    def bigrams(self, words: Sequence[str]) -> np.ndarray:
        """Those of one utterance, whose words may be as they were typed."""
        said = words_of(" ".join(words))
        numbers = [BREAK, *(self._numbers.get(word, UNKNOWN) for word in said), BREAK]
        return np.array([h * self.size + w for h, w in pairwise(numbers) if h or w], np.int64)


def score_words(
    claimants: Sequence[BigramModel | None],
    tests: Sequence[np.ndarray],
    background: BigramModel,
    matching: str,
) -> np.ndarray:
    """Tests by claimants: the mean log ratio over matching bigrams, NaN where none match."""
    owners = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
    distinct, index = np.unique(np.concatenate(tests), return_inverse=True)
    in_vocabulary = (np.array(np.divmod(distinct, background.size)) != UNKNOWN).all(axis=0)
    baseline = background.log_probabilities(distinct)
    scores = np.full((len(tests), len(claimants)), np.nan)
    for column, model in enumerate(claimants):
        if model:
            matches = in_vocabulary & (matching == "vocabulary" or np.isin(distinct, model.seen))
            ratios = (model.log_probabilities(distinct) - baseline) * matches
            sums, counts = (np.bincount(owners, x[index], len(tests)) for x in (ratios, matches))
            np.divide(sums, counts, out=scores[:, column], where=counts > 0)
    return scores


class WordSystem(Recogniser[WordConfig]):
    """A speaker's model is the list of their bigrams."""

    cohort_limit = 100

    @classmethod
    def train(
        cls, config: WordConfig, common: CommonModels, sides: Sequence[Side], fit: Fit
    ) -> Self:
        vocabulary = Vocabulary.most_frequent((side.words for side in sides), config.vocabulary)
        if not vocabulary.words:
            raise SpksegError(
                "the wlm system needs words: a text or words.ctm in the data directory"
            )
        arrays = {
            "vocabulary": np.frombuffer(" ".join(vocabulary.words).encode(), np.uint8),
            "bigrams": np.concatenate([vocabulary.bigrams(side.words) for side in sides]),
        }
        return cls(config, common, arrays)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.arrays["vocabulary"].tobytes().decode().split())

    def enrol(self, sides: Sequence[Side]) -> np.ndarray:
        return np.concatenate([self.vocabulary.bigrams(side.words) for side in sides])

    def scorer(self, models: Sequence[np.ndarray]) -> Scorer:
        size = self.vocabulary.size
        background = BigramModel(self.arrays["bigrams"], size)
        claimants = [BigramModel(model, size) if len(model) else None for model in models]

        def score(tests: Sequence[Side], which: np.ndarray) -> np.ndarray:
            said = [self.vocabulary.bigrams(test.words) for test in tests]
            chosen = [claimants[index] for index in which]
            return score_words(chosen, said, background, self.config.matching)

        return score
