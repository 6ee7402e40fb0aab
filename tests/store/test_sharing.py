"""One output, on a file system that has no locks, few descriptors, or no right to write."""

import ctypes
import os
import resource
import shutil
import signal
import time

import pytest
from conftest import BUILD, Results
from store.store_support import GRID, assert_same_results, names_in, sets, start, wait_for

NO_LOCKS = {"LD_PRELOAD": str(BUILD / "test_preload/libno_locks.so")}
ENDLESS = [*sets(train__epochs=10**9), "--threads=1", "--checkpoint-every=0.01"]


@pytest.fixture
def runner(trellis):
    """An endless runner on results/g.h5, which holds the finished GRID."""
    trellis.write("g.ini", GRID)
    trellis("run", "g.ini")
    with start(trellis, "run", "g.ini", *ENDLESS, env=os.environ | NO_LOCKS) as process:
        wait_for(lambda: any(trellis.folder.glob("results/g.h5.parts/*.checkpoint")))
        yield process
        process.kill()


def holder(trellis):
    (folder,) = trellis.folder.glob("results/g.h5.parts/*.writer")
    return folder


@pytest.mark.parametrize("locks", [NO_LOCKS, NO_LOCKS | {"LOCAL_LOCKS": "1"}, {}])
def test_a_second_runner_is_refused_until_the_first_has_died(trellis, runner, locks):
    wider = sets(experiment__seeds="1..7")
    runner.send_signal(signal.SIGSTOP)
    for _ in range(2):
        said = trellis("run", "g.ini", *wider, env=locks, status=2).stderr
        assert "another trellis is writing" in said
    runner.kill()
    runner.wait()
    assert "24 runs reused, 4 runs to train" in trellis("run", "g.ini", *wider, env=locks).stderr
    assert names_in(trellis.folder / "results") == ["g.h5", "g.h5.checkpoints"]


def test_a_runner_on_another_machine_is_known_by_its_heartbeat(trellis, runner):
    # Another output, whose holder is this runner under the name that another machine would give it.
    (trellis.folder / "other.h5.parts").mkdir()
    (trellis.folder / "other.h5.parts/elsewhere-1-1.writer").symlink_to(holder(trellis))
    said = trellis("run", "g.ini", "-o", "other.h5", env=NO_LOCKS, status=2).stderr
    assert "another trellis is writing" in said


def test_a_silent_runner_on_another_machine_is_succeeded_and_can_do_no_harm(trellis, runner):
    runner.send_signal(signal.SIGSTOP)
    os.waitpid(runner.pid, os.WUNTRACED)
    silent = holder(trellis).rename(holder(trellis).with_name("elsewhere-1-1.writer"))
    os.utime(silent, (time.time() - 60,) * 2)
    wider = sets(experiment__seeds="1..7")
    trellis("run", "g.ini", *wider, env=NO_LOCKS)
    runner.send_signal(signal.SIGCONT)
    assert runner.wait() == 1
    assert_same_results(trellis.folder / "results/g.h5", trellis.run(GRID, *wider).path)


def test_more_shards_are_merged_than_files_can_be_open(trellis):
    trellis.write("g.ini", GRID)
    for index in range(20):
        trellis("run", "g.ini", f"--shard={index}/20")
    shards = list(trellis.folder.glob("results/*.h5"))

    def restrict():
        resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16))

    with start(trellis, "merge", "-o", "all.h5", *shards, preexec_fn=restrict) as merging:
        said = merging.communicate()[1]
    assert merging.returncode == 0, said
    assert_same_results(trellis.folder / "all.h5", trellis.run(GRID).path)


def obey_permissions():
    """Takes from root its right to write anywhere."""
    pr_capbset_drop, cap_dac_override = 24, 1
    ctypes.CDLL(None).prctl(pr_capbset_drop, cap_dac_override, 0, 0, 0)


def test_a_finished_grid_in_a_read_only_folder_prints_its_table(trellis):
    trellis.write("g.ini", GRID)
    table = trellis("run", "g.ini").stdout
    shutil.move(trellis.folder / "g.ini", trellis.folder / "moved.ini")
    (trellis.folder / "results").chmod(0o555)
    command = ["run", "moved.ini", "-o", "results/g.h5"]
    with start(trellis, *command, preexec_fn=obey_permissions) as finished:
        assert finished.communicate()[0] == table
    assert finished.returncode == 0
    with start(trellis, *command, *sets(train__epochs=5), preexec_fn=obey_permissions) as other:
        assert "cannot write results/g.h5: Permission denied" in other.communicate()[1]
    assert other.returncode == 2
    assert len(Results(trellis.folder / "results/g.h5")["run"]) == 24
    (trellis.folder / "results").chmod(0o755)
