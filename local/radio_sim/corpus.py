"""Writing simulated sessions, with their truth beside them."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np

from librispeech import Utterance
from radio_sim.channel import ALIKE, RATE, receive
from radio_sim.traffic import Call, Traffic, plan_session
from radio_sim.voices import Tape, cast_readers, speech_samples, with_callsigns
from spkseg.io.audio.source import AudioSource
from spkseg.io.kaldi.datadir import DataDir, Segment, write_data_dir
from spkseg.io.labels.rttm import write_rttm
from spkseg.io.store.text import write_table
from spkseg.turns import Span, role_of

OPUS_BIT_RATE = 16000


class Session(NamedTuple):
    name: str
    calls: list[Call]
    readers: dict[str, str]
    audio: Iterator[np.ndarray]


def simulate(
    name: str,
    number: int,
    seed: int,
    traffic: Traffic,
    supply: Mapping[str, float],
    utterances: Iterable[Utterance],
) -> Session:
    """The same arguments give the same session. Its audio is made as it is read."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    calls = plan_session(traffic, rng)
    readers = cast_readers(calls, supply, number, traffic.repeat_voices, rng)
    files = defaultdict(list)
    for utterance in utterances:
        files[utterance.speaker].append(utterance.path)
    tapes = {}
    for reader in sorted(set(readers.values())):
        shuffled = [files[reader][n] for n in rng.permutation(len(files[reader]))]
        tapes[reader] = Tape(reader, cycle(shuffled) if traffic.repeat_voices else shuffled)
    spoken = ((call, tapes[readers[call.talker]].take(speech_samples(call))) for call in calls)
    if traffic.is_realistic:
        audio = receive(with_callsigns(list(spoken), rng), traffic.squelch, rng, ALIKE)
    else:
        audio = receive(spoken, traffic.squelch, rng)
    return Session(name, calls, readers, audio)


def write_audio(path: Path, chunks: Iterable[np.ndarray]) -> None:
    """A .wav or .opus file, written chunk by chunk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file, av.open(file, "w", options={"fflags": "bitexact"}) as container:
        codec = "libopus" if path.suffix == ".opus" else "pcm_s16le"
        stream: Any = container.add_stream(codec, RATE, layout="mono", bit_rate=OPUS_BIT_RATE)
        position = 0
        for chunk in chunks:
            samples = np.rint(chunk).clip(-32768, 32767).astype(np.int16)
            frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
            frame.sample_rate, frame.pts = RATE, position
            container.mux(stream.encode(frame))
            position += len(samples)
        container.mux(stream.encode(None))


def write_tables(
    folder: Path, sessions: Sequence[Session], audio: Path, genders: Mapping[str, str]
) -> None:
    """`data` is all that a system may see. In `truth`, a speaker is a LibriSpeech reader."""
    recordings = {s.name: AudioSource(str(audio / f"{s.name}.wav")) for s in sessions}
    write_table(folder / "data" / "wav.scp", {n: s.location for n, s in recordings.items()})
    segments, utt2spk, utt2role, spk2gender, spans = {}, {}, {}, {}, []
    for session in sessions:
        for index, (start, end, talker) in enumerate(session.calls):
            reader = session.readers[talker]
            speaker = f"reader{reader:0>4}"
            utterance = f"{speaker}-{session.name}-{index:05d}"
            segments[utterance] = Segment(session.name, start, end)
            utt2spk[utterance], utt2role[utterance] = speaker, str(role_of(talker))
            spk2gender[speaker] = genders[reader]
            spans.append(Span(session.name, start, end, talker))
    tables = {"utt2role": utt2role, "spk2gender": spk2gender}
    write_data_dir(folder / "truth", DataDir(recordings, segments, utt2spk, tables))
    write_rttm(folder / "truth" / "ref.rttm", spans)
