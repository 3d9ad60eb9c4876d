"""Finding audio files and giving each an id."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import cache
from itertools import chain, count
from pathlib import Path

from spkseg.errors import SpksegError
from spkseg.io.audio.headers import starts_a_file
from spkseg.io.audio.reading import read_header, stream_audio
from spkseg.io.audio.source import AudioError, AudioSource, NoSoundError
from spkseg.io.store.owned import names_written

log = logging.getLogger(__name__)

# A file with one of these endings is a recording, even if it cannot be read.
AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".mp3", ".opus", ".ogg", ".m4a", ".aac", ".sph", ".w64", ".rf64", ".aif"),
    *(".aiff", ".aifc", ".au", ".caf", ".wma", ".mka", ".oga", ".amr", ".wv", ".ac3", ".mp2"),
)
HEADERLESS_SUFFIXES = (".raw", ".pcm", ".gsm", ".ul", ".ulaw", ".alaw", ".vox")
VIDEO_SUFFIXES = (".mp4", ".webm", ".mkv", ".mov")
NAMED_ENDINGS = 10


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


def find_recordings(
    paths: Iterable[Path], skip: Path | None = None, given: dict[str, tuple[str, int]] | None = None
) -> dict[str, AudioSource]:
    """Recordings by id, from files and folders. `skip` is an output folder inside one of them.

    `given` has the ids and sizes of files in earlier runs, and gets those of this one.
    """
    files: dict[Path, None] = {}
    left_out: dict[str, list[Path]] = defaultdict(list)
    for named in paths:
        path = named.parent.resolve() / named.name
        if not path.exists():
            raise SpksegError(f"{named}: no such file or folder")
        found = list(_audio_in(path.resolve(), skip, left_out)) if path.is_dir() else [path]
        if not found:
            raise SpksegError("; ".join([f"{named}: no audio files", *_notes(left_out)]))
        files.update(dict.fromkeys(found))
    kept = _without_links(list(files), left_out)
    for note in _notes(left_out):
        log.info("%s", note)
    names = recording_ids(kept) if given is None else _lasting_ids(kept, given)
    return dict(sorted(zip(names, (AudioSource(str(file)) for file in kept), strict=True)))


def some_of(names: Sequence[object], most: int = 3) -> str:
    """The first few, for a note."""
    more = f" and {len(names) - most} more" * (len(names) > most)
    return ", ".join(map(str, names[:most])) + more


def _notes(left_out: Mapping[str, Sequence[Path]]) -> list[str]:
    """A line for each reason. Endings are counted, so that sidecars hide no other file."""
    notes = []
    for why, files in left_out.items():
        by_ending = defaultdict(list)
        for file in files:
            by_ending[file.suffix.lower()].append(file)
        kinds = [
            f"{len(alike)} files like {alike[0]}" if len(alike) > 1 else alike[0]
            for alike in sorted(by_ending.values(), key=len)
        ]
        notes.append(f"left out, as {why}: {some_of(kinds, NAMED_ENDINGS)}")
    return notes


def _audio_in(folder: Path, skip: Path | None, left_out: dict[str, list[Path]]) -> Iterator[Path]:
    files = find_files(folder, [""])
    if skip and folder in (out := skip.resolve()).parents:
        files = [file for file in files if not file.is_relative_to(out)]

    @cache
    def written_in(parent: Path) -> Sequence[Set[str]]:
        """What the manifests below `folder` list, down to `parent`."""
        return [] if parent == folder else [*written_in(parent.parent), _listed_in(parent)]

    for file in files:
        if any(str(file) in listed for listed in written_in(file.parent)):
            left_out["written by spkseg"].append(file)
        elif why := _why_not_audio(file):
            left_out[why].append(file)
        else:
            yield file


def _listed_in(folder: Path) -> set[str]:
    """The files that spkseg wrote there."""
    with suppress(OSError, SpksegError):
        return {str(folder / name) for name in names_written(folder)}
    return set()


def _why_not_audio(file: Path) -> str:
    """Nothing for audio, and for what claims to be: that fails later, by name."""
    if file.name.lower().endswith(AUDIO_SUFFIXES + HEADERLESS_SUFFIXES):
        return ""
    try:
        if not file.is_file():
            return "not a regular file"
        with file.open("rb") as opened:
            head = opened.read(512)
    except OSError as error:
        return f"unreadable: {error.strerror}"
    is_declared = starts_a_file(head) or head.startswith(b"ID3")
    is_declared = is_declared or file.suffix.lower() in VIDEO_SUFFIXES
    if not is_declared and not re.search(rb"[\0-\x08\xff]", head):  # text needs no decoder
        return "not audio"
    try:
        if is_declared:
            read_header(AudioSource(str(file)))
        elif next(stream_audio(AudioSource(str(file)), 8000), None) is None:
            return "not audio"
    except NoSoundError:
        return "without an audio track"
    except AudioError:
        return "" if is_declared else "not audio"
    return ""


def _without_links(files: list[Path], left_out: dict[str, list[Path]]) -> list[Path]:
    """One name for each file: the first that is not a symbolic link, if there is one."""
    names: dict[object, list[Path]] = defaultdict(list)
    for file in files:
        try:
            found = file.stat()
            names[(found.st_dev, found.st_ino) if found.st_ino else file].append(file)
        except OSError:  # reported when the recording is read
            names[file].append(file)
    for same in names.values():
        if len(same) > 1:
            same.sort(key=Path.is_symlink)
            left_out["another name of a file that is read"] += same[1:]
    return [same[0] for same in names.values()]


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


def _lasting_ids(files: list[Path], given: dict[str, tuple[str, int]]) -> list[str]:
    """A file that was moved is known by its name and size."""
    sizes = {str(file): file.stat().st_size if file.exists() else 0 for file in files}
    gone = defaultdict(list)
    for path in sorted(given.keys() - sizes.keys()):
        if not Path(path).exists():
            gone[Path(path).name, given[path][1]].append(path)
    names, taken = dict[str, str](), set[str]()
    for file, size in sizes.items():
        if file not in given and (before := gone[Path(file).name, size]):
            given[file] = given.pop(before.pop(0))
        if file in given:
            names[file] = unused_name(given[file][0], taken)
    for file, name in zip(sizes, recording_ids(files), strict=True):
        if file not in names:
            names[file] = unused_name(name, taken)
    given |= {file: (name, sizes[file]) for file, name in names.items()}
    return [names[file] for file in sizes]


def unused_name(wanted: str, taken: set[str]) -> str:
    """`wanted`, or that with a number. It is added to `taken`."""
    numbered = (f"{wanted}-{number}" for number in count(2))
    taken.add(name := next(n for n in chain([wanted], numbered) if n not in taken))
    return name
