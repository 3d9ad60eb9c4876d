#!/usr/bin/env python3
"""Turn a recipe's command line and --config into shell assignments, for utils/parse_options.sh."""

import json
import re
import shlex
import sys
from pathlib import Path

from spkseg.cli.program import run
from spkseg.errors import SpksegError
from spkseg.io.store.conf import read_conf
from spkseg.options import Option, Setting, canonical, parse_value, unknown_option

HERE = "command line"
BARE = "\0"  # stands for the value of an option that was given without one


def declarations(script: str) -> dict[str, tuple[str, str]]:
    """Default and comment of each `name=default  # comment` line above the parser's own."""
    head = re.split(r"(?m)^\. \S*parse_options\.sh", script)[0]
    found = re.findall(r"(?m)^([a-z][a-z0-9_]*)=(.*?) +# (.*)$", head)
    return {name: (default, comment) for name, default, comment in found}


def usage(script: str) -> str:
    heading = re.match(r"#!.*\n((?:#.*\n)*)", script)
    lines = [line[2:] for line in heading[1].splitlines()] if heading else []
    options = {"config": ("", "name=value lines; the command line wins"), **declarations(script)}
    lines += ["", "options:"]
    for name, (default, comment) in options.items():
        shown = f" (default: {default})" if default.strip('"') and "$" not in default else ""
        lines.append(f"  --{name.replace('_', '-'):<20} {comment}{shown}")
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
    script = Path(sys.argv[1]).read_text(encoding="utf-8")
    words = sys.argv[2:]
    if {"-h", "--help"} & set(words):
        print(f"printf '%s\\n' {shlex.quote(usage(script))}; exit 0")
        return
    declared = declarations(script)
    forwarded = []
    for setting in settings_in(words):
        name = canonical(setting.name)
        default = declared.get(name, ("true",))[0]
        if setting.value == BARE:
            if default not in ("true", "false"):
                raise SpksegError(f"{setting.name} needs a value")
            setting = setting._replace(value="true")
        if name in declared:
            # The default tells the type, so that a bad value fails here and not inside `[ ]`.
            typed = True if default in ("true", "false") else 0 if default.isdecimal() else ""
            value = parse_value(setting, Option((), typed, "", (), 0, float("inf")))
            print(f"{name}={shlex.quote(str(value).lower() if typed is True else str(value))}")
        elif "forwarded[@]" in script:
            forwarded.append(f"--set={json.dumps(setting)}")
        else:
            raise unknown_option(setting, declared)
    print(f"forwarded=({shlex.join(forwarded)})")


if __name__ == "__main__":
    run(main, Path(sys.argv[1]).name)
