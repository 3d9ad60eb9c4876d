"""One's own recordings, with labels in any format that `--reference` takes."""

from pathlib import Path

from corpora.common import Corpus, own_speaker
from spkseg.io.audio.recordings import find_recordings
from spkseg.io.kaldi.rules import Utterance
from spkseg.io.labels.reading import read_labels
from spkseg.turns import ROLES


def read(audio: Path, labels: Path | None = None, shared_speakers: bool = False) -> Corpus:
    """Without `labels`, they lie beside the audio. A bare role does not say who speaks."""
    recordings = find_recordings([audio])
    utterances = []
    for span in read_labels(labels or audio, recordings):
        speaker = span.label if shared_speakers else f"{span.recording} {span.label}"
        utterances.append(Utterance(span, own_speaker(span) if span.label in ROLES else speaker))
    return Corpus(recordings, utterances)
