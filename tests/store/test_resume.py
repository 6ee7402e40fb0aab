"""Running again does what is missing, mixes nothing and drops nothing."""

import h5py
import pytest
from conftest import Results
from store.store_support import (
    GRID,
    TABLE_GRID,
    assert_same_results,
    contents,
    names_in,
    sets,
    with_plugin,
    write_table,
)


class Rerun:
    """One experiment, run again and again into results/g.h5."""

    def __init__(self, trellis, grid=GRID):
        self.trellis = trellis
        self.file = trellis.write("g.ini", grid)
        self.results = Results(trellis.folder / "results/g.h5")

    def __call__(self, *options, **how):
        return self.trellis("run", "g.ini", *options, **how).stderr

    def and_compare(self, *options):
        """Also checks that the file is the one that a fresh start gives."""
        said = self(*options)
        assert_same_results(self.results.path, self.trellis.run(self.file, *options).path)
        return said

    def files(self):
        return names_in(self.results.path.parent)


@pytest.fixture
def rerun(trellis):
    return Rerun(trellis)


def test_with_every_run_stored_nothing_is_trained_or_rewritten(rerun):
    rerun()
    before = rerun.results.path.stat()
    assert "24 runs reused, 0 runs to train" in rerun()
    after = rerun.results.path.stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert rerun.files() == ["g.h5"]


def test_a_new_comment_is_stored_without_training(rerun, trellis):
    rerun()
    trellis.write("g.ini", "; why?\n" + GRID)
    assert "Trained 0 runs" in rerun()
    assert rerun.results.attribute("experiment").startswith("; why?")
    assert rerun.files() == ["g.h5"]


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_a_wider_grid_trains_only_the_new_runs(rerun, precision):
    common = sets(experiment__precision=precision, train__record="weights")
    rerun(*common)
    seconds = set(rerun.results["metrics/seconds"])
    wider = sets(experiment__seeds="1..7", optimizer__lr="1e6, 1e-3, 1e-2")
    assert "24 runs reused, 18 runs to train" in rerun.and_compare(*common, *wider)
    assert seconds < set(rerun.results["metrics/seconds"])
    assert "diverged" in rerun.results["status"]
    assert "42 runs reused, 42 runs to train" in rerun.and_compare(
        *common, *wider, *sets(optimizer__type="adam, sgd")
    )
    assert rerun.files() == ["g.h5"]


def test_a_shifted_grid_reuses_the_overlap_and_keeps_the_old_file(rerun):
    def square(values):
        keys = {"optimizer__lr": values, "optimizer__momentum": values}
        return sets(experiment__seeds=1, model__hidden=3, **keys)

    rerun(*square("0.01, 0.001"))
    before = rerun.results.path.read_bytes()
    said = rerun.and_compare(*square("0.1, 0.01"))
    assert "1 run reused, 3 runs to train" in said
    assert "kept as results/g.1.h5" in said
    assert "kept as results/g.2.h5" in rerun(*square("0.2"))
    assert (rerun.results.path.parent / "g.1.h5").read_bytes() == before
    assert "4 runs reused, 0 runs" in rerun(*square("0.01, 0.001"), "--reuse=results/g.1.h5")


@pytest.mark.parametrize(
    "more", [{"train__record_every": 5}, {"train__record": "weights gradient_norm"}]
)
def test_asking_for_more_records_trains_again(rerun, more):
    rerun(*sets(train__record_every=10))
    said = rerun.and_compare(*sets(**({"train__record_every": 10} | more)))
    assert "24 stored runs: stale, as more is now recorded" in said
    assert "Trained 24 runs" in said


@pytest.mark.parametrize("extras", ["weights", "weight_norm"])
def test_asking_for_fewer_records_trains_nothing_and_keeps_the_old_file(rerun, extras):
    stop = sets(train__target_loss=0.85)
    rerun(*stop, *sets(train__record="gradient_norm weight_norm weights"))
    assert len(set(rerun.results["metrics/epochs"])) > 2
    before = contents(rerun.results.path)
    said = rerun.and_compare(*stop, *sets(train__record_every=7, train__record=extras))
    assert "Trained 0 runs" in said
    assert contents(rerun.results.path.parent / "g.1.h5") == before


def test_changed_data_makes_exactly_its_runs_stale(trellis):
    rerun = Rerun(trellis, TABLE_GRID.replace("table.csv", "table.csv, other.csv"))
    write_table(trellis)
    write_table(trellis, first=2, name="other.csv")
    rerun()
    write_table(trellis, first=3, name="other.csv")
    assert "3 runs reused, 3 runs to train" in rerun.and_compare()
    assert rerun.files() == ["g.1.h5", "g.h5"]


def test_a_changed_plugin_makes_exactly_its_runs_stale(rerun):
    rerun(*with_plugin("first"))
    before = rerun.results.attribute("digest")
    said = rerun.and_compare(*with_plugin("edited"))
    assert "24 stored runs: stale, as code changed (initialiser/fickle)" in said
    assert "24 runs reused, 24 runs to train" in said
    assert rerun.results.attribute("digest") != before
    assert Results(rerun.results.path.parent / "g.1.h5").attribute("digest") == before


def test_failed_runs_are_stored_and_tried_again(rerun):
    said = rerun(*with_plugin("first"), env={"FICKLE": "throw"}, status=1)
    assert "24 runs failed" in said
    assert "out of sorts" in said
    failed = rerun.results["status"] == "failed"
    assert list(failed) == list(rerun.results["parameters/model.init"] == "fickle")
    assert "24 runs reused, 24 runs to train" in rerun.and_compare(*with_plugin("first"))
    assert rerun.files() == ["g.h5"]


@pytest.mark.parametrize("fault", ["segfault", "abort", "overflow"])
def test_a_crashing_plugin_is_named_and_finished_runs_survive(rerun, fault):
    # The costliest runs go first, so those of the built-in initialiser are done by the crash.
    rerun.file.write_text(
        GRID + "[model.sound]\ntrain.epochs = 900\n[model.unsound]\ninit = fickle\n"
    )
    folder = with_plugin("first")[0]
    said = rerun(folder, "--threads=1", env={"FICKLE": fault}, status=1)
    assert "the initialiser 'fickle' crashed" in said
    assert "24 runs reused, 24 runs to train" in rerun.and_compare(folder)
    named = {line.split()[0] for line in said.splitlines() if "seed=" in line}
    unsound = rerun.results["id"][rerun.results["parameters/model.init"] == "fickle"]
    assert named
    assert named <= set(unsound)


def test_a_notebook_that_holds_the_old_file_blocks_nobody(rerun):
    rerun()
    with h5py.File(rerun.results.path) as notebook:
        rerun(*sets(experiment__seeds="1..7"))
        assert len(notebook["metrics/train_loss"][()]) == 24
    assert len(rerun.results["run"]) == 28
