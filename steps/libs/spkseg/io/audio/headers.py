"""What FFmpeg does not tell about the layout of an audio file, or takes long to."""

import re
import shlex
import struct
from collections.abc import Iterator
from typing import NamedTuple

from spkseg.io.audio.source import Extent

MAX_CHUNKS = 100
SCAN_BYTES = 1 << 22
# This near its start, some files quote a header of another kind: FLAC in Ogg, WAV in WavPack.
QUOTING_BYTES = 1 << 13
_QUOTING = re.compile(rb"OggS|\x1a\x45\xdf\xa3|wvpk|fLaC|caff|....ftyp", re.DOTALL)
_PCM, _EXTENSIBLE = 1, 0xFFFE
# How files begin. Each branch starts with a plain byte, which makes the search fast.
_SIGNATURE = re.compile(
    rb"RIF[FX]....WAVE|RF64....WAVE|BW64....WAVE|riff\x2e\x91\xcf\x11|FORM....AIF[FC]"
    rb"|\.snd\0\0......\0\0\0|caff\0\x01\0\0|NIST_1A\n|fLaC[\0\x80]\0\0\x22|OggS\0\x02\0{8}"
    rb"|ftyp(?<=\0\0\0.ftyp)|\x1a\x45\xdf\xa3.{1,8}\x42\x86|\x30\x26\xb2\x75\x8e\x66\xcf\x11"
    rb"|#!AMR(?:-WB)?\n|ID3[\x02-\x04]\0\0[\0-\x7f]{4}[A-Z]{3}",
    re.DOTALL,
)
_LONGEST_SIGNATURE = 32
_W64_SUFFIX = bytes.fromhex("f3acd3118cd100c04f8edb8a")


class WavLayout(NamedTuple):
    """Where the length in the header is wrong, the samples run to the end of the file."""

    channels: int
    rate: int
    is_pcm16: bool
    is_big_endian: bool
    first_byte: int
    stop_byte: int
    length_is_wrong: bool
    is_whole: bool  # the header and tags account for every byte


def wav_layout(file: Extent) -> WavLayout | None:
    """None for anything but a WAV file with a format chunk and a data chunk."""
    magic = file.at(0, 4)
    order = ">" if magic == b"RIFX" else "<"
    position, form, long_length = 12, b"", None
    for _ in range(MAX_CHUNKS if magic in (b"RIFF", b"RIFX", b"RF64", b"BW64") else 0):
        if len(chunk := file.at(position, 34)) < 8:
            break
        name, length = struct.unpack_from(f"{order}4sI", chunk)
        first, position = position + 8, position + 8 + length + length % 2
        if name == b"fmt ":
            form = chunk[8 : 8 + length]
        elif name == b"ds64":
            long_length = int.from_bytes(chunk[16:24], "little")
        elif name == b"data" and len(form) >= 16:
            tag, channels, rate, _, _, bits = struct.unpack_from(f"{order}HHIIHH", form)
            tag = int.from_bytes(form[24:], "little") if tag == _EXTENSIBLE else tag
            stop = first + (length if long_length is None else long_length)
            end = end_of_tags(file, stop)
            is_joined = bits > 8 and _starts_frames(file.at(stop, QUOTING_BYTES))
            is_wrong = stop > file.size or (end == stop < file.size and not is_joined)
            kind = channels, rate, (tag, bits) == (_PCM, 16), order == ">"
            stop = file.size if is_wrong else stop
            return WavLayout(*kind, first, stop, is_wrong, end == file.size and not is_wrong)
    return None


def _starts_frames(data: bytes) -> bool:
    """MP3 and raw AAC have no signature, but each frame starts with the same two bytes."""
    return bool(re.match(rb"\xff[\xe2\xe3\xf1-\xf3\xf9-\xfb]", data)) and data.count(data[:2]) > 4


