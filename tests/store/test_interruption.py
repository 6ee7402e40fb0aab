"""However a runner ends, running again gives the results of an unbroken run.

TRELLIS_KILLS sets how many kills and failed writes the two campaigns make.
"""

import glob
import os
import random
import re
import resource
import shutil
import signal
import time

import pytest
from conftest import Results
from store.store_support import (
    GRID,
    assert_same_results,
    names_in,
    sets,
    start,
    wait_for,
    with_plugin,
)

KILLS = int(os.environ.get("TRELLIS_KILLS", "8"))
BUSY = [
    *sets(experiment__seeds="1..100", model__hidden="2..4", optimizer__type="adam"),
    *sets(train__epochs=300, train__record_every=1, train__batch=8),
]
# On one thread, 24 runs end at once and then 24 never do.
STUCK = GRID + "[train.short]\n[train.long]\nepochs = 1e9\n"


def stuck_runner(trellis):
    trellis.write("g.ini", GRID)
    trellis("run", "g.ini")
    trellis.write("g.ini", STUCK)
    runner = start(trellis, "run", "g.ini", "--threads=1", "--checkpoint-every=0.01")
    wait_for(lambda: any(trellis.folder.glob("results/g.h5.parts/*.checkpoint")))
    return runner


def test_kills_at_random_moments_change_nothing(trellis):
    began = time.monotonic()
    unbroken = trellis.run(trellis.write("g.ini", GRID), *BUSY)
    seconds = time.monotonic() - began
    output = trellis.folder / "results/g.h5"

    def is_assembling():
        return bool(glob.glob(f"{output}.parts/*/assembling"))

    command = ["run", "g.ini", *BUSY, "--checkpoint-every=0.002"]
    draw = random.Random(6)
    kills = in_assembly = 0
    while kills < KILLS:
        shutil.rmtree(output.parent, ignore_errors=True)
        if draw.random() < 0.5:  # an older file, of which some runs stay and some go
            trellis("run", "g.ini", *BUSY, *sets(experiment__seeds="91..110"))
        older = output.read_bytes() if output.exists() else None
        for _ in range(draw.randint(1, 3)):
            with start(trellis, *command) as runner:
                if draw.random() < 0.35:
                    wait_for(lambda: is_assembling() or runner.poll() is not None, pause=0.001)  # noqa: B023
                    time.sleep(draw.uniform(0, 0.03))
                else:
                    time.sleep(draw.uniform(0, seconds))
                runner.kill()
            kills += runner.returncode == -signal.SIGKILL
            in_assembly += runner.returncode == -signal.SIGKILL and is_assembling()
        trellis(*command)
        assert_same_results(output, unbroken.path)
        assert names_in(output.parent) == (["g.1.h5", "g.h5"] if older else ["g.h5"])
        assert not older or (output.parent / "g.1.h5").read_bytes() == older
    print(f"{kills} kills, {in_assembly} of them while the file was being assembled")


def test_failed_writes_change_nothing(trellis):
    unbroken = trellis.run(trellis.write("g.ini", GRID))
    size = unbroken.path.stat().st_size
    draw = random.Random(6)
    for _ in range(KILLS):
        shutil.rmtree(trellis.folder / "results", ignore_errors=True)
        # No file may grow past this, which stops a part or else the assembly.
        limit = draw.choice([draw.randrange(20_000), draw.randrange(size)])

        def restrict(limit=limit):
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

        with start(trellis, "run", "g.ini", preexec_fn=restrict) as runner:
            said = runner.communicate()[1]
        assert runner.returncode == 1, said
        assert re.search("cannot write .*File too large\n.*run the same command again", said)
        assert not (trellis.folder / "results/g.h5").exists()
        trellis("run", "g.ini")
        assert_same_results(trellis.folder / "results/g.h5", unbroken.path)


