"""The frames of a damaged MP3, which has no timestamps to say how much is missing."""

import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from functools import lru_cache
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import av

from spkseg.io.audio.pcm import STRAY_BYTES
from spkseg.io.audio.source import Extent

_KBITS_MPEG1 = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_KBITS_MPEG2 = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_RATES = (44100, 48000, 32000, 0)
_RATE_DIVISORS = (4, 0, 2, 1)
_TAGS = (b"ID3", b"TAG", b"APETAGEX")
LONGEST_GUESS = 1.0  # seconds of damage whose length may be taken from the mean size of a frame


class Header(NamedTuple):
    """Of a layer III frame. All zero if the bytes are not one."""

    rate: int = 0
    seconds: float = 0.0
    kbits: int = 0
    size: int = 0


def whole_frames(packets: Iterable[av.Packet], file: Extent) -> Iterator[av.Packet | float]:
    """Sound frames, and the seconds that were lost between them.

    FFmpeg's parser joins other bytes to the next frame, and takes some for a frame of their own.
    So a frame counts only if it has the rate of a neighbour, and the rest is searched anew.
    """
    seen: Counter[Header] = Counter()
    doubtful: list[bytes] = []
    rate = unread = 0
    headed = ((packet, _sole_header(packet)) for packet in packets)
    for (packet, header), (_, after) in pairwise(chain(headed, [(None, Header())])):
        assert packet is not None
        if not header.rate or (rate and header.rate not in (rate, after.rate)):
            doubtful.append(bytes(packet))
            continue
        seen[header] += 1
        if doubtful:
            unread += yield from _salvaged(doubtful, {rate, header.rate}, seen, file)
            doubtful = []
        rate = header.rate
        yield packet
    if doubtful:
        unread += yield from _salvaged(doubtful, {rate}, seen, file)
    if unread > max(sum(header.size * count for header, count in seen.items()), STRAY_BYTES):
        raise file.error("most of it cannot be decoded")


def _salvaged(
    packets: list[bytes], rates: set[int], seen: Counter[Header], file: Extent
) -> Generator[av.Packet | float, None, int]:
    """Returns the number of bytes that were neither frames nor tags."""
    data, ends = b"".join(packets), set(accumulate(map(len, packets)))
    found = {
        m.start(): _header(data[m.start() : m.start() + 3]) for m in re.finditer(b"\xff", data)
    }
    headers = {at: header for at, header in found.items() if header.rate in rates - {0}}
    chained = {
        at for at, h in headers.items() if at + h.size in headers or at + h.size == len(data)
    }
    done = unread = 0
    for at, header in headers.items():
        stop = at + header.size
        # Chance gives lone headers too, so one must not overlap a frame that another follows.
        if at < done or not (
            at in chained or (stop in ends and chained.isdisjoint(range(at, stop)))
        ):
            continue
        seen[header] += 1
        if at > done and not data.startswith(_TAGS, done):
            unread += at - done
            yield _seconds_in(at - done, header, seen, file)
        if not any(mark in data[at : at + 40] for mark in (b"Xing", b"Info")):
            yield av.Packet(data[at:stop])
        done = stop
    return unread + (len(data) - done) * (not data.startswith(_TAGS, done))


def _seconds_in(size: int, after: Header, seen: Counter[Header], file: Extent) -> float:
    """Bytes that overwrote frames add up to whole frames. Others are stray, and take no time."""
    alike = {header: count for header, count in seen.items() if header.rate == after.rate}
    mean = sum(header.size * count for header, count in alike.items()) / sum(alike.values())
    frames = max(round(size / mean), 1)
    if len({header.kbits for header in alike}) == 1:
        return frames * after.seconds * (abs(size - frames * mean) <= 2 + frames / 50)
    step = 1000 * after.seconds  # all bit rates are multiples of 8 kbit/s
    misfit = abs(size - step * round(size / step))
    if size < min(header.size for header in alike) - 1 or misfit > 2 * frames * bool(
        round(step, 6) % 1
    ):
        return 0.0
    if frames * after.seconds > LONGEST_GUESS:
        raise file.error(f"{size} bytes of variable-rate MP3 are damaged: later times are unknown")
    return frames * after.seconds


def _sole_header(packet: av.Packet) -> Header:
    header = _header(bytes(packet)[:3])
    return header if header.size == packet.size else Header()


@lru_cache(1 << 10)
def _header(head: bytes) -> Header:
    if len(head) < 3 or head[0] != 0xFF:
        return Header()
    divisor, base = _RATE_DIVISORS[head[1] >> 3 & 3], _RATES[head[2] >> 2 & 3]
    kbits = (_KBITS_MPEG1 if divisor == 1 else _KBITS_MPEG2)[head[2] >> 4]
    if head[1] & 0xE6 != 0xE2 or not (divisor and base and kbits):
        return Header()
    rate, samples = base // divisor, 1152 if divisor == 1 else 576
    return Header(rate, samples / rate, kbits, samples * kbits * 125 // rate + (head[2] >> 1 & 1))
