"""A report whose turn n is a tone of 400 + 200 n Hz, so that what is played can be told."""

import base64
import io

import av
import numpy as np
import pytest

from spkseg import Turn
from spkseg.io.audio.reading import write_wav
from spkseg.io.audio.source import AudioSource
from spkseg.io.kaldi.datadir import DataDir
from spkseg.reports.page import write_page
from spkseg.turns import Said

NAME = "<img src=x onerror=alert(1)></script><!--é"
TURNS = [
    Turn(NAME, 2 * n + 0.5, 2 * n + 1.5, speaker[:-1], speaker, confidence)
    for n, (speaker, confidence) in enumerate(
        [("controller1", 1), ("pilot1", 0.6), ("controller1", 0.95), ("pilot2", 1), ("pilot1", 1)]
    )
]


def tone_data(folder, names=(NAME,), seconds=12, **tables):
    time = np.arange(seconds * 8000) / 8000
    pitch = 400 + 200 * (time // 2 % 15)
    tones = 5000 * np.sin(2 * np.pi * pitch * time) * (abs(time % 2 - 1) < 0.5)
    write_wav(folder / "tones.wav", tones, 8000)
    source = AudioSource(f"cat {folder}/tones.wav", is_command=True)
    tables["reco2dur"] = dict.fromkeys(names, str(seconds))
    return DataDir(dict.fromkeys(names, source), tables=tables)


def write(folder, data, turns=TURNS, **keywords):
    write_page(folder / "out", data, [Said(*(*turn, "", "")[:8]) for turn in turns], **keywords)
    return folder / "out/report.html"


def column(page, table, number):
    return page.texts(f"#{table} tbody td:nth-child({number})")


def tone_played(page):
    """Waits until the browser has started a clip, and gives the pitch of its whole second."""
    page.wait("!audio.paused && audio.readyState > 1 || audio.ended")
    mp3 = base64.b64decode(page.value("audio.pause(), audio.src").split(",")[1])
    with av.open(io.BytesIO(mp3)) as container:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    loud = np.flatnonzero(abs(samples) > 0.3)
    assert loud[-1] - loud[0] == pytest.approx(8000, abs=80)
    assert 1 < page.value("audio.duration") < 1.3
    return round(np.abs(np.fft.rfft(samples, 16000)).argmax() / 2, -1)


def click_timeline(page, lane, seconds):
    where = f"[xOf({seconds}), timeline.rows.find(row => row.name == {lane!r}).top + 10]"
    page.click("#timeline", *page.value(where))
