"""What users see before they run anything: `--help`, and types in an editor."""

import ast
import importlib.util
import re
import sys
import typing

import pytest

import spkseg
from spkseg import keywords
from spkseg.cli.main import COMMANDS
from spkseg.listening import ListenConfig
from spkseg.metrics.der import DerConfig
from spkseg.options import options_of
from spkseg.pipeline.diarize.settings import DEFAULT
from spkseg.pipeline.runs.export import ExportConfig
from spkseg.pipeline.runs.voices import VoiceConfig
from spkseg.pipeline.verify.scoring import VerifyConfig
from spkseg.transcribing import TranscribeConfig
from spkseg.verification.background import BackgroundConfig
from support import ROOT, forked, run

CONFIGS = {
    "diarize": (keywords.DiarizeOptions, DEFAULT),
    "score": (keywords.ScoreOptions, DerConfig()),
    "export": (keywords.ExportOptions, ExportConfig()),
    "name": (keywords.VoiceOptions, VoiceConfig()),
    "train-background": (keywords.BackgroundOptions, BackgroundConfig()),
    "transcribe": (keywords.TranscribeOptions, TranscribeConfig()),
    "listen": (keywords.ListenOptions, ListenConfig()),
    "verify": (keywords.VerifyOptions, VerifyConfig()),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_one_screen_and_has_an_example(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = forked("spkseg", command, "--help").stdout.splitlines()
    assert len(lines) <= 24
    assert lines[-2] == "example:"
    assert lines[-1].startswith(f"  spkseg {command} ")


@pytest.mark.parametrize("command", CONFIGS)
def test_every_setting_is_in_the_help_and_among_the_typed_keywords(command):
    typed, config = CONFIGS[command]
    text = forked("spkseg", command, "--help").stdout
    if "--help-all" in text:
        text = forked("spkseg", command, "--help-all").stdout
    hints = typing.get_type_hints(typed)
    assert hints.keys() == options_of(config).keys()
    for name, spec in options_of(config).items():
        assert re.search(rf"--{name.replace('_', '-')} (?!TEXT)", text)
        kind = (typing.get_args(hints[name]) or [hints[name]])[0]
        if spec.choices:
            assert typing.get_args(hints[name] if isinstance(kind, str) else kind) == spec.choices
        else:
            assert kind is type(spec.value)


def test_editors_are_shown_every_public_name():
    tree = ast.parse((ROOT / "steps/libs/spkseg/__init__.py").read_text())
    shown = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias)}
    assert shown - {None} == set(spkseg.__all__)


@pytest.mark.skipif(not importlib.util.find_spec("mypy"), reason="needs mypy")
def test_a_type_checker_knows_arguments_and_results(tmp_path):
    program = 'import spkseg\nreveal_type(spkseg.diarize("a", num_speaker=2).turns[0].start)\n'
    (tmp_path / "mine.py").write_text(program)
    said = run(sys.executable, "-m", "mypy", tmp_path / "mine.py", status=1).stdout
    assert 'did you mean "num_speakers"' in said
    assert re.search(r'Revealed type is "(builtins\.)?float"', said)
