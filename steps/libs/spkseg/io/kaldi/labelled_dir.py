"""Data directories whose speakers and roles are known."""

from dataclasses import replace
from pathlib import Path

from spkseg.errors import SpksegError
from spkseg.io.kaldi.datadir import DataDir, read_data_dir
from spkseg.io.store.text import read_table
from spkseg.turns import ROLE_LABELS, SPEAKER, role_of


def read_labelled_dir(path: Path) -> DataDir:
    """A data directory whose `utt2role` covers every utterance.

    A role that the file does not give is the one that starts the speaker's id, or else `speaker`.
    """
    data = read_data_dir(path)
    if not data.utt2spk:
        raise SpksegError(f"{path}: not a labelled data directory: it has no utt2spk")
    roles = {name: role_of(speaker) or SPEAKER for name, speaker in data.utt2spk.items()}
    if "utt2role" in data.tables:
        for name, line in read_table(path / "utt2role", roles).items():
            if (role := line.text.lower()) not in ROLE_LABELS:
                raise line.error(f"the role must be one of {', '.join(ROLE_LABELS)}, not '{role}'")
            roles[name] = role
    return replace(data, tables={**data.tables, "utt2role": roles})
