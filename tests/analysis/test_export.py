import json

import numpy as np
from analysis.cases import MIXED, ask, overwrite, quantile, read_csv, scores, xor_grid
from pytest import approx


def test_runs_keep_every_digit(trellis):
    results = trellis.run(MIXED)
    trellis("export", results.path, "-o", "runs.csv")
    trellis("export", results.path, "-o", "runs.json")
    from_csv = read_csv((trellis.folder / "runs.csv").read_text())
    from_json = json.loads((trellis.folder / "runs.json").read_text())
    for rows in (from_csv, from_json):
        assert [row["id"] for row in rows] == list(results["id"])
        assert [row["status"] for row in rows] == list(results["status"])
        for name in ("parameters/optimizer.lr", "parameters/seed", "metrics/train_loss"):
            cells = [row[name.split("/")[1]] for row in rows]
            values = [np.nan if cell in ("", None) else float(cell) for cell in cells]
            np.testing.assert_array_equal(values, results[name])


def test_trajectories_are_in_long_form(trellis):
    results = trellis.run(MIXED)
    stored, epochs = results["trajectories/train_loss"], list(results["trajectories/epoch"])
    rebuilt = np.full_like(stored, np.nan)
    for row in ask(trellis, "export", results, "--table", "trajectories"):
        rebuilt[row["run"], epochs.index(row["epoch"])] = row["train_loss"]
        assert row["optimizer.lr"] == results["parameters/optimizer.lr"][row["run"]]
    np.testing.assert_array_equal(rebuilt, stored)


def test_weights_of_one_run(trellis):
    results = trellis.run(xor_grid(3, "type = sgd", epochs=2))
    rows = ask(trellis, "export", results, "--table", "weights", "--run", results["id"][1][:8])
    assert [(row["index"], row["weight"]) for row in rows] == list(enumerate(results.weights(1)))
    assert len(ask(trellis, "export", results, "--table", "weights", "--where", "seed>1")) == 26


def test_a_run_that_stopped_early_keeps_its_last_value_in_the_curve(trellis):
    results = trellis.run(xor_grid(3, "type = sgd", epochs=2))
    overwrite(results, "trajectories/train_loss", [[4, 1, np.nan], [5, 3, 2], [6, 5, 4]])
    overwrite(results, "metrics/train_loss", [1, 2, 4])
    overwrite(results, "metrics/epochs", [1, 2, 2])
    rows = ask(trellis, "export", results, "--table", "curves")
    assert [row["median"] for row in rows if row["metric"] == "train_loss"] == [5, 3, 2]


def test_curves_match_numpy_with_diverged_and_converged_runs(trellis):
    results = trellis.run(MIXED)
    stored, epochs = results["trajectories/train_loss"], list(results["trajectories/epoch"])
    finals = scores(results, "train_loss")
    filled = np.where(np.isfinite(stored), stored, finals[:, None])
    rows = ask(trellis, "export", results, "--table", "curves")
    rows = [row for row in rows if row["metric"] == "train_loss"]
    assert len(rows) > 50
    for row in rows:
        runs = results["parameters/model.activation"] == row["model.activation"]
        runs &= results["parameters/optimizer.lr"] == row["optimizer.lr"]
        values = filled[:, epochs.index(row["epoch"])] if row["epoch"] in epochs else finals
        expected = quantile(values[runs], [0.25, 0.5, 0.75])
        assert [row["q1"], row["median"], row["q3"]] == approx(expected)


def test_users_text_stays_text(trellis):
    words = ["=1+1", "a_b%c&d", "</script>|*x*", "[it's]", "a,b"]
    quoted = ", ".join(f'"{word}"' for word in words)
    results = trellis.run(xor_grid(1, f"type = sgd\n[variables]\nnote = {quoted}"))

    def summary(form):
        return trellis("summary", results.path, "--format", form).stdout

    assert [row["variables.note"] for row in json.loads(summary("json"))] == words
    assert [row["variables.note"] for row in read_csv(summary("csv"))] == ["'=1+1", *words[1:]]
    assert r"a\_b%c\&d" in summary("markdown") and r"\</script\>\|\*x\*" in summary("markdown")
    assert r"a\_b\%c\&d" in summary("latex") and "{[}it's]" in summary("latex")
    assert r"\textless{}/script\textgreater{}\textbar{}" in summary("latex")
