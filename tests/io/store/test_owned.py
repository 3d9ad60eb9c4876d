"""Only files that spkseg wrote, and nobody has edited, are replaced or removed."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from spkseg import SpksegError
from spkseg.io.store.owned import owned_directory, owned_file, owned_files, remove_owned
from support import contents


def write(path, text):
    with owned_file(path) as staged:
        staged.write_text(text)


@pytest.mark.parametrize("seed", range(5))
def test_no_order_of_our_writes_and_a_users_loses_a_file_of_theirs(tmp_path, seed):
    random, ours, theirs = np.random.default_rng(seed), {}, {}
    (tmp_path / "sub").mkdir()
    for step in range(150):
        name, text = random.choice(["a", "b", "sub/a"]), f"text {step}"
        path, action = tmp_path / name, random.choice(["edit", "delete", "write", "remove"])
        if action == "edit":
            path.write_text(text)
            theirs[name] = text
        elif action == "delete":
            path.unlink(missing_ok=True)
            theirs.pop(name, None), ours.pop(name, None)
        elif name in theirs:
            with pytest.raises(SpksegError, match=f"{name} .*would be lost"):
                write(path, text) if action == "write" else remove_owned([path])
        elif action == "write":
            write(path, text)
            ours[name] = text
        else:
            remove_owned([path])
            ours.pop(name, None)
        found = {k: v.decode() for k, v in contents(tmp_path).items() if ".spkseg-files" not in k}
        assert found == ours | theirs


def test_a_file_that_appears_during_the_work_is_kept_and_nothing_is_written(tmp_path):
    with pytest.raises(SpksegError, match="b is not spkseg's"), owned_files(tmp_path) as staging:
        for name in "ab":
            (staging / name).write_text("ours")
        (tmp_path / "b").write_text("theirs")
    assert contents(tmp_path) == {"b": b"theirs"}


def test_links_and_folders_are_not_replaced_but_an_empty_file_is(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "link").symlink_to("nowhere")
    (tmp_path / "empty").touch()
    for name in "folder", "link":
        with pytest.raises(SpksegError, match=f"{name} is not spkseg's"):
            write(tmp_path / name, "ours")
    write(tmp_path / "empty", "ours")
    assert (tmp_path / "empty").read_text() == "ours"


def test_programs_may_write_to_one_folder_at_once(tmp_path):
    paths = [tmp_path / str(number) for number in range(40)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(write, paths, "x" * 40))
    remove_owned(paths)
    assert list(tmp_path.iterdir()) == []


def test_a_whole_output_takes_along_what_was_added_to_it_but_replaces_no_other_folder(tmp_path):
    def replace_whole(path):
        with owned_directory(path) as folder:
            (folder / "table").write_text("ours")

    replace_whole(tmp_path / "whole")
    for name in "whole", "other":
        write(tmp_path / name / "added", "ours")
    replace_whole(tmp_path / "whole")
    assert not (tmp_path / "whole/added").exists()
    with pytest.raises(SpksegError, match=r"other/added .*would be lost"):
        replace_whole(tmp_path / "other")
