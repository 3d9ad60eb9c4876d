"""The scripts that users run must work with macOS's bash 3.2 and BSD tools."""

import re

import pytest

from support import ROOT, run

SCRIPTS = sorted(
    path.relative_to(ROOT)
    for pattern in ("*.sh", "utils/*.sh", "steps/*.sh", "local/**/*.sh", "egs/*/*.sh")
    for path in ROOT.glob(pattern)
)
FLAGS = r"(?: +-\w+)* +-[a-zA-Z]*"
# A pattern for each thing that they lack, with a line that it must catch.
UNPORTABLE = {
    rf"\b(declare|local|typeset|readonly){FLAGS}[Anglu]": "local -r -A seen",
    r"\b(declare|local|typeset|readonly) .*=\([^)]": "local grid=({a,b}-c)",
    r"\b(mapfile|readarray|coproc|BASHPID|EPOCH\w+)\b": "mapfile a",
    r"\b(globstar|lastpipe|inherit_errexit)\b": "shopt -s globstar",
    r"\$\{[\w@]+(\[.*?\])?(\^|,|@[A-Za-z])": "echo ${name,,}",
    r"\$\{\w+\[-\d|\$\{\w+:[^-=?+:}][^:}]*: *-\d": "echo ${runs[-1]}",
    r"&>>|\|&|;;?&|\{\w+\}[<>]": "make |& tee",
    r"\{(0\d+\.\.\d+|\w+\.\.\w+\.\.\d+)\}": "echo {01..10}",
    rf"(\[|\btest|!) -v |\bwait -n|\bread{FLAGS}[iN]|%\(.*\)T|\$'[^']*\\[uU]": "[[ -v name ]]",
    r"\b(source|\.) +<\(": "source <(env)",
    r"\b(realpath|tac|nproc|timeout|flock|shuf|stdbuf|(md5|sha\d+)sum|getent|stat)\b": "nproc",
    r"\b(cat|cp|cut|date|du|head|ln|ls|mkdir|mktemp|mv|rm|sed|tail|tr|wc|xargs)( +-\w+)* +--\w": (
        "rm -r --force a"
    ),
    rf"\b(sed{FLAGS}[irz]|grep{FLAGS}P|readlink{FLAGS}[fem])": "sed -i",
    rf"\b(date{FLAGS}d|xargs{FLAGS}[dr]|find .* -printf)": "xargs -0 -r",
    rf"\b((cp|mv){FLAGS}[tTu]|ln{FLAGS}[rtT]|mktemp{FLAGS}p|head -[nc] *-)": "ln -sr",
    r"\bsed .*\\[?+|swb]": r"sed 's/a\?//'",
    r"\b(grep|sed|awk)( +-\w+)* +['\"][^|;&]* -- ": "grep -q 'a' -- file",
}
# Slurm's daemons run on Linux alone.
LINUX_ONLY = {"utils/single_node_slurm.sh": r"\b(nproc|getent)\b"}


@pytest.mark.parametrize(("pattern", "line"), UNPORTABLE.items(), ids=UNPORTABLE.values())
def test_no_script_uses(pattern, line):
    assert re.search(pattern, line)
    for script in SCRIPTS:
        text = re.sub(r"(?m)(^| )# .*", "", (ROOT / script).read_text())
        text = re.sub(LINUX_ONLY.get(str(script), "^$"), "", text)
        assert not (found := re.search(pattern, text)), f"{script}: {found[0]}"


def test_set_u_comes_before_path_sh_which_lifts_it_for_old_bash():
    for script in SCRIPTS:
        after = re.split(r"(?m)^\. .*/path\.sh\"$", (ROOT / script).read_text())[-1]
        if re.search(r"(?m)^ *set -\w*u", after):
            assert not re.search(r"(?s)\b(\w+)=\((\)|\$).*\$\{\1\[[@*]\]\}", after), script


@pytest.mark.parametrize("script", [path for path in SCRIPTS if path.name == "run.sh"], ids=str)
def test_every_recipe_has_help(script, each_bash):
    assert "  --exp " in run(ROOT / script, "--help", env=each_bash).stdout


def test_the_main_recipe_with_no_option_to_hand_on(tower, tmp_path, each_bash):
    exp = tmp_path / "an 'exp' é"
    run(ROOT / "run.sh", "--audio", tower.audio, "--exp", exp, env=each_bash)
    assert (exp / "turns.tsv").read_text() == (tower.out / "turns.tsv").read_text()


def test_the_grid_of_conditions_and_outside_scores(tmp_path, each_bash):
    (tmp_path / "out side/8conv4w-1conv2w").mkdir(parents=True)
    (tmp_path / "out side/8conv4w-1conv2w/a b").touch()
    script = """. "$0"; conditions=all stage=1 stop_stage=1 outside='out side'; check_options
        scores_of 8conv4w-1conv2w s; printf '%s\\n' "${#condition_list[@]}" "${named[@]}" """
    done = run("bash", "-c", script, ROOT / "local/sre/grid.sh", cwd=tmp_path, env=each_bash)
    expected = ["15", "mfcc=s/8conv4w-1conv2w/mfcc", "a b=out side/8conv4w-1conv2w/a b"]
    assert done.stdout.splitlines() == expected
