import shlex

import pytest

from support import ROOT, run

HEAD = f"""about="A small recipe."
set -euo pipefail
. {shlex.quote(str(ROOT / "path.sh"))}
"""
RECIPE = f"""{HEAD}
inner=1 # neither this comment nor "${{forwarded[@]}}" in it declares anything
out_dir=exp nj=$((inner)) fast=false
options=("out_dir  where it goes" "nj jobs" "fast hurry")
. "$SPKSEG_ROOT/utils/parse_options.sh"
printf '%s\\n' "$out_dir" "$nj" "$fast"
"""
OUTER = f"""{HEAD}
fast=true
options=("fast  its own" "...  any option of recipe.sh")
. "$SPKSEG_ROOT/utils/parse_options.sh"
bash recipe.sh "${{forwarded[@]}}"
"""


@pytest.fixture
def recipe(tmp_path, each_bash):
    (tmp_path / "recipe.sh").write_text(RECIPE)
    (tmp_path / "outer.sh").write_text(OUTER)
    (tmp_path / "a.conf").write_bytes(b'\xef\xbb\xbf# mine\r\n\r\nnj = 4\r\nout-dir="$(touch x) y"')
    (tmp_path / "bad.conf").write_text("nj=2\nfsat=true\n")

    def recipe(*words, script="recipe.sh", status=0):
        done = run("bash", script, *words, cwd=tmp_path, status=status, env=each_bash)
        assert not (tmp_path / "x").exists()
        return done.stderr if status else done.stdout.splitlines()

    return recipe


@pytest.mark.parametrize(
    ("words", "values"),
    [
        ([], ["exp", "1", "false"]),
        (["--out_dir", "a 'b' `touch x`", "--nj=08", "--fast"], ["a 'b' `touch x`", "8", "true"]),
        (["--out-dir", "", "--fast", "TRUE"], ["", "1", "true"]),
        (["--nj", "2", "--config", "a.conf"], ["$(touch x) y", "2", "false"]),
    ],
)
def test_values(recipe, words, values):
    assert recipe(*words) == values


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--outdir", "a"], "did you mean 'out-dir'"),
        (["--PATH", "a"], "unknown option '--PATH'"),
        (["--inner", "2"], "unknown option '--inner'"),
        (["--set", "a"], "unknown option '--set'"),
        (["--nj", "two"], "must be a whole number"),
        (["--fast", "yes"], "must be true or false"),
        (["--out-dir", "--fast"], "--out-dir needs a value"),
        (["--config"], "--config needs a value"),
        (["stray"], "unexpected argument 'stray'"),
        (["--config", "none.conf"], "none.conf: No such file"),
        (["--config", "bad.conf"], "bad.conf:2: unknown option 'fsat'"),
    ],
)
def test_mistakes(recipe, words, message):
    assert message in recipe(*words, status=2)


def test_help(recipe):
    lines = recipe("--help")
    assert lines[0] == "A small recipe."
    assert "--out-dir where it goes (default: exp)" in [" ".join(line.split()) for line in lines]


def test_one_recipe_hands_options_on_to_another(recipe):
    assert recipe(script="outer.sh") == ["exp", "1", "false"]
    assert recipe("-h", script="outer.sh")[-1].split()[:2] == ["...", "any"]
    words = ["--fast", "--nj", "3", "--config", "a.conf"]
    assert recipe(*words, script="outer.sh") == ["$(touch x) y", "3", "false"]
    assert "bad.conf:2: unknown" in recipe("--config", "bad.conf", script="outer.sh", status=2)
