"""What the steps of run.sh share: their arguments, and running a stage as jobs."""

import argparse
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from spkseg.cli.program import Parser, given_settings
from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.store.conf import write_conf
from spkseg.io.store.stamp import digest, write_stamp
from spkseg.jobs.arrays import add_job_arguments, job_count, run_jobs, share_of
from spkseg.pipeline.diarize.experiment import Experiment
from spkseg.pipeline.diarize.settings import DEFAULT, build_config
from spkseg.progress import WATCHED

MFCC_CONFS = {"default": "mfcc_wide.conf", "paper": "mfcc.conf"}


class Stage(NamedTuple):
    """`work` does some recordings or pools in one job's folder; `merge` joins those folders."""

    number: int
    unit: str
    work: Callable[[Experiment, DataDir, Sequence[str], Path], None]
    merge: Callable[[Experiment, DataDir, list[Path]], None]


def step_parser(description: str | None) -> Parser:
    parser = Parser(description)
    parser.add_argument("exp", type=Path, help="the experiment folder")
    parser.add_options(DEFAULT)
    return parser


def experiment_from(args: argparse.Namespace) -> Experiment:
    """Steps take their MFCC options from the checkout's conf/, so that edits there count."""
    config = build_config(given_settings(args))
    if not config.features.mfcc_config:
        path = Path(sys.argv[0]).resolve().parents[1] / "conf" / MFCC_CONFS[config.method]
        config = replace(config, features=replace(config.features, mfcc_config=str(path)))
    experiment = Experiment(args.exp, config)
    experiment.protect(DataDir({}), getattr(args, "reference", None), getattr(args, "uem", None))
    return experiment


def run_stage(description: str | None, stage: Stage) -> None:
    parser = step_parser(description)
    add_job_arguments(parser)
    args = parser.parse_args()
    experiment = experiment_from(args)
    data = experiment.read_input()
    names = sorted(data.recordings) if stage.unit == "recordings" else list(data.pools)
    if args.job:
        folder = args.config.parent / str(args.job)
        stage.work(experiment, data, share_of(names, args.job, args.nj), folder)
        return
    with experiment.claimed():
        experiment.require(stage.number - 1, data)
        stamp, jobs = experiment.stamp(stage.number), job_count(args.nj, len(names), stage.unit)
        experiment.clear_from(stage.number)
        # Named by its task: a job that outlives a killed run can then only write the same files.
        scratch = experiment.path / "jobs" / digest([stamp, jobs])
        write_conf(scratch / "settings.conf", experiment.config)
        if sys.stderr.isatty():
            os.environ[WATCHED] = "1"
        arguments = ["--config", scratch / "settings.conf", experiment.path.absolute()]
        run_jobs(args.cmd, jobs, experiment.path / "log", Path(sys.argv[0]).stem, arguments)
        _repeat_warnings(experiment.path / "log")
        stage.merge(experiment, data, [scratch / str(job) for job in range(1, jobs + 1)])
        write_stamp(experiment.folder(stage.number), stamp)
        shutil.rmtree(scratch.parent, ignore_errors=True)


def _repeat_warnings(log_dir: Path) -> None:
    """What the jobs said of the user's recordings must not stay hidden in their logs."""
    script = Path(sys.argv[0])
    for log in sorted(log_dir.glob(f"{script.stem}.*.log")):
        lines = log.read_text(errors="replace").splitlines(keepends=True)
        sys.stderr.writelines(line for line in lines if line.startswith(f"{script.name}: "))
