import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from kaldi_scripts import KALDI_UTILS
from spkseg.jobs.launch import exit_code_in
from spkseg.jobs.tasks import Share
from spkseg.kernels.threads import core_count
from support import DEMO, ROOT, run, tool

RUN = ROOT / "utils/run.py"
SLURM = ROOT / "utils/slurm.py"
STEP = """
import os, sys
from pathlib import Path
from spkseg.cli.job_options import add_job_arguments
from spkseg.cli.program import Parser, run
from spkseg.jobs.tasks import Jobs

def task(share, word):
    (share.out / "said").write_text(os.environ["OMP_NUM_THREADS"] + word)
    if word == "fail" and share.number == 2:
        sys.exit("the cause")

def main():
    from my_step import task
    parser = Parser()
    add_job_arguments(parser)
    parser.add_argument("word")
    args = parser.parse_args()
    jobs = Jobs(Path("my JOB 'é' $(touch x) `y` | ; *").absolute(), args.nj, args.cmd)
    with jobs.run("step", task, 5, word=args.word) as shares:
        for number, share in enumerate(shares, 1):
            (share / "said").rename(f"{number}.out")

if __name__ == "__main__":
    run(main)
"""


@pytest.fixture(scope="module")
def slurm():
    """The environment that reaches a Slurm of our own."""
    tool("sbatch")
    command = [ROOT / "utils/single_node_slurm.sh", "sh", "-c", 'echo "$SLURM_CONF"; cat']
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as held:
        conf = held.stdout.readline().strip()
        assert conf, "Slurm did not start"
        yield {"SLURM_CONF": conf}


@pytest.fixture(params=[RUN, SLURM], ids=["run", "slurm"])
def launcher(request):
    return request.param, request.getfixturevalue("slurm") if request.param == SLURM else {}


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_an_array_with_one_failure(launcher, tmp_path):
    program, env = launcher
    logs = tmp_path / "JOB 100%a"
    command = ["echo", "job JOB", "$OMP_NUM_THREADS", "|", "cat", ";", "exit", "$((JOB==2?3:0))"]
    options = ["--mem", "100M", "--num_threads=1", "JOB=1:3", "--max-jobs-run", 2]
    done = run(program, *options, logs / "x.JOB.log", *command, env=env, status=1)
    assert "1 of 3 jobs failed" in done.stderr
    assert sorted(file.name for file in logs.iterdir()) == ["x.1.log", "x.2.log", "x.3.log"]
    for job, code in [(1, 0), (2, 3), (3, 0)]:
        assert re.fullmatch(
            rf'# echo "job {job}" .*\n# Started at .*\n#\njob {job} 1\n#\n'
            rf"# Ended \(code {code}\) at .*, elapsed time .* s\n",
            (logs / f"x.{job}.log").read_text(),
        )


def test_stopping_the_launcher_stops_its_jobs(launcher, tmp_path):
    program, env = launcher
    pid = tmp_path / "pid"
    command = [
        sys.executable,
        program,
        tmp_path / "log",
        *f"echo $$ > {pid} ; exec sleep 600".split(),
    ]
    with subprocess.Popen(command, env=os.environ | env) as process:
        eventually(lambda: pid.exists() and pid.read_text())
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    eventually(lambda: "# Ended (code 143)" in (tmp_path / "log").read_text())


def test_a_job_that_slurm_cancels_fails_with_the_reason(slurm, tmp_path):
    command = ["scancel", "$SLURM_JOB_ID", ";", "sleep", "600"]
    run(SLURM, tmp_path / "log", *command, env=slurm, status=1)
    assert "CANCELLED" in (tmp_path / "log").read_text()
    done = run(SLURM, "--partition", "none", tmp_path / "log", "true", env=slurm, status=1)
    assert "invalid partition" in done.stderr


def test_a_job_past_its_time_limit_fails_with_that_reason(slurm, tmp_path):
    """Slurm looks at the limits every 30 s. The job ends with code 0, as if all were well."""
    shorten = "scontrol update JobId=$SLURM_JOB_ID EndTime=now+1"
    command = f"trap true TERM ; {shorten} ; sleep 600 & wait ; true".split()
    done = run(SLURM, "--time", 5, tmp_path / "log", *command, env=slurm, status=1)
    assert "TIMEOUT" in done.stderr
    assert (tmp_path / "log").read_text().endswith("TIMEOUT\n")


def test_tasks_cancelled_before_they_start_fail_with_the_reason(slurm, tmp_path):
    words = "--max-jobs-run", 1, "TASK=1:3", tmp_path / "TASK.log"
    run(SLURM, *words, "scancel", "$SLURM_ARRAY_JOB_ID", env=slurm, status=1)
    assert (tmp_path / "3.log").read_text().endswith("CANCELLED\n")