def test_a_damaged_part_costs_only_the_damaged_runs(trellis):
    unbroken = trellis.run(trellis.write("g.ini", GRID), *BUSY)
    (trellis.folder / "results/g.h5.parts").mkdir(parents=True)
    part = trellis.folder / "results/g.h5.parts/000000001.part"
    with start(trellis, "run", "g.ini", *BUSY, "--threads=1") as runner:
        wait_for(lambda: part.exists() and part.stat().st_size > 2_000_000, pause=0.001)
        runner.kill()
    data = bytearray(part.read_bytes())
    data[500_000:500_100] = b"x" * 100
    part.write_bytes(data[:-1000] + bytes(5000))
    said = trellis("run", "g.ini", *BUSY).stderr
    assert int(re.search(r"([\d,]+) runs reused", said)[1].replace(",", "")) > 150
    assert_same_results(trellis.folder / "results/g.h5", unbroken.path)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_long_run_goes_on_from_its_checkpoint(trellis, stop):
    long = [with_plugin("first")[0]] + sets(
        model__init="fickle",
        experiment__seeds=1,
        model__hidden=5,
        optimizer__type="adam",
        optimizer__lr=0.001,
        train__epochs=100_000,
        train__batch=8,
    )
    unbroken = trellis.run(trellis.write("g.ini", GRID), *long)
    parts = trellis.folder / "results/g.h5.parts"
    with start(trellis, "run", "g.ini", *long, "--threads=1", "--checkpoint-every=0.01") as runner:
        wait_for(lambda: any(int(path.stem) > 1 for path in parts.glob("*.checkpoint")))
        runner.send_signal(stop)
        said = runner.communicate()[1]
    if stop != signal.SIGKILL:
        assert runner.returncode == 130
        assert "run the same command again" in said
    trellis("run", "g.ini", *long, env={"FICKLE": "throw"})  # a fresh start would fail
    assert_same_results(trellis.folder / "results/g.h5", unbroken.path)
    assert not parts.exists()


@pytest.mark.parametrize(
    "other", [{"train__epochs": 40}, {"train__record_every": 50_000}, {"experiment__seeds": 1}]
)
def test_checkpoints_that_no_longer_fit_are_kept_for_going_back(trellis, other):
    plugin = with_plugin("first")[0]
    keys = {"model__init": "fickle", "model__hidden": 5, "optimizer__lr": 0.001}
    keys |= {"experiment__seeds": "1..4", "train__epochs": 100_000}
    long = [plugin, *sets(**keys)]
    unbroken = trellis.run(trellis.write("g.ini", GRID), *long)
    with start(trellis, "run", "g.ini", *long, "--threads=1", "--checkpoint-every=0.01") as runner:
        wait_for(lambda: any(trellis.folder.glob("results/g.h5.parts/*.checkpoint")))
        runner.send_signal(signal.SIGINT)
        runner.communicate()
    assert runner.returncode == 130
    said = trellis("run", "g.ini", plugin, *sets(**keys | other)).stderr
    assert "kept in results/g.h5.checkpoints" in said
    assert names_in(trellis.folder / "results") == ["g.h5", "g.h5.checkpoints"]
    trellis("run", "g.ini", *long, env={"FICKLE": "throw"})  # a fresh start would fail
    assert_same_results(trellis.folder / "results/g.h5", unbroken.path)
    assert not (trellis.folder / "results/g.h5.checkpoints").exists()


def test_a_running_grid_can_be_read_but_not_joined(trellis):
    with stuck_runner(trellis) as runner:
        try:
            before = (trellis.folder / "results/g.h5").read_bytes()
            assert "another trellis is writing" in trellis("run", "g.ini", status=2).stderr
            assert (trellis.folder / "results/g.h5").read_bytes() == before
            summary = trellis("summary", "results/g.h5")
            assert "partial: 24 of the grid's 48 runs" in summary.stdout
            assert runner.poll() is None
        finally:
            runner.kill()


def test_going_back_after_an_interrupted_edit_trains_nothing(trellis):
    trellis.write("g.ini", GRID)
    trellis("run", "g.ini")
    before = (trellis.folder / "results/g.h5").read_bytes()
    part = trellis.folder / "results/g.h5.parts/000000001.part"
    many = sets(experiment__seeds="1..5000", train__epochs=2000)
    with start(trellis, "run", "g.ini", *many, "--threads=1") as runner:
        wait_for(lambda: part.exists() and part.stat().st_size > 1_000_000)
        runner.kill()
    said = trellis("run", "g.ini").stderr
    assert "24 runs reused, 0 runs to train" in said
    assert (trellis.folder / "results/g.h5").read_bytes() == before

    # What the edit had finished is not lost either.
    assert "kept as results/g.1.h5" in said
    kept = Results(trellis.folder / "results/g.1.h5")
    assert 0 < len(kept["run"]) < kept.attribute("planned_runs") == 20_000
    assert set(kept["metrics/epochs"]) == {2000}
    trellis("verify", kept.path, "--sample=2")
