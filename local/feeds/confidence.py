"""Whether turns of high confidence are right."""

from collections.abc import Sequence

from spkseg.metrics.roles import Verdict, judge_roles
from spkseg.turns import Turn, spans_of

SURE = 0.99


def sure_verdicts(turns: Sequence[Turn], verdicts: Sequence[Verdict]) -> tuple[list[bool], int]:
    """Whether each sure turn is right, and the number of turns whose role the reference gives.

    The other way round from role errors: the reference is the answer to each of our turns.
    """
    spans, truth = spans_of(turns, "role"), [verdict.span for verdict in verdicts]
    judged = {v.span: v.correct for v in judge_roles(spans, truth) if v.said}
    sure = [span for span, turn in zip(spans, turns, strict=True) if turn.confidence >= SURE]
    return [judged[span] for span in sure if span in judged], len(judged)
