"""Successive halving decides as a plain replay of the full grid's curves does, and loses no bit."""

import io
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from conftest import Results

GRID = """
[experiment]
seeds = 1..3
[dataset.runge]
points = 40
validation = 0.25
[model.mlp]
hidden = 6
[optimizer]
type = sgd, adam
lr = logspace(1e-3, 3, 9)
weight_decay = 0, 0.001, 0.01
[train]
epochs = 45
batch = 8
record_every = 1
"""
HALVING = "--set=experiment.halving=3"
IN_STEPS = GRID.replace("epochs = 45", "steps = 45")


def frame(results, *keys):
    keys = ["optimizer.type", "optimizer.lr", "optimizer.weight_decay", *keys]
    return pd.DataFrame({key: results[f"parameters/{key}"] for key in keys})


def expected_ends(full, unit, metric="validation_loss", sign=1, apart=(), best_so_far=False):
    """Where each run is pruned, or else where it ends: 27 settings have rungs at 5 and 15."""
    runs = frame(full, *apart)
    ends, curves = full[f"metrics/{unit}"].copy(), sign * full[f"trajectories/{metric}"]
    final = np.where(full["status"] == "diverged", np.inf, sign * full[f"metrics/{metric}"])
    for _, bracket in runs.groupby(["optimizer.type", *apart]):
        groups = bracket.groupby(["optimizer.lr", "optimizer.weight_decay"], sort=False)
        settings = [rows.index for _, rows in groups]
        for rung in (5, 15):
            now = np.fmin.reduce(curves[:, : rung + 1], 1) if best_so_far else curves[:, rung]
            scores = np.nan_to_num(np.where(ends <= rung, final, now), nan=np.inf, posinf=np.inf)
            settings.sort(key=lambda rows, scores=scores: np.median(scores[rows]))
            for rows in settings[len(settings) // 3 :]:
                ends[rows] = np.minimum(ends[rows], rung)
            del settings[len(settings) // 3 :]
    return ends


def assert_halved(halved, full, unit="epochs", **how):
    ends = expected_ends(full, unit, **how)
    is_pruned = ends < full[f"metrics/{unit}"]
    assert 0.5 < is_pruned.mean() < 0.9
    assert list(halved[f"metrics/{unit}"]) == list(ends)
    assert list(halved["status"]) == list(np.where(is_pruned, "pruned", full["status"]))
    assert list(halved["id"]) == list(full["id"])
    for run, end in enumerate(ends.astype(int)):
        curves = [each["trajectories/train_loss"][run, : end + 1] for each in (halved, full)]
        assert curves[0].tobytes() == curves[1].tobytes()
        assert is_pruned[run] or halved.weights(run).tobytes() == full.weights(run).tobytes()


@pytest.mark.parametrize(("grid", "unit"), [(GRID, "epochs"), (IN_STEPS, "steps")], ids=["e", "s"])
def test_each_type_is_halved_by_its_validation_loss(trellis, grid, unit):
    full, halved = trellis.run(grid), trellis.run(grid, HALVING)
    assert "diverged" in full["status"] or unit == "steps"
    assert_halved(halved, full, unit)
    trellis("verify", halved.path, "--all")
    trellis("replay", halved.path, halved["id"][halved["status"] == "pruned"][0])
    on_one = trellis.run(grid, HALVING, "--threads=1", "--checkpoint-every=0.000001")
    assert on_one.attribute("digest") == halved.attribute("digest")


def test_with_patience_the_best_value_so_far_counts(trellis):
    grid = GRID + "patience = 8"
    full, halved = trellis.run(grid), trellis.run(grid, HALVING)
    assert {"stopped", "pruned"} <= set(halved["status"])
    assert_halved(halved, full, best_so_far=True)
    trellis("verify", halved.path, "--all")


def test_a_watched_metric_for_which_higher_is_better_decides(trellis):
    grid = GRID + "metrics = r2\nwatch = validation_r2"
    full, halved = trellis.run(grid), trellis.run(grid, HALVING)
    assert_halved(halved, full, metric="validation_r2", sign=-1)
    target = ("--by=optimizer.type", "--target=0.5", "--in=evaluations")
    assert "until validation_r2 reaches 0.5" in trellis("compare", halved.path, *target).stdout


def test_each_outer_fold_is_halved_on_its_own(trellis):
    grid = GRID.replace("validation = 0.25", "folds = 2\ncv = 2\ntest_points = 0")
    full, halved = trellis.run(grid), trellis.run(grid, HALVING)
    assert_halved(halved, full, apart=["dataset.fold"])
    assert "outer folds" in trellis("summary", halved.path).stdout
    trellis("compare", halved.path, "--by", "optimizer.type")


def test_the_test_rows_decide_nothing(trellis):
    statuses = [
        list(trellis.run(GRID, HALVING, f"--set=dataset.test_points={rows}")["status"])
        for rows in (3, 50)
    ]
    assert statuses[0] == statuses[1]


def test_pruned_runs_are_in_no_statistic(trellis):
    full, halved = trellis.run(GRID), trellis.run(GRID, HALVING)

    def table(*words):
        done = trellis(*words, "--format=csv")
        return pd.read_csv(io.StringIO(done.stdout)), done.stderr

    runs = frame(halved).assign(status=halved["status"])
    keys = list(runs.columns[:-1])
    is_whole = runs.groupby(keys).status.agg(lambda statuses: "pruned" not in set(statuses))
    (ranked, notes), (all_ranked, _) = table("summary", halved.path), table("summary", full.path)
    assert len(ranked) == is_whole.sum() >= 6
    assert f"Halving pruned {(runs.status == 'pruned').sum()} of the 162 runs" in notes
    both = ranked.merge(all_ranked, on=keys)
    assert list(both["median_x"]) == list(both["median_y"]) and len(both) == len(ranked)

    curves, _ = table("export", halved.path, "--table=curves")
    assert len(curves[keys].drop_duplicates()) == is_whole.sum()
    assert list(table("export", halved.path)[0].status) == list(runs.status)
    compared = trellis("compare", halved.path, "--by=optimizer.type").stdout
    assert "Halving pruned" in compared and "optimizer.lr = " not in compared
    variants, _ = table("compare", halved.path, "--by=optimizer.type", "--table=variants")
    assert list(variants.settings_tried) == [27, 27]
    by_rate = trellis("compare", halved.path, "--by=optimizer.lr").stdout
    assert "competed in halving" in by_rate and "every setting with optimizer.lr = 0.001" in by_rate
    trellis("report", halved.path)
    assert "pruned" in trellis("summary", halved.path, "--where=status=pruned", status=2).stderr


def test_stored_runs_are_reused_and_pruned_ones_train_when_needed(trellis):
    grid, path = trellis.write("grid.ini", GRID), trellis.folder / "out.h5"
    full, halved = trellis.run(grid), trellis.run(grid, HALVING)
    trellis("run", grid, "-o", path, HALVING, "--set=optimizer.weight_decay=0.001, 0.01")
    before = dict(zip(Results(path)["id"], Results(path)["status"], strict=True))

    trellis("run", grid, "-o", path, HALVING)
    kept = [before.get(run_id, "pruned") != "pruned" for run_id in full["id"]]
    assert list(Results(path)["status"]) == list(np.where(kept, full["status"], halved["status"]))
    assert "Trained 0 runs" in trellis("run", grid, "-o", path, HALVING).stderr

    pruned = list(Results(path)["status"]).count("pruned")
    assert f"Trained {pruned} runs" in trellis("run", grid, "-o", path).stderr
    assert Results(path).attribute("digest") == full.attribute("digest")
    assert sorted(each.name for each in trellis.folder.glob("out*")) == ["out.h5"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_search_that_is_killed_again_and_again_resumes_to_the_same_results(trellis, how):
    grid = trellis.write("grid.ini", GRID.replace("45", "1800").replace("record_every = 1", ""))
    unbroken = trellis.run(grid, HALVING)
    command = [trellis.program, "run", grid, "-o", "out.h5", HALVING, "--checkpoint-every=0.002"]
    parts = trellis.folder / "out.h5.parts"
    for stage in (b"To rung 1 of 2", b"To rung 2 of 2", b"To the end"):
        with subprocess.Popen(command, cwd=trellis.folder, stderr=subprocess.PIPE) as process:
            assert any(line.startswith(stage) for line in process.stderr)
            before = set(parts.glob("*.checkpoint"))
            while process.poll() is None and set(parts.glob("*.checkpoint")) <= before:
                time.sleep(0.001)
            process.send_signal(how)
        assert process.returncode != 0
    assert "To rung" not in trellis(*command[1:]).stderr
    assert Results(trellis.folder / "out.h5").attribute("digest") == unbroken.attribute("digest")
    assert not parts.exists()


def test_the_plan_is_printed(trellis):
    def plan(grid):
        return trellis("run", trellis.write("grid.ini", grid), HALVING, "--dry-run").stdout

    assert (
        "Halving in each of 2 groups of settings: 27 settings train for 5 epochs, the best 9 for "
        "15 epochs, the best 3 to the end, by validation_loss\n" in plan(GRID)
    )
    assert "train for 2 steps, the best 9 to the end" in plan(IN_STEPS.replace("45", "8"))
    assert "too short" in plan(GRID.replace("45", "2"))
    assert "by train_loss (not by validation rows)" in plan(GRID.replace("validation = 0.25", ""))
    folds = GRID.replace("validation = 0.25", "validation = 0\nfolds = 2\ntest_points = 0")
    assert "by test_loss (the held-out fold stands in" in plan(folds)


def test_refusals(trellis):
    for value in ("1", "2.5", "2, 4"):
        assert "at least 2" in trellis.refusal(GRID, f"--set=experiment.halving={value}")
    assert "every run's results" in trellis.refusal(GRID, HALVING, "--shard=0/2")
    submitted = trellis("submit", trellis.write("grid.ini", GRID), HALVING, "--jobs=2", status=2)
    assert "every run's results" in submitted.stderr
