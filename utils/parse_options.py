#!/usr/bin/env python3
"""Turn a recipe's command line and --config into shell assignments, for utils/parse_options.sh.

usage: parse_options.py RECIPE ABOUT N "NAME HELP"{N} DEFAULT{N} [WORD...]
"""

import json
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from spkseg.cli.program import run
from spkseg.errors import SpksegError
from spkseg.io.store.conf import read_conf
from spkseg.options import Option, Setting, canonical, parse_value, unknown_option

HERE = "command line"
BARE = "\0"  # stands for the value of an option that was given without one
OTHERS = "..."  # a recipe that declares this hands on the options that are not its own


class Declared(NamedTuple):
    default: str
    help: str


def usage(about: str, declared: dict[str, Declared]) -> str:
    options = {"config": Declared("", "name=value lines; the command line wins"), **declared}
    lines = [about, "", "options:"]
    for name, (default, help) in options.items():
        flag = name if name == OTHERS else "--" + name.replace("_", "-")
        lines.append(f"  {flag:<22} {help}" + (f" (default: {default})" if default else ""))
    return "\n".join(lines)


def handed_on(text: str) -> Setting:
    """One of the "${forwarded[@]}" of another recipe: a setting and the place that it came from."""
    try:
        return Setting(*map(str, json.loads(text)))
    except (ValueError, TypeError):
        raise SpksegError(f"{HERE}: unknown option '--set'") from None


def settings_in(words: list[str]) -> list[Setting]:
    settings = []
    while words:
        word, *words = words
        name, equals, value = word.partition("=")
        if not name.startswith("--"):
            raise SpksegError(f"unexpected argument '{word}'; options are --name value")
        if not equals and words and not words[0].startswith("--"):
            value, *words = words
        elif not equals:
            value = BARE
        settings.append(handed_on(value) if name == "--set" else Setting(name, value, HERE))
    confs = [setting.value for setting in settings if setting.name == "--config"]
    if BARE in confs:
        raise SpksegError("--config needs a value")
    from_files = [setting for conf in confs if conf for setting in read_conf(Path(conf))]
    return from_files + [setting for setting in settings if setting.name != "--config"]


def main() -> None:
    about, count, rest = sys.argv[2], int(sys.argv[3]), sys.argv[4:]
    lines, defaults, words = rest[:count], rest[count : 2 * count], rest[2 * count :]
    declared = {}
    for line, default in zip(lines, defaults, strict=True):
        name, _, help = line.partition(" ")
        declared[name] = Declared(default, help.strip())
    if {"-h", "--help"} & set(words):
        print(f"printf '%s\\n' {shlex.quote(usage(about, declared))}; exit 0")
        return
    forwards = declared.pop(OTHERS, None) is not None
    forwarded = []
    for setting in settings_in(words):
        name = canonical(setting.name)
        default = declared[name].default if name in declared else "true"
        if setting.value == BARE:
            if default not in ("true", "false"):
                raise SpksegError(f"{setting.name} needs a value")
            setting = setting._replace(value="true")
        if name in declared:
            # The default tells the type, so that a bad value fails here and not inside `[ ]`.
            typed = True if default in ("true", "false") else 0 if default.isdecimal() else ""
            value = parse_value(setting, Option((), typed, "", (), 0, float("inf")))
            print(f"{name}={shlex.quote(str(value).lower() if typed is True else str(value))}")
        elif forwards:
            forwarded.append(f"--set={json.dumps(setting)}")
        else:
            raise unknown_option(setting, declared)
    print(f"forwarded=({shlex.join(forwarded)})")


if __name__ == "__main__":
    run(main, Path(sys.argv[1]).name)
