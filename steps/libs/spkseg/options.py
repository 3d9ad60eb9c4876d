"""Named options, derived from frozen config dataclasses.

A field made with `option` is an option. A field that holds another config contributes that
config's options, under the prefix that `group` gives it.
"""

import dataclasses
import math
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from spkseg.errors import SpksegError

T = TypeVar("T")
Config = TypeVar("Config")

COMMAND_LINE = "command line"


class Setting(NamedTuple):
    """An option as a user gave it. `origin` is its place, for messages."""

    name: str
    value: str
    origin: str

    @property
    def is_typed(self) -> bool:
        """Given for this one call, on the command line or as a keyword, and not in a conf file."""
        return self.origin == COMMAND_LINE or self.origin.endswith("()")


class Option(NamedTuple):
    path: tuple[str, ...]
    value: Any
    help: str
    choices: Sequence[str]
    low: float
    high: float
    metavar: str = ""
    section: str = ""


Named = tuple[str, Option]


def option(
    default: T,
    help: str,
    metavar: str = "",
    *,
    choices: Sequence[str] = (),
    low: float = -math.inf,
    high: float = math.inf,
) -> T:
    """A field that users can set. Its type is the default's: bool, int, float or str.

    `metavar` names its value in `--help`, such as SECONDS.
    """
    described = help, choices, low, high, metavar
    return dataclasses.field(default=default, metadata={"option": described})


def group(default: T, prefix: str = "", *, title: str = "") -> T:
    """A field that holds another config, whose options take `prefix` and stand under `title`."""
    return dataclasses.field(default=default, metadata={"prefix": prefix, "title": title})


def canonical(name: str) -> str:
    return name.lstrip("-").replace("-", "_").lower()


def options_of(config: Any) -> dict[str, Option]:
    """Every option of a config, with its present value."""

    def walk(node: Any, path: tuple[str, ...], prefix: str, title: str) -> Iterator[Named]:
        for field in dataclasses.fields(node):
            value, here, about = getattr(node, field.name), (*path, field.name), field.metadata
            if "prefix" in about:
                yield from walk(value, here, prefix + about["prefix"], about["title"] or title)
            elif "option" in about:
                spec = Option(here, value, *about["option"])
                yield prefix + field.name, spec._replace(section=title)

    return dict(walk(config, (), "", ""))


def format_value(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def unknown_option(setting: Setting, known: Iterable[str]) -> SpksegError:
    from difflib import get_close_matches

    close = get_close_matches(canonical(setting.name), list(known), n=1)
    hint = f"; did you mean '{close[0].replace('_', '-')}'?" if close else ""
    return SpksegError(f"{setting.origin}: unknown option '{setting.name}'{hint}")


def parse_value(setting: Setting, spec: Option) -> Any:
    def refuse(wanted: str) -> SpksegError:
        return SpksegError(
            f"{setting.origin}: {setting.name} must be {wanted}, not '{setting.value}'"
        )

    kind = type(spec.value)
    choices = ("true", "false") if kind is bool else spec.choices
    if choices:
        word = setting.value.lower()
        if word not in choices:
            raise refuse(" or ".join(choices))
        return word == "true" if kind is bool else word
    if kind is str:
        return setting.value
    try:
        number = kind(setting.value)
    except ValueError:
        raise refuse("a whole number" if kind is int else "a number") from None
    if not abs(number) < math.inf:
        raise refuse("finite")
    if number < spec.low:
        raise refuse(f"at least {spec.low:g}")
    if number > spec.high:
        raise refuse(f"at most {spec.high:g}")
    return number


def configure(config: Config, settings: Iterable[Setting]) -> Config:
    """A copy of `config` with the settings applied; later ones win."""
    known = options_of(config)
    changes: dict[str, Any] = {}
    for setting in settings:
        spec = known.get(canonical(setting.name))
        if spec is None:
            raise unknown_option(setting, known)
        node = changes
        for name in spec.path[:-1]:
            node = node.setdefault(name, {})
        node[spec.path[-1]] = parse_value(setting, spec)

    def rebuild(node: Any, wanted: dict[str, Any]) -> Any:
        values = {
            name: rebuild(getattr(node, name), value) if isinstance(value, dict) else value
            for name, value in wanted.items()
        }
        return dataclasses.replace(node, **values)

    return rebuild(config, changes)


def refuse_unused(
    settings: Iterable[Setting], defaults: Any, unused: Iterable[tuple[bool, Container[str], str]]
) -> None:
    """Refuse a typed setting that would have no effect.

    Each row of `unused` says whether it applies, to which names, and why. Switching off a part
    that is not in use is granted. A conf file serves many calls, so it may tune such parts too.
    """
    known, rows = options_of(defaults), [row[1:] for row in unused if row[0]]
    for setting in (setting for setting in settings if setting.is_typed):
        name = canonical(setting.name)
        value = parse_value(setting, known[name])
        if value if isinstance(value, bool) else value != known[name].value:
            for reason in (reason for names, reason in rows if name in names):
                raise SpksegError(f"--{name.replace('_', '-')} has no effect {reason}")


def settings_from(values: Mapping[str, Any], origin: str) -> list[Setting]:
    """Settings from keyword arguments or stored JSON. None means not given."""
    return [Setting(k, format_value(v), origin) for k, v in values.items() if v is not None]


def values_of(config: Any) -> dict[str, Any]:
    """The flat, JSON-ready form of a config; `settings_from` reads it back."""
    return {name: spec.value for name, spec in options_of(config).items()}
