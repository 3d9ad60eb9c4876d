"""The one exception that users are meant to see, and what its messages must not show."""

import re


class SpksegError(Exception):
    """A fault in input, options or environment. The message names the place and the cause."""


def without_secrets(text: str) -> str:
    """Takes the user, the password and the query out of any address in it."""
    return re.sub(r"(/[^\s?]*)\?\S+", r"\1", re.sub(r"(?s)(\w://?).*@", r"\1", text))
