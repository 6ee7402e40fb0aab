"""`submit`, on a real Slurm and on a mock that notes what it is given."""

import re

import pytest
from store.slurm_cluster import obstacle, running_cluster
from store.store_support import GRID, assert_same_results, sets, wait_for, with_plugin


@pytest.fixture
def cluster():
    if reason := obstacle():
        pytest.skip(reason)
    with running_cluster() as running:
        yield running


def test_a_killed_task_is_submitted_again_and_the_results_are_the_same(trellis, cluster):
    # Names and values that a shell, or Slurm's patterns, would make something else of.
    name = "it's 100%j $(touch injected) `touch injected`; *"
    grid = trellis.write(f"{name}.ini", GRID)
    output, folder = (trellis.folder / f"results/{name}.h5{end}" for end in ("", ".shards"))
    options = [*with_plugin("first"), *sets(variables__note='"$(touch injected) ; x"')]

    def submit(*more, status=0, **environment):
        words = ["submit", grid.name, "--jobs=3", *options, *more, "--", "--time=5"]
        done = trellis(*words, status=status, env=cluster.environment | environment)
        return done.stderr if status else done.stdout

    said = submit(FICKLE="stall shard 1")
    # The cluster allows two tasks in an array.
    tasks = re.search(r"Job (\d+) trains 2 of 3 shards\nJob \d+ trains 1 of 3 shards", said)[1]
    wait_for(
        lambda: len(list(folder.glob("*.h5"))) == 2 and any(folder.glob("*1-of-3.h5.parts/*.part"))
    )
    assert cluster("squeue", "--noheader", f"--jobs={tasks}_1", "--format=%l") == "5:00\n"
    queued = cluster("squeue", "--noheader", "--format=%i", "--name=trellis-merge")
    assert re.search(rf"queued or running.*scancel {tasks} ", submit(status=2))
    assert cluster("squeue", "--noheader", "--format=%i", "--name=trellis-merge") == queued
    cluster("scancel", "--signal=KILL", "--full", f"{tasks}_1")
    cluster.wait_until_idle()
    assert not output.exists()
    assert "missing shards: 1/3" in next(folder.glob("*-merge.log")).read_text()

    assert "trains 1 of 3 shards" in submit()
    cluster.wait_until_idle()
    assert_same_results(output, trellis.run(grid, *options).path)
    assert not list(folder.glob("*.h5*"))
    assert "up to date" in submit()

    wider = sets(experiment__seeds="1..7")
    arrays = re.findall(r"Job (\d+) trains", submit(*wider, "--at-once=1"))
    cluster.wait_until_idle()
    logs = "".join(log.read_text() for job in arrays for log in folder.glob(f"{job}-shard-*"))
    assert sum(map(int, re.findall(r"Trained (\d+) run", logs))) == 8
    assert_same_results(output, trellis.run(grid, *options, *wider).path)
    assert not list(trellis.folder.rglob("injected"))


def test_without_slurm_it_says_so(trellis):
    trellis.write("g.ini", GRID)
    said = trellis("submit", "g.ini", "--jobs=2", env={"PATH": str(trellis.folder)}, status=2)
    assert "cannot run sbatch" in said.stderr


@pytest.fixture
def mock_submit(trellis):
    """Submits with only a mock `sbatch` on the path, and returns the options of each call."""
    calls = trellis.folder / "calls"
    sbatch = trellis.write("sbatch", f'#!/bin/sh\necho "$*" >> "{calls}"\necho $$\n')
    sbatch.chmod(0o755)
    trellis.write("g.ini", GRID)

    def submit(*words, status=0, **environment):
        environment["PATH"] = str(trellis.folder)
        done = trellis("submit", "g.ini", *words, status=status, env=environment)
        lines = calls.read_text().splitlines() if calls.exists() else []
        options = [dict(re.findall(r" -([\w-]+)=?(\S*)", line.split(".sh ")[0])) for line in lines]
        return options, re.findall(r"Job (\d+)", done.stdout)

    return submit


def test_tasks_past_the_default_array_size_are_split_and_take_turns(mock_submit):
    (first, second, merge), jobs = mock_submit(
        "--jobs=1500", "--at-once=7", *sets(experiment__seeds="1..375")
    )
    assert first["-array"] == ",".join(map(str, range(1001))) + "%7"
    assert second["-array"] == ",".join(map(str, range(499))) + "%7"
    assert second["-dependency"] == f"afterany:{jobs[0]}"
    assert merge["-dependency"] == f"afterany:{jobs[0]}:{jobs[1]}"


@pytest.mark.parametrize(
    "array", ["--array=0-3%2", "--array 0-3%2", "--arr=%2", "-a0-3%2", "-a 0-3%2", "-Ha 0-3%2"]
)
def test_a_users_array_limits_the_tasks_and_does_not_reach_the_merge(mock_submit, array):
    (tasks, merge), _ = mock_submit("--jobs=4", "--", *array.split(), "--time=5")
    assert tasks.pop("-array") == "0,1,2,3%2"
    kept = {"-job-name", "-nodes", "-ntasks", "-output", "-time"} | ({"H"} & set(array))
    assert set(tasks) == kept
    assert set(merge) == kept | {"-dependency"}


@pytest.mark.parametrize(
    ("words", "environment"),
    [
        (["--", "--array=0-1"], {}),
        (["--at-once=3", "--", "--array=0-3%2"], {}),
        ([], {"SBATCH_ARRAY_INX": "0-3"}),
    ],
)
def test_an_array_that_cannot_be_followed_is_refused(mock_submit, words, environment):
    assert mock_submit("--jobs=4", *words, status=2, **environment) == ([], [])
