import re

from support import ROOT, run


def test_the_commands_of_the_tutorial_work_as_they_stand(tmp_path):
    """All but the installation, in a stand-in for a clone."""
    for name in ("run.sh", "path.sh", "cmd.sh", "conf", "local", "steps", "utils"):
        (tmp_path / name).symlink_to(ROOT / name)
    _, *blocks = re.findall(r"```bash\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    done = run("bash", "-euc", "".join(blocks), cwd=tmp_path)
    assert re.search(r"\(total\) +61 ", done.stdout)
    assert len(list(tmp_path.glob("exp/tower/export/clips_controller/*.wav"))) == 26
    assert (tmp_path / "exp/tower/export/kaldi_controller/segments").exists()