def test_slurms_warnings_and_a_users_squeue_filters_fail_no_job(slurm, tmp_path):
    warn = "sleep 1 ; echo slurmstepd: error: no TMPDIR, going to /tmp >> /proc/$PPID/fd/2"
    run(SLURM, tmp_path / "log", *warn.split(), env=slurm | {"SQUEUE_NAMES": "other"})
    assert exit_code_in(tmp_path / "log") == 0


@pytest.mark.parametrize("limit", ["MaxArraySize=2", "SchedulerParameters=max_array_tasks=2"])
def test_more_jobs_than_an_array_may_hold(slurm, tmp_path, limit):
    conf = Path(slurm["SLURM_CONF"])
    before = conf.read_text()
    try:
        conf.write_text(f"{before}{limit}\n")
        run("scontrol", "reconfigure", env=slurm)
        words = "JOB=1001:1003", tmp_path / "JOB.log", "exit", "$((JOB-1001))"
        assert "2 of 3 jobs failed" in run(SLURM, *words, env=slurm, status=1).stderr
    finally:
        conf.write_text(before)
        run("scontrol", "reconfigure", env=slurm)
    assert [exit_code_in(tmp_path / f"{job}.log") for job in (1001, 1002, 1003)] == [0, 1, 2]


def test_no_more_jobs_at_once_than_cores(tmp_path):
    events, jobs = tmp_path / "events", 2 * core_count() + 1
    command = f"echo 1 >> {events} ; sleep 0.1 ; echo -1 >> {events}".split()
    run(RUN, f"JOB=1:{jobs}", tmp_path / "JOB.log", *command)
    steps = list(map(int, events.read_text().split()))
    assert len(steps) == 2 * jobs
    assert max(sum(steps[:n]) for n in range(len(steps))) <= core_count()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("JOB=1:2 same.log true", "must hold JOB"),
        ("JOB=3:2 JOB.log true", "the range of JOB"),
        ("--max-jobs-run 0 a.log true", "must be 1 or more"),
        ("--max-job-run 1 a.log true", "did you mean 'max-jobs-run'"),
        ("a.log", "expected a log file and a command"),
    ],
)
def test_bad_arguments(tmp_path, words, message):
    assert message in run(RUN, *words.split(), cwd=tmp_path, status=1).stderr
    assert not list(tmp_path.iterdir())


def test_a_step_gets_its_words_unchanged_and_a_share_of_the_threads(tmp_path, each_bash):
    (tmp_path / "my_step.py").write_text(STEP)
    step, word = [sys.executable, "my_step.py", "--nj", 2], "JOB 'é\" $(touch x) `y` | ; \\ *"
    word += "".join(map(chr, range(1, 128))).replace("\r", "") + "\x01a\x7f\x01"
    path = {"PYTHONPATH": f"{ROOT}/steps/libs:{tmp_path}"}
    run(*step, word, cwd=tmp_path, env=each_bash | path | {"OMP_NUM_THREADS": "6"})
    assert [(tmp_path / f"{job}.out").read_text() for job in (1, 2)] == [f"3{word}"] * 2
    done = run(*step, "--cmd", "utils/run.py", "fail", cwd=tmp_path, status=1, env=path)
    assert re.search(r"step\.2\.log:\n(.*\n)*the cause", done.stderr)
    assert "no launcher" in run(*step, "--cmd", "qsub.sh", word, cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize("items", [0, 1, 7, 100])
def test_shares_cover_everything_once(items):
    for jobs in range(1, 9):
        shares = [Share(job, jobs).of(range(items)) for job in range(1, jobs + 1)]
        assert [item for share in shares for item in share] == list(range(items))
        assert max(map(len, shares)) - min(map(len, shares)) <= 1


@pytest.mark.parametrize("name", ["slurm.py", "run.pl", "slurm.pl"])
def test_results_do_not_depend_on_the_launcher(request, tmp_path, name):
    cmd = name if name == "slurm.py" else shlex.quote(str(KALDI_UTILS / "parallel" / name))
    if name != "slurm.py" and not KALDI_UTILS.exists():
        pytest.skip("needs a checkout of Kaldi at KALDI_ROOT")
    env = request.getfixturevalue("slurm") if "slurm" in name else {}
    audio = tmp_path / "my audio"
    audio.mkdir()
    for size in (40000, 60000):
        (audio / f"{size}.opus").write_bytes((DEMO / "demo.opus").read_bytes()[:size])
    run("spkseg", "diarize", audio, "--out", tmp_path / "one")
    options = ["--audio", audio, "--exp", tmp_path / "two", "--nj", 3, "--cmd", cmd]
    run(ROOT / "run.sh", *options, env=env)
    assert (tmp_path / "two/log/cluster.2.log").exists()
    for result in ("turns.tsv", "speakers.rttm", "roles.rttm"):
        assert (tmp_path / "one" / result).read_bytes() == (tmp_path / "two" / result).read_bytes()
