"""`submit`, on a real Slurm."""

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

    def submit(*more, **environment):
        words = ["submit", grid.name, "--jobs=3", *options, *more, "--", "--time=5"]
        return trellis(*words, env=cluster.environment | environment).stdout

    said = submit(FICKLE="stall shard 1")
    tasks = re.search(r"Job (\d+) trains 3 of 3 shards", said)[1]
    wait_for(
        lambda: len(list(folder.glob("*.h5"))) == 2 and any(folder.glob("*1-of-3.h5.parts/*.part"))
    )
    assert cluster("squeue", "--noheader", f"--jobs={tasks}_1", "--format=%l") == "5:00\n"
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
    tasks = re.search(r"Job (\d+) trains", submit(*wider))[1]
    cluster.wait_until_idle()
    logs = "".join(log.read_text() for log in folder.glob(f"{tasks}-shard-*.log"))
    assert sum(map(int, re.findall(r"Trained (\d+) run", logs))) == 8
    assert_same_results(output, trellis.run(grid, *options, *wider).path)
    assert not list(trellis.folder.rglob("injected"))


def test_without_slurm_it_says_so(trellis):
    trellis.write("g.ini", GRID)
    said = trellis("submit", "g.ini", "--jobs=2", env={"PATH": str(trellis.folder)}, status=2)
    assert "cannot run sbatch" in said.stderr
