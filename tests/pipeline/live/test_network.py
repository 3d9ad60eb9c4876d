"""`listen` on a real Icecast server and a real UDP socket, both on loopback."""

import os
import socket
import subprocess
import time
from base64 import b64encode
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from hashlib import md5
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from urllib.parse import urlsplit

import numpy as np
import pytest

import spkseg
from listeners import calls, eventually, free_port, listening
from spkseg.io.audio.source import Chunk
from spkseg.pipeline.live import icecast
from spkseg.pipeline.live.udp import with_pauses
from support import contents, forked, tool

CONFIG = """<icecast><hostname>localhost</hostname>
<listen-socket><port>{port}</port><bind-address>127.0.0.1</bind-address></listen-socket>
<authentication><source-password>feeder</source-password></authentication>
<mount><mount-name>/tower</mount-name>
<authentication type="htpasswd"><option name="filename" value="{folder}/users"/></authentication>
</mount><paths><logdir>{folder}</logdir><webroot>{folder}</webroot><adminroot>{folder}</adminroot>
</paths></icecast>"""


def encoded(samples, form="mp3", rate=8000):
    command = [tool("ffmpeg"), "-v", "error", "-f", "s16le", "-ar", "8000", "-i", "-"]
    coding = ["-b:a", "32k", "-write_xing", "0", "-id3v2_version", "0"] * (form == "mp3")
    output = ["-ar", str(rate), *coding, "-f", form, "-"]
    return subprocess.check_output([*command, *output], input=samples.tobytes())


def answers(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def server(port):
    with TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o777)
        (folder / "users").write_text(f"me:{md5(b's3cr@t').hexdigest()}\n")
        (folder / "icecast.xml").write_text(CONFIG.format(port=port, folder=folder))
        user = {"user": "nobody", "group": "nogroup"} if os.geteuid() == 0 else {}
        with subprocess.Popen([tool("icecast2"), "-c", folder / "icecast.xml"], **user) as process:
            try:
                eventually(lambda: answers(port))
                yield
            finally:
                process.kill()


@contextmanager
def feeding(port, samples, form="mp3", rate=8000):
    """Sends audio at its own pace, as a recorder does. Gives the time of its first sample."""
    data, stop = encoded(samples, form, rate), Event()
    kind, login = {"mp3": "mpeg"}.get(form, form), b64encode(b"source:feeder").decode()
    with socket.create_connection(("127.0.0.1", port)) as source:
        request = f"PUT /tower HTTP/1.1\r\nAuthorization: Basic {login}\r\n"
        source.sendall(f"{request}Content-Type: audio/{kind}\r\n\r\n".encode())
        assert b" 200 " in source.recv(1000)
        began, seconds_per_byte = time.time(), len(samples) / 8000 / len(data)

        def send():
            for first in range(0, len(data), 200):
                if not stop.wait(began + (first + 200) * seconds_per_byte - time.time()):
                    source.sendall(data[first : first + 200])

        (sender := Thread(target=send)).start()
        try:
            yield began
        finally:
            stop.set()
            sender.join()


def clock(line):
    return datetime.fromisoformat(line["time"]).timestamp()


def test_icecast_is_stopped_and_started_in_another_format(tmp_path):
    port, hiss = free_port(), np.random.default_rng(0).integers(-9, 9, 800_000, np.int16)
    address = f"127.0.0.1:{port}/tower"
    with ExitStack() as listeners:
        with server(port), feeding(port, np.r_[calls(0, 1)[0], hiss]) as first:
            for url, cause in (
                (f"http://me:wr0ng@{address}", "check the user and password"),
                (f"http://me:wr0ng@{address}s?key=wr0ng", "no such mount"),
            ):
                said = forked("spkseg", "listen", url, status=1).stderr
                assert cause in said and "wr0ng" not in said
            url = f"http://me:s3cr%40t@{address}"
            listener = listeners.enter_context(listening(url, "--out", tmp_path))
            (before,) = listener.take(1)
        eventually(lambda: "refused" in listener.said())
        with server(port), feeding(port, np.r_[calls(1, 2)[0], hiss], rate=22050) as second:
            (after,) = listener.take(1)
            assert listener.end() == []
        said = listener.said()
    assert clock(before) == pytest.approx(first + 0.25, abs=1.2)
    assert clock(after) == pytest.approx(second + 0.25, abs=1.2)
    assert after["start"] - before["start"] == pytest.approx(clock(after) - clock(before), abs=0.01)
    stored = b"".join(contents(tmp_path).values())
    assert before["recording"].encode() in stored and b"s3cr" not in stored + said.encode()


