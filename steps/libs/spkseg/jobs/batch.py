"""Work on many recordings, of which any may fail alone."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import TypeVar

from spkseg.errors import SpksegError
from spkseg.kernels.processes import forked_map
from spkseg.kernels.threads import parallel_map
from spkseg.progress import progress

log = logging.getLogger(__name__)
T = TypeVar("T")


def attempt_each(
    task: Callable[[str], T],
    names: Collection[str],
    failed: dict[str, str],
    what: str,
    forks: bool = False,
) -> Iterator[tuple[str, T]]:
    """Each name with its result, in order, on all cores. `failed` gets the causes of the others.

    With `forks`, the task must suit `forked_map`.
    """

    def attempt(name: str) -> tuple[str, list[T], str]:
        try:
            return name, [task(name)], ""
        except OSError:  # such as a full disk; what reading a recording raises is an AudioError
            raise
        except Exception as error:
            log.debug("%s failed", name, exc_info=True)
            kind = "" if isinstance(error, SpksegError) else f"{name}: {type(error).__name__}: "
            cause = " ".join(f"{kind}{error}".split())
            return name, [], cause.encode(errors="backslashreplace").decode()

    outcomes = forked_map(attempt, names) if forks else parallel_map(attempt, names)
    for name, results, cause in progress(outcomes, what, len(names)):
        if results:
            yield name, results[0]
        else:
            failed[name] = cause


def report_failures(failed: Mapping[str, str], recordings: int) -> None:
    """Name each failed recording. If all `recordings` failed, raise."""
    if len(failed) == recordings and len(causes := set(failed.values())) == 1:
        raise SpksegError(*causes)
    for name in sorted(failed):
        log.error("recording %s failed: %s", name, failed[name])
    if failed and len(failed) == recordings:
        raise SpksegError("no recording could be read")
