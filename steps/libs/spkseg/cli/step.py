"""What the steps of run.sh share: their arguments, and running a stage as jobs."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from spkseg.cli.job_options import add_job_arguments, job_count, launcher_from
from spkseg.cli.program import Parser, given_settings
from spkseg.jobs.tasks import Jobs
from spkseg.pipeline.diarize.experiment import Experiment
from spkseg.pipeline.diarize.settings import DEFAULT, build_config
from spkseg.pipeline.diarize.stage_jobs import SPLITS, run_in_jobs
from spkseg.pipeline.diarize.stages import Stage
from spkseg.pipeline.diarize.unused import refuse_unused_settings


def step_parser(description: str | None) -> Parser:
    parser = Parser(description)
    parser.add_argument("exp", type=Path, metavar="EXP", help="the experiment folder")
    parser.usage = "%(prog)s [options] EXP"
    held = "EXP/.lock, as a recipe holds it open between steps"
    parser.rare.append(parser.add_argument("--lock-fd", type=int, metavar="N", help=held))
    parser.add_options(DEFAULT)
    return parser


def experiment_from(args: argparse.Namespace) -> Experiment:
    """Steps take their MFCC options from the checkout's conf/, so that edits there count."""
    config = build_config(given_settings(args))
    if not config.features.mfcc_config:
        name = "mfcc.conf" if config.method == "paper" else "mfcc_wide.conf"
        path = Path(sys.argv[0]).resolve().parents[1] / "conf" / name
        config = replace(config, features=replace(config.features, mfcc_config=str(path)))
    return Experiment(args.exp, config, args.lock_fd)


def run_stage(description: str | None, stage: Stage) -> None:
    parser = step_parser(description)
    add_job_arguments(parser)
    args = parser.parse_args()
    experiment = experiment_from(args)
    if not stage.is_wanted(experiment.config):
        return
    data = experiment.read_input()
    refuse_unused_settings(given_settings(args), experiment.config, data)
    args.nj = job_count(args.nj, len(SPLITS[stage].units(data)), SPLITS[stage].unit)
    with experiment.claimed():
        run_in_jobs(experiment, data, stage, Jobs(experiment.path, *launcher_from(args), True))
