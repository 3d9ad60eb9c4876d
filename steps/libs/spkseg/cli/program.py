"""What every program shares: Kaldi-style arguments, logging, and errors without a traceback."""

import argparse
import gc
import json
import logging
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from spkseg.errors import SpksegError
from spkseg.io.store.conf import read_conf
from spkseg.options import (
    COMMAND_LINE,
    Config,
    Setting,
    configure,
    format_value,
    options_of,
    unknown_option,
)

_PREFIX = "option:"


class Parser(argparse.ArgumentParser):
    """Hyphens and underscores are alike in option names, and no name may be abbreviated."""

    def __init__(self, description: str | None = None, **keywords: Any) -> None:
        keywords.setdefault("formatter_class", argparse.RawDescriptionHelpFormatter)
        super().__init__(description=description, allow_abbrev=False, **keywords)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        words = list(sys.argv[1:] if args is None else args)
        for index, word in enumerate(words):
            if word == "--":
                break
            if word.startswith("--"):
                name, equals, value = word.partition("=")
                words[index] = name = name.replace("_", "-")
                action = self._option_string_actions.get(name)
                following = "".join(words[index + 1 : index + 2]).lower()
                if equals:
                    words[index] += f"={value}"
                elif action and action.const == "true" and following not in ("true", "false"):
                    words[index] += "=true"  # a bare switch must not swallow a file name
        parsed, rest = super().parse_known_args(words, namespace)
        for word in rest:
            if word.startswith("--"):
                known = (name[2:].replace("-", "_") for name in self._option_string_actions)
                self.error(str(unknown_option(Setting(word, "", COMMAND_LINE), known)))
        return parsed, rest

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\nSee {self.prog} --help.\n")

    def add_switch(self, name: str, help: str, default: bool = False) -> None:
        """A bool, given as `--name` alone or with true or false."""

        def switch(word: str) -> bool:
            if word.lower() not in ("true", "false"):
                raise argparse.ArgumentTypeError(f"must be true or false, not '{word}'")
            return word.lower() == "true"

        keywords: dict[str, Any] = {"nargs": "?", "const": "true", "metavar": "true|false"}
        self.add_argument(name, type=switch, default=default, help=help, **keywords)

    def add_options(self, config: Any, title: str = "settings", conf: bool = True) -> None:
        """One `--name value` for each option of a config and, with `conf`, `--config FILE`."""
        section = self.add_argument_group(title)
        if conf:
            section.add_argument(
                "--config", type=Path, metavar="FILE", help="name=value lines; options here win"
            )
            # How utils/parse_options.sh hands on a setting with the place that it came from.
            section.add_argument("--set", action="append", type=json.loads, help=argparse.SUPPRESS)
        for name, spec in options_of(config).items():
            is_switch = isinstance(spec.value, bool)
            default = format_value(spec.value) or "none"
            section.add_argument(
                "--" + name.replace("_", "-"),
                dest=_PREFIX + name,
                metavar="true|false" if is_switch else "|".join(spec.choices) or "VALUE",
                help=f"{spec.help} (default: {default})".replace("%", "%%"),
                nargs="?" if is_switch else None,
                const="true" if is_switch else None,
            )


def positive(word: str) -> int:
    if not word.isdecimal() or int(word) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not '{word}'")
    return int(word)


def given_settings(args: argparse.Namespace) -> list[Setting]:
    """The lines of `--config`, then the options of the command line."""
    from_file = read_conf(args.config) if getattr(args, "config", None) else []
    forwarded = [Setting(*fields) for fields in getattr(args, "set", None) or ()]
    return (
        from_file
        + forwarded
        + [
            Setting("--" + key.removeprefix(_PREFIX).replace("_", "-"), value, COMMAND_LINE)
            for key, value in vars(args).items()
            if key.startswith(_PREFIX) and value is not None
        ]
    )


def config_from(args: argparse.Namespace, defaults: Config) -> Config:
    return configure(defaults, given_settings(args))


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return "out of memory" if isinstance(error, MemoryError) else str(error)


class _Once(logging.Filter):
    """A recording is read more than once; what is wrong with it is said once."""

    def __init__(self) -> None:
        self.said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        is_new = record.levelno != logging.WARNING or record.getMessage() not in self.said
        self.said.add(record.getMessage())
        return is_new


def run(main: Callable[[], int | None], name: str | None = None) -> NoReturn:
    """Run a program's `main` and exit with its status."""
    name = name or Path(sys.argv[0]).name
    handler = logging.StreamHandler()
    handler.addFilter(_Once())
    logging.basicConfig(format=f"{name}: %(message)s", handlers=[handler])
    logging.getLogger("spkseg").setLevel(logging.INFO)
    logging.getLogger("__main__").setLevel(logging.INFO)
    # Unwind on SIGTERM too, so that partial files and child jobs are cleaned up.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        status = main()
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 128 + signal.SIGPIPE
    except (SpksegError, OSError, MemoryError) as error:
        print(f"{name}: error: {describe(error)}", file=sys.stderr)
        status = 1
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    gc.freeze()  # the last collection would spend 0.1 s on the objects of numba and pandas
    sys.exit(status)
