"""The race is fair, says what it finds, and trains nothing twice."""

import json
import re

import numpy as np
import pytest
from analysis.cases import read_csv
from conftest import BUILD, ROOT, Results
from scipy import stats

MINE = ("--plugin-path", BUILD / "tests/race")
TASK = """
[experiment]
precision = float32
[variables]
width = 6
hidden = dense(${{width}})
between = none
activation = tanh
[dataset]
type = teacher_student
inputs = {inputs}
points = 80
validation = 0.4
test_points = 40
[model]
type = network
layers = ${{hidden}} ${{between}} ${{activation}} dense
[optimizer]
type = adam
lr = 0.02
schedule = cosine
[train]
batch = 8
steps = 100
record_every = 100
"""
PLAIN_TASK = "[dataset.runge]\npoints = 40\n[model.mlp]\n[train]\nepochs = 40\n"


def write_suite(trellis, tasks):
    (trellis.folder / "suite").mkdir()
    for inputs in range(2, 2 + tasks):
        trellis.write(f"suite/task{inputs}.ini", TASK.format(inputs=inputs))


def race(trellis, *words):
    words = (*words, "--suite", "suite", "--format", "json", "-o", "race-test.h5", *MINE)
    done = trellis("race", *words)
    answer = json.loads(done.stdout)
    answer["outcomes"] = {row["rival"]: row["outcome"] for row in answer["rivals"]}
    answer["trained"] = sum(map(int, re.findall(r"Trained (\d+)", done.stderr.replace(",", ""))))
    return answer | {"results": Results(trellis.folder / "race-test.h5"), "said": done.stderr}


def rates(results, method, task, key="optimizer.label"):
    own = (results[f"parameters/{key}"] == method) & (results["parameters/dataset.label"] == task)
    return own, results["parameters/optimizer.lr"]


def test_a_copy_of_adam_ties_and_a_worse_rule_loses(trellis):
    write_suite(trellis, 8)
    copy = race(trellis, "adam_copy", "--against", "adam")
    assert copy["notes"] == [
        "Verdict over 8 tasks: no difference found between adam_copy and adam."
    ]
    worse = race(trellis, "adam_copy(every=10)", "--against", "adam")
    assert worse["notes"][-1] == "Verdict over 8 tasks: adam_copy(every=10) is worse than adam."
    assert [row["mean_rank"] for row in worse["tasks"]] == [1, 2]
    ablation = race(trellis, "adam_copy", "--against", "adam_copy(every=10), adam")
    assert ablation["outcomes"] == {"adam_copy(every=10)": "better", "adam": "no difference found"}
    assert ablation["trained"] == 0


@pytest.mark.parametrize(
    "entrant", ["adam_in_hundredths", "adam_copy(factor=100)", "adam_copy(factor=0.01)"]
)
def test_rescaling_the_rate_by_100_changes_nothing(trellis, entrant):
    write_suite(trellis, 8)
    answer = race(trellis, entrant, "--against", "adam adam_copy(every=10)")
    assert answer["outcomes"] == {"adam": "no difference found", "adam_copy(every=10)": "better"}
    rows = {row.pop("method"): row for row in answer["tasks"]}
    for task in range(2, 10):
        assert rows[entrant][f"task{task}"] == pytest.approx(rows["adam"][f"task{task}"], rel=0.01)
    assert "edge" not in answer["notes"][-1]


def test_a_best_rate_beyond_the_search_is_said_in_the_verdict(trellis):
    write_suite(trellis, 1)
    *_, warning, verdict = race(trellis, "adam(lr=1e-9)", "--against", "adam")["notes"]
    assert "edge of the search on task2 (optimizer.lr = 0.000562 is the highest tried)" in warning
    assert "worse than adam (the best setting lay at the edge of the search for adam(lr" in verdict


