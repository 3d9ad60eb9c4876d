"""Finding audio files and giving each an id."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from spkseg.errors import SpksegError
from spkseg.io.audio.reading import AUDIO_SUFFIXES
from spkseg.io.audio.source import AudioSource

log = logging.getLogger(__name__)


def find_files(folder: Path, suffixes: Iterable[str]) -> list[Path]:
    """Files below a folder, sorted, whatever the case of the suffix. Hidden ones are left out."""
    wanted, found, visited = tuple(suffixes), [], set()

    def warn(error: OSError) -> None:
        log.warning("%s: %s; passed over", error.filename, error.strerror)

    for parent, folders, files in os.walk(folder, onerror=warn, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:  # links may form a loop
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if name[0] != ".")
        found += [Path(parent, n) for n in files if n[0] != "." and n.lower().endswith(wanted)]
    return sorted(found, key=lambda path: path.parts)


def find_recordings(paths: Iterable[Path], skip: Path | None = None) -> dict[str, AudioSource]:
    """Recordings by id, from files and folders. `skip` is an output folder inside one of them."""
    files: dict[Path, None] = {}
    for given in paths:
        path = given.parent.resolve() / given.name
        if not path.exists():
            raise SpksegError(f"{given}: no such file or folder")
        found = [path]
        if path.is_dir():
            found = find_files(path.resolve(), AUDIO_SUFFIXES)
            if skip and path.resolve() in skip.resolve().parents:
                found = [file for file in found if not file.is_relative_to(skip.resolve())]
        if not found:
            raise SpksegError(f"{given}: no audio files ({' '.join(AUDIO_SUFFIXES)})")
        files.update(dict.fromkeys(found))
    names = recording_ids(list(files))
    return dict(sorted(zip(names, (AudioSource(str(file)) for file in files), strict=True)))


def as_id(name: str) -> str:
    """No whitespace, and no start that would make a table row a comment."""
    printable = "".join(c if c.isprintable() else "_" for c in re.sub(r"\s", "_", name))
    return re.sub(r"^(#|;;)", "_", printable)


def recording_ids(files: list[Path]) -> list[str]:
    """Stems. Those that collide take the suffix if they share a folder, else folder prefixes."""
    twins = Counter(file.with_suffix("") for file in files)
    stems = [
        file.stem if twins[file.with_suffix("")] == 1 else f"{file.stem}_{file.suffix[1:]}"
        for file in files
    ]
    names = [as_id(stem) for stem in stems]
    for depth in range(1, max((len(file.parts) for file in files), default=0) + 1):
        counts = Counter(names)
        clashing = [index for index, name in enumerate(names) if counts[name] > 1]
        if not clashing:
            return names
        for index in clashing:
            names[index] = as_id("_".join([*files[index].parts[1:-1][-depth:], stems[index]]))
    if not files:
        return names
    twin = [str(files[index]) for index in clashing[:2]]
    raise SpksegError(f"{' and '.join(twin)} would have the same recording id; rename one")
