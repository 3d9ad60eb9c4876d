"""What FFmpeg does not tell about an audio file's header, or takes long to."""

import os
import shlex
import struct
from typing import IO, NamedTuple

MAX_CHUNKS = 100
_PCM, _EXTENSIBLE = 1, 0xFFFE


class WavLayout(NamedTuple):
    """Where the length in the header is wrong, the samples run to the end of the file."""

    channels: int
    rate: int
    is_pcm16: bool
    first_byte: int
    stop_byte: int
    length_is_wrong: bool


def wav_layout(file: IO[bytes]) -> WavLayout | None:
    """None for anything but a RIFF file with a format chunk and a data chunk."""
    size = file.seek(0, os.SEEK_END)

    def read_at(position: int, count: int) -> bytes:
        return os.pread(file.fileno(), count, position)

    file.seek(0)
    position, form = 12, b""
    for _ in range(MAX_CHUNKS if read_at(0, 4) == b"RIFF" else 0):
        if len(header := read_at(position, 8)) < 8:
            break
        name, length = struct.unpack("<4sI", header)
        first, position = position + 8, position + 8 + length + length % 2
        if name == b"fmt ":
            form = read_at(first, min(length, 26))
        elif name == b"data" and len(form) >= 16:
            tag, channels, rate, _, _, bits = struct.unpack("<HHIIHH", form[:16])
            tag = int.from_bytes(form[24:], "little") if tag == _EXTENSIBLE else tag
            is_right = first + length <= size and _is_tail(read_at(position, 8), size - position)
            stop = first + length if is_right else size
            return WavLayout(channels, rate, (tag, bits) == (_PCM, 16), first, stop, not is_right)
    return None


def _is_tail(header: bytes, size: int) -> bool:
    """Whether the `size` bytes that start with `header` are metadata, not more samples."""
    if len(header) < 8 or header.startswith((b"TAG", b"ID3")):
        return True
    name, length = struct.unpack("<4sI", header)
    return name.strip().replace(b"_", b"").isalnum() and length < size


def explain_refusal(file: IO[bytes], name: str) -> str:
    file.seek(0)
    head = file.read(1024)
    if not head:
        return "it is empty"
    if head.startswith(b"NIST_1A") and b"ulaw,embedded-shorten" in head:
        return (
            "mu-law SPHERE with shorten compression needs sph2pipe; list it in wav.scp as: "
            f"<recording> sph2pipe -f wav -p {shlex.quote(name)} |"
        )
    return "not audio in a format that can be read, or damaged"