def test_budgets_are_equal_and_validation_rows_choose_what_test_rows_report(trellis):
    write_suite(trellis, 8)
    answer = race(trellis, "rmsprop", "--against", "sgd(momentum=0.9) adam")
    results, test_losses = answer["results"], {}
    for row in answer["tasks"]:
        for task in (f"task{inputs}" for inputs in range(2, 10)):
            own, rate = rates(results, row["method"], task)
            tried = np.unique(rate[own])
            assert len(tried) == 11 and (0.01 if row["method"] == "rmsprop" else 0.001) in tried
            assert sorted(results["parameters/seed"][own]) == sorted([*range(1, 9)] * 11)
            losses = {
                split: np.nan_to_num(results[f"metrics/{split}_loss"], nan=np.inf, posinf=np.inf)
                for split in ("validation", "test")
            }
            best = min(tried, key=lambda at: np.median(losses["validation"][own & (rate == at)]))  # noqa: B023
            test_losses[row["method"], task] = losses["test"][own & (rate == best)]
            assert row[task] == pytest.approx(np.median(test_losses[row["method"], task]))
    p_values = {}
    for rival in answer["outcomes"]:
        pairs = [
            (test_losses["rmsprop", task], own)
            for (name, task), own in test_losses.items()
            if name == rival
        ]
        leads = np.array(
            [np.mean(a < b) - 0.5 for a, b in pairs if abs(np.median(a) / np.median(b) - 1) >= 0.01]
        )
        signed = (np.sign(leads) * stats.rankdata(np.where(leads == 0, np.inf, abs(leads))))[
            leads != 0
        ]
        p_values[rival] = stats.permutation_test(
            [signed], np.sum, permutation_type="samples"
        ).pvalue
    low, high = sorted(p_values.values())
    assert sorted(row["p_holm"] for row in answer["rivals"]) == pytest.approx(
        [min(1, 2 * low), min(1, max(2 * low, high))]
    )


def test_other_test_rows_change_no_rate(trellis):
    write_suite(trellis, 2)
    before = race(trellis, "adam", "--against", "sgd")["results"]["parameters/optimizer.lr"]
    for task in trellis.folder.glob("suite/*.ini"):
        task.write_text(task.read_text().replace("test_points = 40", "test_points = 3"))
    after = race(trellis, "adam", "--against", "sgd")["results"]["parameters/optimizer.lr"]
    assert list(before) == list(after)


def test_only_a_changed_entrant_trains_again(trellis):
    write_suite(trellis, 2)
    each = 2 * 11 * 8
    assert race(trellis, "adam_copy")["trained"] == 5 * each
    assert race(trellis, "adam_copy")["trained"] == 0
    assert sorted(path.name for path in trellis.folder.iterdir()) == ["race-test.h5", "suite"]
    changed = race(trellis, "adam_copy(every=2)")
    assert changed["trained"] == each
    assert set(changed["outcomes"]) == {"sgd(momentum=0.9)", "adamw", "muon", "soap"}
    trellis("verify", "race-test.h5", *MINE)
    compared = trellis("compare", "race-test.h5", "--table", "tasks", "--format", "json").stdout
    assert json.loads(compared) == changed["tasks"]
    said = trellis("race", "lion", "--suite", "suite").stderr
    assert "Results in results/race-lion.h5" in said


@pytest.mark.parametrize(
    ("entrant", "rivals", "key", "value"),
    [
        (
            "leaky_relu(0.2)",
            "relu gelu silu tanh",
            "model.layers",
            "dense(6) leaky_relu(0.2) dense",
        ),
        ("swiglu", "dense", "model.layers", "swiglu(6) tanh dense"),
        ("swiglu(3)", "dense swiglu", "model.layers", "swiglu(3) tanh dense"),
        (
            "rms_norm",
            "none layer_norm batch_norm dropout(0.1)",
            "model.layers",
            "dense(6) rms_norm tanh dense",
        ),
        ("cautious", "none", "optimizer.transforms", "cautious"),
    ],
)
def test_each_kind_meets_the_usual_ones_in_its_place(trellis, entrant, rivals, key, value):
    write_suite(trellis, 1)
    answer = race(trellis, entrant, "--quick")
    assert set(answer["outcomes"]) == set(rivals.split())
    label = key.split(".")[0] + ".label"
    own, rate = rates(answer["results"], entrant, "task2", label)
    assert set(answer["results"][f"parameters/{key}"][own]) == {value}
    assert 0.02 in rate[own] and len(set(rate[own])) == 11
    assert set(answer["results"]["metrics/steps"][rate == 0.02]) == {25}