def end_of_tags(file: Extent, position: int) -> int:
    """Where the chunks and tags that start at `position` end."""
    for _ in range(MAX_CHUNKS):
        if file.size - position < 8:
            return file.size
        # A chunk of odd length is followed by a byte of padding, or should be.
        ends = (at + n for at in (position, position + 1) if (n := _tag_length(file, at)))
        if (end := next(ends, None)) is None:
            break
        position = end
    return position


def _tag_length(file: Extent, position: int) -> int:
    head, left = file.at(position, 24), file.size - position
    if head.startswith((b"APETAGEX", b"LYRICSBEGIN")):
        return left
    if head.startswith(b"TAG"):
        return 128
    if re.match(rb"ID3[\x02-\x04]\0", head):
        return 10 + sum(byte << 7 * k for k, byte in enumerate(head[9:5:-1]))
    if head[4:16] == _W64_SUFFIX:
        return int.from_bytes(head[16:], "little")
    if not re.match(rb"\w[\w ]{3}", head) or starts_a_file(head):
        return 0
    lengths = [8 + int.from_bytes(head[4:8], "little"), 8 + int.from_bytes(head[4:8], "big")]
    if file.at(0, 4) == b"caff":
        lengths = [12 + int.from_bytes(head[4:12])]
    return min(lengths) if min(lengths) <= left + 1 else 0


def require_all_read(file: Extent, end: int, allowed: int = 0) -> None:
    """Refuse a file that holds more than `allowed` bytes after `end`, padding aside."""
    unread = 0
    for position in range(end, file.size, SCAN_BYTES):
        data = file.at(position, SCAN_BYTES)
        if (unread := unread + len(data) - data.count(0)) > allowed:
            raise file.error(f"its last {file.size - end} bytes cannot be read as audio")


def starts_a_file(head: bytes) -> bool:
    return bool(_SIGNATURE.match(head, 4 if head[4:8] == b"ftyp" else 0))


def joined_files(file: Extent) -> Iterator[Extent]:
    """The files that were appended to one another to make this one, as by cat."""
    start = 0
    if not ((wav := wav_layout(file)) and wav.is_whole):
        for position in _signatures(file):
            before = file.at(start, min(position - start, QUOTING_BYTES))
            if file.at(position, 4) == b"OggS" and before.startswith(b"OggS"):
                is_new = before.count(b"OggS") > before.count(b"OggS\0\2")  # or a further track
            elif file.at(position, 3) == b"ID3":  # a closing tag, unless MP3 frames follow
                frame = file.at(position + _tag_length(file, position), 2)
                is_new = len(frame) == 2 and int.from_bytes(frame) & 0xFFE6 == 0xFFE2
            else:
                own = file.at(position, 8)
                is_same = own[:4] == before[:4] or own[4:] == before[4:8] == b"ftyp"
                may_quote = len(before) < QUOTING_BYTES and _QUOTING.match(before)
                is_new = is_same or not may_quote
            if is_new and position > start + _tag_length(file, start) * (before[:3] == b"ID3"):
                yield file.cut(start, position)
                start = position
    yield file.cut(start, file.size)


def _signatures(file: Extent) -> Iterator[int]:
    for first in range(0, file.size, SCAN_BYTES):
        for match in _SIGNATURE.finditer(file.at(first, SCAN_BYTES + _LONGEST_SIGNATURE)):
            if 4 < match.start() <= SCAN_BYTES + 4:
                yield first + match.start() - 4 * (match[0] == b"ftyp")


def explain_refusal(file: Extent) -> str:
    head = file.at(0, 1024)
    if not head:
        return "it is empty"
    if head.startswith(b"NIST_1A") and b"ulaw,embedded-shorten" in head:
        return (
            "mu-law SPHERE with shorten compression needs sph2pipe; list it in wav.scp as: "
            f"<recording> sph2pipe -f wav -p {shlex.quote(file.name)} |"
        )
    where = f" from byte {file.start}" if file.start else ""
    return f"not audio in a format that can be read, or damaged{where}"
