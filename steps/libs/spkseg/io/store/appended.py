"""Text files that grow by whole lines, and stay known as ours until someone else edits them."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import xxhash

from spkseg.io.store.atomic import naming
from spkseg.io.store.owned import XXH3, is_edited, record


class AppendedFiles:
    def __init__(self) -> None:
        self._digests: dict[Path, xxhash.xxh3_128 | None] = {}

    def append(self, rows: Mapping[Path, str], headers: Mapping[Path, str] | None = None) -> None:
        """Add each row to its file or, if the disk is full, none. A new file gets its header."""
        written = {}
        with ExitStack() as undo:
            for path, row in rows.items():
                with naming(path), path.open("a+b") as file:
                    undo.callback(os.truncate, path, size := file.tell())
                    if path not in self._digests:
                        is_ours = not (size and is_edited(path))
                        self._digests[path] = (
                            xxhash.xxh3_128(path.read_bytes()) if is_ours else None
                        )
                    if size:  # an editor may have left the last line open
                        before = "" if os.pread(file.fileno(), 1, size - 1) == b"\n" else "\n"
                    else:
                        before = f"{headers[path]}\n" if headers and path in headers else ""
                    written[path] = f"{before}{row}\n".encode() if row else before.encode()
                    file.write(written[path])
            digests = {}
            for path, data in written.items():
                if digest := self._digests[path]:
                    digest.update(data)
                    digests[path] = XXH3 + digest.hexdigest()
            record(digests)
            undo.pop_all()
