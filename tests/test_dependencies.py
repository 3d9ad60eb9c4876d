"""setup.py declares every package that the library, the steps and the recipes import."""

import ast
import re
import sys

from support import ROOT

FOLDERS = [ROOT / name for name in ("steps", "steps/libs", "local", "utils")]
# Where a package's name is not that of its module.
PACKAGE_OF = {"sklearn": "scikit_learn", "piper": "piper_tts"}


def test_every_import_is_declared():
    call = ast.parse((ROOT / "setup.py").read_text()).body[-1].value
    given = {keyword.arg: keyword.value for keyword in call.keywords}
    extras = ast.literal_eval(given["extras_require"])
    requirements = ast.literal_eval(given["install_requires"])
    requirements += [r for extra in extras.keys() - {"dev", "test"} for r in extras[extra]]
    declared = {re.match(r"[\w-]+", r)[0].replace("-", "_") for r in requirements}
    ours = {path.stem for folder in FOLDERS for path in folder.iterdir()}
    imported = set()
    for path in {path for folder in FOLDERS for path in folder.rglob("*.py")}:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.split(".")[0])
    outside = {PACKAGE_OF.get(name, name) for name in imported - ours - sys.stdlib_module_names}
    assert "numpy" in outside and outside - declared == set()
