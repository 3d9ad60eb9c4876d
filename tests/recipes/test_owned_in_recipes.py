"""Recipes write and remove files through utils/owned.py, which spares a user's."""

import re

from support import ROOT, run


def test_only_our_unedited_files_are_replaced_or_removed(tmp_path):
    def shell(command, status=0):
        env = {"owned": str(ROOT / "utils/owned.py")}
        return run("bash", "-c", command, cwd=tmp_path, env=env, status=status).stderr

    write, empty = 'echo {} | "$owned" --write "a dir/x"', '"$owned" --empty "a dir"'
    file = tmp_path / "a dir/x"
    shell(" && ".join([empty, write.format(1), write.format(2)]))
    assert file.read_text() == "2\n"
    file.write_text("mine")
    for command in (write.format(3), empty):
        assert "a dir/x was changed" in shell(command, status=1)
        assert file.read_text() == "mine"
    file.write_text("2\n")
    shell(empty)
    assert not file.exists()


def test_no_recipe_writes_or_removes_by_itself():
    for script in [*ROOT.glob("egs/*/*.sh"), *ROOT.glob("local/**/*.sh")]:
        assert not re.findall(r'\b(?:rm|cp|mv|ln|tee) +[-"$].*|> *"?\$.*', script.read_text()), (
            script
        )
