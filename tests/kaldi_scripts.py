"""Kaldi's shell and Perl scripts, which no package holds. Set KALDI_ROOT to a checkout for them."""

import os
from pathlib import Path

from spkseg.io.kaldi.datadir import read_data_dir
from spkseg.io.kaldi.rules import kaldi_problems
from support import run

KALDI_UTILS = Path(os.environ.get("KALDI_ROOT", "/nonexistent"), "egs/wsj/s5/utils")


def assert_kaldi_accepts(folder):
    """By our own statement of Kaldi's rules and, where it is at hand, by Kaldi's script."""
    assert list(kaldi_problems(folder, read_data_dir(folder))) == []
    if KALDI_UTILS.exists():
        # Its test for printable text needs a locale under a name that Debian does not use.
        options = ["--no-feats", "--non-print"] + ["--no-text"] * (not (folder / "text").exists())
        run(KALDI_UTILS / "validate_data_dir.sh", *options, folder, cwd=KALDI_UTILS.parent)
