"""What a launcher starts: `python -m spkseg.cli.job NAME TASK_FILE NUMBER`."""

import sys
from pathlib import Path

from spkseg.cli.program import run
from spkseg.jobs.tasks import do_job

if __name__ == "__main__":
    name, task, number = sys.argv[1:]
    run(lambda: do_job(Path(task), int(number)), name)
