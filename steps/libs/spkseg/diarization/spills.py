"""Calls whose end a recorder saved at the start of the next file. Both parts get one label."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from spkseg.diarization.transmissions import Labelling, Transmission
from spkseg.segmentation.bursts import FRAMES_PER_SECOND
from spkseg.segmentation.change import SPILL_FRAMES

# A recorder that spills does so in most files. In fewer, early cuts are taken for chance.
LEAST_FILES, LEAST_SHARE = 5, 0.6


def find_spills(segments: Sequence[Transmission]) -> np.ndarray:
    """True for each segment that continues the last one of the file before."""
    opens = np.array([False, *(a.recording != b.recording for a, b in pairwise(segments))])
    is_cut = [
        *(a.recording == b.recording and a.end == b.start for a, b in pairwise(segments)),
        False,
    ]
    is_early = [s.start == 0 and s.end * FRAMES_PER_SECOND <= SPILL_FRAMES for s in segments]
    spills = opens & is_cut & is_early
    return spills & (spills.sum() >= max(LEAST_FILES, LEAST_SHARE * opens.sum()))


def join_spills(segments: Sequence[Transmission]) -> tuple[list[Transmission], np.ndarray]:
    """The whole calls, and the index among them of each segment."""
    spills, calls = find_spills(segments), list[Transmission]()
    for segment, is_spill in zip(segments, spills, strict=True):
        if is_spill:
            head = calls.pop()
            segment = head._replace(
                end=head.end + segment.end,
                cepstra=np.concatenate([head.cepstra, segment.cepstra]),
                loud=np.concatenate([head.loud, segment.loud]),
            )
        calls.append(segment)
    return calls, np.cumsum(~spills) - 1


def label_parts(calls: Labelling, segments: Sequence[Transmission], call: np.ndarray) -> Labelling:
    """Give each segment the label of its call."""
    labels = calls.speaker[call], calls.is_controller[call], calls.confidence[call]
    return Labelling(segments, *labels, calls.distances[np.ix_(call, call)])
