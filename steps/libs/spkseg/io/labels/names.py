"""Labels as people type them, brought to one spelling for each role and speaker."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from spkseg.errors import SpksegError
from spkseg.io.audio.recordings import as_id
from spkseg.io.store.text import Line, composed
from spkseg.turns import ROLES, SPEAKER, UNKNOWN, UNSCORED, role_of

log = logging.getLogger(__name__)

_OUTER_PUNCTUATION = re.compile(r"^[\W_]+|(?<![\W_])[\W_]+$")


class LabelRow(NamedTuple):
    """A labelled stretch and where it was read. `recording` is empty if the file names none.

    `is_corrected` is False where a column `corrected` says that the label is still the system's.
    """

    line: Line
    recording: str
    start: float
    end: float
    label: str
    is_corrected: bool = True

    def error(self, cause: str) -> SpksegError:
        return self.line.error(f"'{self.label}' at {self.start:g} s {cause}")


@lru_cache(1024)
def tidy_label(text: str) -> str:
    """One word. One that has a role or is not scored is in lower case, without punctuation."""
    label = as_id("_".join(composed(text).split()))
    bare = _OUTER_PUNCTUATION.sub("", label)
    if bare.lower() in ("", *UNSCORED):
        return bare.lower() or UNKNOWN
    role = role_of(bare)
    return role + bare[len(role) :] if role else label


def joint_label(line: Line, role: str, speaker: str) -> str:
    """One label for a role and a speaker, such as `pilot_DAL5`. The role decides."""
    if not role.strip() or not speaker.strip():
        return tidy_label(role.strip() or speaker)
    role, speaker = tidy_label(role), tidy_label(speaker)
    if role in UNSCORED:
        return role
    if role.lower() == SPEAKER or role_of(speaker) == role:
        return speaker
    if role_of(speaker):
        log.info("%s: the role is %s, so the speaker %s is ignored", line.place, role, speaker)
        return role
    return tidy_label(f"{role}_{speaker}")


def usual_spellings(labels: Iterable[str]) -> dict[str, str]:
    """For each of `Tower`, `tower` and `Tower.`, the commonest of them."""
    counts, usual = Counter(labels), dict[str, str]()
    ranked = sorted(counts, key=lambda label: (-counts[label], label))
    return {label: usual.setdefault(_essence(label), label) for label in ranked}


def require_one_spelling(rows: Sequence[LabelRow]) -> None:
    """For RTTM, where md-eval takes `Tower` and `tower` for two speakers."""
    seen: dict[tuple[str, str], LabelRow] = {}
    for row in rows:
        first = seen.setdefault((row.recording, _essence(row.label)), row)
        if first.label != row.label:
            raise row.error(
                f"is nearly '{first.label}' on line {first.line.number}; "
                "spell one speaker one way, or name two apart"
            )


def require_clear_roles(rows: Sequence[LabelRow]) -> None:
    """Among labels with roles, `ATC` or `piolt` would drop out of the count of role errors."""
    first_rows = {row.label: row for row in reversed(rows)}
    if not any(map(role_of, first_rows)):
        return
    for label, row in first_rows.items():
        role = role_of(label)
        if not role and label not in UNSCORED and not label.lower().startswith(SPEAKER):
            raise row.error(
                "has no role, though other labels have; start it with controller or pilot, "
                "or with speaker if it is neither"
            )
        if all(name in label.lower() for name in ROLES):
            raise row.error("names both roles; label it mixed")
        if role in first_rows and re.fullmatch(f"{role}[a-z]+", label):
            raise row.error(f"may be a misspelt '{role}'; put a space before a speaker's name")


@lru_cache(1024)
def _essence(label: str) -> str:
    """What is left without case, outer punctuation and the gap in `pilot 2`."""
    return re.sub(r"(?<=[a-z])[-_](?=\d)", "", _OUTER_PUNCTUATION.sub("", label).casefold())