@contextmanager
def mock(*replies):
    """Answers each request with the next status, headers and body. Gives the paths asked for."""
    asked, waiting = [], list(replies)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = waiting.pop(0)
            asked.append(self.path)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)
            time.sleep(float(headers.get("X-Stall", 0)))

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{httpd.server_port}/feed", asked
        finally:
            httpd.shutdown()


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((302, {"Location": "/other?token=secret"}, b""), "it points to /other;"),
        ((200, {"Content-Type": "audio/x-scpls"}, b"[playlist]\nFile1=/other"), "a playlist"),
        ((200, {}, b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.mp3\n"), "not audio"),
        ((200, {}, b"<html>" * 999), "not audio"),
    ],
)
def test_no_other_address_is_opened(reply, cause):
    with mock(reply) as (url, asked), pytest.raises(spkseg.SpksegError, match=cause):
        list(spkseg.listen(url))
    assert asked == ["/feed"]


@pytest.mark.parametrize(
    "words",
    [
        ["http://me:se/cret@127.0.0.1:{}/a"],
        ["http://me:secret@127.0.0.1:{}/a"],
        ["http://me:[secret@127.0.0.1:{}/a"],
        ["htp://me:secret@127.0.0.1:{}/a"],
        ["-", "http://me:secret@127.0.0.1:{}/a"],
    ],
)
def test_no_error_shows_a_password(words):
    said = forked("spkseg", "listen", *(word.format(free_port()) for word in words), status=None)
    assert said.returncode and "127.0.0.1" in said.stderr and "cret" not in said.stderr


def test_a_stalled_stream_is_reopened_and_a_file_ends(monkeypatch, caplog):
    monkeypatch.setattr(icecast, "TIMEOUT", 0.7)
    caplog.set_level("INFO")
    first, second = (np.r_[call, np.zeros(9000, np.int16)] for call in calls(0, 2))
    last = encoded(second, "ogg", 16000)
    # Audio that comes back sooner than it lasts is taken for a repeat.
    monkeypatch.setattr(icecast, "FIRST_WAIT", len(second) / 8000)
    replies = (
        (200, {"X-Stall": 1}, encoded(np.r_[first, first, first])),
        (200, {"Content-Length": len(last)}, last),
    )
    with mock(*replies) as (url, asked):
        turns = list(spkseg.listen(url))
    assert len(asked) == 2 and "stalled" in caplog.text
    assert len(turns) == 4


def numbered(first, stop):
    """A tenth of a second for each number, at 1 kHz."""
    return Chunk(1000, np.arange(first, stop, dtype=np.float32).repeat(100)[None])


@pytest.mark.parametrize("backlog", [1, 40, 80])
def test_after_a_drop_nothing_is_repeated_and_a_gap_is_silence(backlog):
    mount = icecast.Mount(urlsplit("http://127.0.0.1/"), 0, Event())

    def connection(first, caught_up, stop):
        heard = [(caught_up, numbered(first, caught_up))]
        heard += [(n + 1, numbered(n, n + 1)) for n in range(caught_up, stop)]
        return [chunk.samples[0] for chunk in mount._on_clock((9 + n / 10, c) for n, c in heard)]

    samples = np.concatenate(connection(1, 30, 100) + connection(140 - backlog, 140, 200))
    expected = [n * (not 100 <= n < 140 - backlog) for n in range(1, 200)]
    assert samples[50::100].tolist() == expected


def test_pauses_of_udp_become_silence_but_jitter_does_not():
    random, sent = np.random.default_rng(0), [*range(1, 30), *range(60, 90), *range(400, 420)]
    heard = [((n + 1) / 10 + random.uniform(0, 0.09), numbered(n, n + 1)) for n in sent]
    heard += [(now, numbered(0, 0)) for now in np.arange(0.31, 42, 0.05)]
    chunks = with_pauses(sorted(heard, key=lambda arrival: arrival[0]), 0.1)
    samples = np.concatenate([chunk.samples[0] for chunk in chunks])
    places = np.array([np.flatnonzero(samples == n)[0] for n in sent])
    assert np.abs(places - 100 * (np.array(sent) - 1)).max() <= 100
    assert np.count_nonzero(np.diff(places) != 100) == 2


def test_udp_gives_a_turn_while_nothing_is_sent_and_binds_to_loopback(tmp_path):
    port, sent = free_port(socket.SOCK_DGRAM), []
    with listening(f"udp://:{port}") as listener, socket.socket(type=socket.SOCK_DGRAM) as sender:
        eventually(lambda: f"0100007F:{port:04X}" in Path("/proc/net/udp").read_text())
        assert "cannot listen" in forked("spkseg", "listen", f"udp://:{port}", status=1).stderr
        for call in calls(0, 2):
            samples, began = (call[2000:-2000] / 32768).astype("<f4"), time.time()
            for first in range(0, len(samples), 1000):
                time.sleep(max(began + (first + 1000) / 8000 - time.time(), 0))
                sender.sendto(samples[first : first + 1000].tobytes(), ("127.0.0.1", port))
            sent.append((began, len(samples) / 8000, *listener.take(1)))
    for began, seconds, line in sent:
        assert clock(line) == pytest.approx(began, abs=0.6)
        assert line["end"] - line["start"] == pytest.approx(seconds, abs=0.6)
