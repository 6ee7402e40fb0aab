"""`--shard` and `merge`."""

import collections

import pytest
from conftest import Results
from store.store_support import GRID, TABLE_GRID, assert_same_results, sets, write_table


def run_shards(trellis, count, *options):
    for index in range(count):
        trellis("run", "g.ini", f"--shard={index}/{count}", *options)
    return [trellis.folder / f"results/g.shard-{index}-of-{count}.h5" for index in range(count)]


@pytest.mark.parametrize("count", [1, 5])
def test_merged_shards_are_the_file_of_one_process(trellis, count):
    grid = trellis.write("g.ini", GRID + "[optimizer.a]\n[optimizer.b]\n[optimizer.c]\ntype = adam")
    options = sets(train__record="weights", train__epochs="5, 300")
    shards = run_shards(trellis, count, *options)
    ids = [name for shard in shards for name in set(Results(shard)["id"])]
    assert len(ids) == len(set(ids)) == 96
    trellis("merge", "-o", "results/g.h5", *reversed(shards))
    assert_same_results(trellis.folder / "results/g.h5", trellis.run(grid, *options).path)
    assert "96 runs reused, 0 runs" in trellis("run", "g.ini", *options).stderr
    trellis("verify", "results/g.h5")
    trellis("verify", shards[0])


def test_a_shard_may_be_empty(trellis):
    write_table(trellis)
    grid = trellis.write("g.ini", TABLE_GRID)
    shards = run_shards(trellis, 4)
    assert [len(Results(shard)["run"]) for shard in shards] == [1, 1, 1, 0]
    trellis("merge", "-o", "all.h5", *shards)
    assert_same_results(trellis.folder / "all.h5", trellis.run(grid).path)


def test_shards_have_equal_work_in_full_packs(trellis):
    trellis.write("g.ini", GRID)
    options = sets(experiment__seeds="1..512", model__hidden=3, train__epochs="10, 100")
    epochs = [Results(shard)["metrics/epochs"] for shard in run_shards(trellis, 3, *options)]
    work = [each.sum() for each in epochs]
    assert max(work) - min(work) <= 64 * 100  # one pack of the longer runs
    assert all(runs % 64 == 0 for each in epochs for runs in collections.Counter(each).values())


def test_shards_that_do_not_make_one_grid_are_refused(trellis):
    trellis.write("g.ini", GRID)
    first, second, third = run_shards(trellis, 3)
    trellis("run", "g.ini", "--shard=2/3", "-o", "longer.h5", *sets(train__epochs=41))
    trellis("run", "g.ini", "--shard=1/2", "-o", "half.h5")
    trellis("run", "g.ini", "-o", "whole.h5")
    for cause, files in {
        "missing shards: 0/3, 2/3": [second],
        "lost.h5 does not exist": [first, second, "lost.h5"],
        "both shard 1/3": [first, second, second, third],
        "--set options differ": [first, second, "longer.h5"],
        "one is of 3 shards and one of 2": [first, "half.h5"],
        "not a shard": [first, "whole.h5"],
    }.items():
        assert cause in trellis("merge", "-o", "all.h5", *files, status=2).stderr
        assert not list(trellis.folder.glob("all.h5*"))


def test_merging_over_other_results_keeps_them(trellis):
    trellis.write("g.ini", GRID)
    other = trellis.run(GRID, *sets(train__epochs=3))
    before = other.path.read_bytes()
    assert "grid1.1.h5" in trellis("merge", "-o", other.path, *run_shards(trellis, 2)).stderr
    assert (trellis.folder / "grid1.1.h5").read_bytes() == before
