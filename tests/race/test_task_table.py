"""`compare` gives a table of methods by tasks, and its profile, for a grid of several datasets."""

import numpy as np
import pytest
from analysis.cases import ask, mark_diverged, overwrite, read_csv

GRID = """
[experiment]
seeds = 1..2
[dataset.runge]
points = 5, 6
[dataset.xor]
[model.mlp]
hidden = 2
[optimizer]
type = sgd, adam, lion
[train]
loss = mse
epochs = 0
"""
BY_RULE = ("--by", "optimizer.type")
TASKS = ["runge points=5", "runge points=6", "xor"]
LOSSES = {"sgd": [4, 3, 1], "adam": [1, 2, 1], "lion": [2, 24, np.inf]}


@pytest.fixture
def results(trellis):
    results = trellis.run(GRID)
    rules, points = results["parameters/optimizer.type"], results["parameters/dataset.points"]
    tasks = [{5: 0, 6: 1}.get(count, 2) for count in points]
    losses = np.array([LOSSES[rule][task] for rule, task in zip(rules, tasks, strict=True)])
    overwrite(results, "metrics/train_loss", losses)
    overwrite(results, "metrics/seconds", np.where(rules == "adam", 0.5, 0.25))
    mark_diverged(results, np.flatnonzero(np.isinf(losses)))
    return results


def table(trellis, results, name, form):
    return trellis("compare", results.path, *BY_RULE, "--table", name, "--format", form).stdout


def test_methods_by_tasks(trellis, results):
    rows = read_csv(table(trellis, results, "tasks", "csv"))
    assert list(rows[0]) == ["method", *TASKS, "mean_rank", "seconds"]
    assert {row["method"]: [float(row[task]) for task in TASKS] for row in rows} == LOSSES
    assert [row["method"] for row in rows] == ["adam", "sgd", "lion"]
    assert [float(row["mean_rank"]) for row in rows] == pytest.approx([3.5 / 3, 6.5 / 3, 8 / 3])
    assert [float(row["seconds"]) for row in rows] == [1.5, 0.75, 0.75]


def test_profile(trellis, results):
    steps = {rule: [] for rule in LOSSES}
    for row in ask(trellis, "compare", results, *BY_RULE)["profile"]:
        steps[row["method"]].append((row["factor"], round(3 * row["share"])))
    assert steps == {
        "adam": [(1, 3), (12, 3)],
        "sgd": [(1, 1), (1.5, 2), (4, 3), (12, 3)],
        "lion": [(1, 0), (2, 1), (12, 2)],
    }
    lion = table(trellis, results, "profile", "text").splitlines()[-1].split()
    assert list(map(float, lion[1:])) == pytest.approx([0, 0, 0, 1 / 3, 1 / 3, 1 / 3, 2 / 3], 0.01)


def test_formats_for_people(trellis, results):
    latex = [line for line in table(trellis, results, "tasks", "latex").splitlines() if line]
    assert latex[0].startswith("% Median train_loss") and latex[1] == r"\begin{tabular}{lrrrrr}"
    assert latex[3] == " & ".join(["method", *TASKS, r"mean\_rank", r"seconds \\"])
    assert latex[5].startswith("adam & $1$ & $2$") and latex[-1] == r"\end{tabular}"
    assert "| method | runge points=5 |" in table(trellis, results, "tasks", "markdown")
    assert "runge points=6" in trellis("compare", results.path, *BY_RULE).stdout


def test_a_task_that_lacks_a_method_counts_in_no_total(trellis, results):
    where = ("--where", 'dataset.label != "xor" || optimizer.type != "adam"')
    rows = ask(trellis, "compare", results, *BY_RULE, *where)["tasks"]
    assert [(row["method"], row["xor"], row["mean_rank"]) for row in rows[:2]] == [
        ("adam", None, 1),
        ("sgd", 1, 2.5),
    ]
