"""`spkseg.diarize`: the pipeline and its outputs, in one call."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from spkseg.io.audio.spool import Spool
from spkseg.io.store.conf import PathLike, as_paths, call_settings
from spkseg.kernels.threads import one_blas_thread
from spkseg.keywords import DiarizeOptions
from spkseg.options import Setting
from spkseg.pipeline.diarize.experiment import Experiment, files_read
from spkseg.pipeline.diarize.in_memory import (
    Diarization,
    check_before_start,
    diarize_data,
    evaluate,
)
from spkseg.pipeline.diarize.inputs import gather_input
from spkseg.pipeline.diarize.merging import merged
from spkseg.pipeline.diarize.planning import archive_of, with_given_corrections
from spkseg.pipeline.diarize.settings import build_config
from spkseg.pipeline.diarize.stages import INPUT, SCORING
from spkseg.pipeline.diarize.unused import refuse_unused_settings
from spkseg.reports.outputs import write_results


@one_blas_thread()
def diarize(
    audio: PathLike | Iterable[PathLike] | None = None,
    out: PathLike | None = None,
    *,
    data: PathLike | None = None,
    segments: PathLike | None = None,
    reference: PathLike | None = None,
    uem: PathLike | None = None,
    config: PathLike | None = None,
    **options: Unpack[DiarizeOptions],
) -> Diarization:
    """Find who spoke when in audio files and folders, or in the data directory `data`.

    `options` are those of `spkseg diarize`, with underscores, and win over the file `config`.
    Files are written only if `out` is given. If no recording can be read, this raises.
    """
    settings = call_settings(config, options, "diarize()")
    paths = (Path(path) if path else None for path in (out, data, segments, reference, uem))
    return diarize_files(as_paths(audio), settings, *paths)


def diarize_files(
    audio: Sequence[Path],
    settings: Sequence[Setting],
    out: Path | None = None,
    data_dir: Path | None = None,
    segments: Path | None = None,
    reference: Path | None = None,
    uem: Path | None = None,
) -> Diarization:
    config = build_config(settings)
    archive = archive_of(out)
    data = gather_input(audio, data_dir, segments, config, out, archive)
    refuse_unused_settings(settings, config, data, scored=bool(reference), writes_vad=False)
    data = with_given_corrections(data, config, out, archive)
    truth = check_before_start(data, config, reference, uem)
    if not out:
        result = merged(diarize_data(data, config), data, {})
        return replace(result, scores=evaluate(result, truth, config) if truth else None)
    experiment = Experiment(out, config)
    with experiment.claimed(), closing(Spool(out if config.report else None)) as spool:
        read = files_read(data, data_dir, segments, reference, uem, config.archive.file)
        experiment.require_replaceable(INPUT, read)
        data, stamp = experiment.planned(data, archive)
        fresh = diarize_data(data, config, spool)
        experiment.write_input(data, stamp, archive)
        result = write_results(experiment, data, fresh, truth, spool)
        if truth:
            from spkseg.reports.tables import error_tables, save_tables

            result = replace(result, scores=(scores := evaluate(result, truth, config)))
            save_tables(experiment.folder(SCORING), error_tables(scores))
    return result