def test_an_ordinary_experiment_is_a_task(trellis):
    write_suite(trellis, 1)
    trellis.write("suite/Plain One.ini", PLAIN_TASK.replace("epochs", "steps"))
    answer = race(trellis, "elu(alpha=0.5)", "--against", "tanh")
    assert "plain one has no validation rows" in answer["said"]
    assert {"plain one", "task2"} < set(answer["tasks"][0])
    assert 0.5 in answer["results"]["parameters/model.activation.alpha"]
    solver = race(trellis, "lbfgs", "--against", "adam")
    assert "lbfgs cannot train the task task2" in solver["said"]
    assert "lbfgs has no learning rate, so nothing is tuned" in solver["said"]
    assert "task2" not in solver["tasks"][0]


def test_a_rule_may_do_without_the_schedule_and_without_lr(trellis):
    (trellis.folder / "suite").mkdir()
    trellis.write(
        "suite/a.ini", TASK.format(inputs=2).replace("cosine", "cosine\nschedule.warmup=5")
    )
    results = race(trellis, "adam(schedule=none)", "--against", "adam")["results"]
    has_schedule = results["parameters/optimizer.label"] == "adam"
    assert list(results["parameters/optimizer.schedule.warmup"] == 5) == list(has_schedule)
    answer = race(trellis, "stepping", "--against", "adam(schedule=none)")
    assert "stepping has no learning rate, so optimizer.size is tuned" in answer["said"]
    sizes = answer["results"]["parameters/optimizer.size"]
    assert len(set(sizes[~np.isnan(sizes)])) == 11


def test_few_tasks_must_each_show_the_difference(trellis):
    write_suite(trellis, 2)
    answer = race(trellis, "adam_copy(every=10)", "--against", "adam")
    assert answer["outcomes"] == {"adam": "worse"} and answer["rivals"][0]["p_holm"] == 2 / 2**8
    assert "significant on each of them" in answer["notes"][0]
    answer = race(trellis, "adam_copy(every=10)", "--against=adam", "--set=experiment.seeds=1..4")
    assert answer["outcomes"] == {"adam": "no difference found"}
    assert "at least 6 seeds" in answer["notes"][1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["adamm"], "did you mean 'adam"),
        (["nothing_like_it"], "--plugin-path"),
        (["adam sgd"], "one entrant"),
        (["adam(beta=3)"], "did you mean 'beta1'"),
        (["adam(lr=-1)"], "adam(lr=-1) cannot train the task task2: optimizer.lr = -1"),
        (["adam", "--against", "adam"], "no rival other than adam"),
        (["adam", "--against", "relu"], "relu"),
        (["adam("], "not closed"),
        (["gru"], "[time, channel]"),
        (["adam", "-o", "suite/task2.ini"], "task2.ini"),
    ],
)
def test_refusals(trellis, words, message):
    write_suite(trellis, 1)
    assert message in trellis("race", *words, "--suite", "suite", status=2).stderr
    assert [path.name for path in trellis.folder.iterdir()] == ["suite"]
    assert (trellis.folder / "suite/task2.ini").read_text() == TASK.format(inputs=2)


def test_a_fault_in_a_suite_is_shown_where_it_is(trellis):
    assert "INI file for each task" in trellis("race", "adam", "--suite", "suite", status=2).stderr
    write_suite(trellis, 1)
    trellis.write("suite/wrong.ini", PLAIN_TASK.replace("points", "pionts"))
    assert "wrong.ini:2" in trellis("race", "adam", "--suite", "suite", status=2).stderr
    trellis.write("suite/wrong.ini", PLAIN_TASK)
    assert "both count steps" in trellis("race", "adam", "--suite", "suite", status=2).stderr


@pytest.mark.parametrize(("entrant", "tasks"), [("lion", 12), ("rnn", 3), ("conv2d(kernel=1)", 1)])
def test_the_installed_suite(trellis, entrant, tasks):
    short = ("--set", "train.steps=5", "--set", "experiment.seeds=1")
    against = ("--against", "sgd") if entrant == "lion" else ()
    done = trellis("race", entrant, *against, *short, "--format", "csv")
    names = set(read_csv(done.stdout)[0]) - {"method", "mean_rank", "seconds"}
    assert len(names) == tasks and names <= {path.stem for path in ROOT.glob("share/race/*.ini")}
    assert "no difference found" in done.stderr.splitlines()[-1]
