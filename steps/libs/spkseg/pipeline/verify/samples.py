"""Audio with speakers, as a data directory or as plain files and folders."""

from collections.abc import Sequence
from pathlib import Path

from spkseg.errors import SpksegError
from spkseg.io.audio.recordings import as_id, find_recordings
from spkseg.io.kaldi.datadir import DataDir, read_data_dir


def read_samples(paths: Sequence[Path]) -> DataDir:
    """A data directory, or a file or a folder for each speaker, or one folder of those.

    Within a speaker's folder, each file or folder is a session.
    """
    if directories := [path for path in paths if (path / "wav.scp").exists()]:
        if len(paths) > 1:
            raise SpksegError(f"{directories[0]}: a data directory must be given by itself")
        return read_data_dir(paths[0])
    recordings, speakers, sessions = find_recordings(paths), {}, {}
    tops = {path.resolve() for path in paths if path.is_dir()}
    for name, source in recordings.items():
        file = Path(source.location)
        if top := next((folder for folder in file.parents if folder in tops), None):
            below = file.relative_to(top if len(paths) == 1 else top.parent).parts
            speakers[name] = as_id(below[0] if len(below) > 1 else file.stem)
            sessions[name] = as_id("/".join(below[:2]))
        else:
            speakers[name], sessions[name] = name, as_id(file.name)
    return DataDir(recordings, utt2spk=speakers, tables={"utt2session": sessions})
