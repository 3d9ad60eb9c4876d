"""For exported wav.scp files: `python -m spkseg.cli.decode RATE CHANNEL FILE` writes WAV.

Another decoder would drop damaged frames, and so move all later turns.
"""

import sys

from spkseg.cli.program import run
from spkseg.io.audio.reading import pcm16, stream_audio
from spkseg.io.audio.source import AudioSource
from spkseg.io.audio.wav import wav_header


def main() -> None:
    rate, channel, file = sys.argv[1:]
    data = list(map(pcm16, stream_audio(AudioSource(file, channel=int(channel)), int(rate))))
    sys.stdout.buffer.writelines([wav_header(int(rate), sum(map(len, data)) // 2), *data])


if __name__ == "__main__":
    run(main, "spkseg")
