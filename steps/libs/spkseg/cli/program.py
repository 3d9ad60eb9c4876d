"""What every program shares: Kaldi-style arguments, logging, and errors without a traceback."""

import argparse
import gc
import json
import logging
import os
import signal
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from spkseg.errors import SpksegError, without_secrets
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
_METAVARS = {bool: "true|false", int: "N", float: "NUMBER", str: "TEXT"}
FEW_OPTIONS = 3


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=26)


class _HelpAll(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(argparse.ArgumentParser.format_help(parser), end="")
        parser.exit()


class Parser(argparse.ArgumentParser):
    """Hyphens and underscores are alike in option names, and no name may be abbreviated.

    `--help` leaves out the arguments in `rare`, which `--help-all` shows too.
    """

    def __init__(self, description: str | None = None, **keywords: Any) -> None:
        keywords |= {"formatter_class": _Formatter, "allow_abbrev": False, "add_help": False}
        super().__init__(description=description, **keywords)
        self.add_argument("-h", "--help", action="help", help=argparse.SUPPRESS)
        self.rare: list[argparse.Action] = []

    def describe(self, usage: str, *examples: str) -> None:
        self.usage = f"%(prog)s {usage} [options]"
        self.epilog = "\n  ".join(["example:", *(f"%(prog)s {words}" for words in examples)])

    def format_help(self) -> str:
        for action in self.rare:
            action.help = argparse.SUPPRESS
        return super().format_help()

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
                elif action and action.const == "true" and following not in _values_of(action):
                    words[index] += "=true"  # a bare switch must not swallow a file name
        parsed, rest = super().parse_known_args(words, namespace)
        for word in rest:
            if word.startswith("--"):
                known = (name[2:].replace("-", "_") for name in self._option_string_actions)
                self.error(str(unknown_option(Setting(word, "", COMMAND_LINE), known)))
        return parsed, rest

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {without_secrets(message)}\nSee {self.prog} --help.\n")

    def add_switch(self, name: str, help: str, default: bool = False) -> argparse.Action:
        """A bool, given as `--name` alone or with true or false."""

        def switch(word: str) -> bool:
            if word.lower() not in ("true", "false"):
                raise argparse.ArgumentTypeError(f"must be true or false, not '{word}'")
            return word.lower() == "true"

        keywords: dict[str, Any] = {"nargs": "?", "const": "true", "metavar": "true|false"}
        return self.add_argument(name, type=switch, default=default, help=help, **keywords)

    def add_options(self, config: object, *common: str, conf: bool = True) -> None:
        """One `--name value` for each option of a config and, with `conf`, `--config FILE`.

        Where there are many, only those named in `common` are in `--help`.
        """
        options = options_of(config)
        rare = options.keys() - set(common) if len(options) > FEW_OPTIONS else set()
        section = cache(lambda title: self.add_argument_group(title or "general settings"))
        for name, spec in options.items():
            is_switch = isinstance(spec.value, bool) or "true" in spec.choices
            value = spec.metavar or "|".join(spec.choices) or _METAVARS[type(spec.value)]
            default = f" (default: {format_value(spec.value)})" if spec.value != "" else ""
            action = (section(spec.section) if name in rare else self).add_argument(
                "--" + name.replace("_", "-"),
                dest=_PREFIX + name,
                metavar=value,
                help=f"{spec.help}{default}".replace("%", "%%"),
                nargs="?" if is_switch else None,
                const="true" if is_switch else None,
            )
            self.rare += [action] * (name in rare)
        if conf:
            self.add_argument("--config", type=Path, metavar="FILE", help="name=value settings")
            # How utils/parse_options.sh hands on a setting with the place that it came from.
            self.add_argument("--set", action="append", type=json.loads, help=argparse.SUPPRESS)
        if rare:
            self.add_argument("--help-all", action=_HelpAll, nargs=0, help="show every setting")


def _values_of(switch: argparse.Action) -> list[str]:
    return str(switch.metavar).split("|")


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
    logging.basicConfig(format=f"{name}: %(message)s", handlers=[handler], force=True)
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
    gc.freeze()  # the last collection would spend 0.1 s on the objects of numba
    sys.exit(status)
