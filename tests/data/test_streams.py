"""`dataset.stream`: what the fresh samples are, and that a run stays a pure function."""

import signal

import numpy as np
import pytest
from author import build_plugins
from conftest import ROOT
from grids import given, ini
from scipy import stats
from store.store_support import assert_same_results, sets, start, wait_for

STREAMED = {
    "adding": {"length": 4},
    "drifting": {"period": 1},
    "function": {"formula": "x * y", "nodes": "random", "noise": 0.1, "noise_inputs": 1},
    "function on nodes": {"formula": "x^2", "noise": 0.1},
    "mnist1d": {},
    "random_labels": {"inputs": 3},
    "random_pairs": {"inputs": 3, "outputs": 2},
    "random_targets": {"inputs": 2, "outputs": 2},
    "sparse_features": {"probability": 0.5},
    "spirals": {"noise": 0.2},
    "teacher_student": {"inputs": 3, "noise": 0.1},
}
NETWORK = ini(
    experiment={"seeds": "1..9"},
    dataset={"type": "teacher_student", "stream": True, "points": 50, "scale": "standard"},
    model={"type": "mlp", "hidden": 6},
    optimizer={"type": "adam", "lr": "0.01, 0.02"},
    train={"steps": 300, "batch": 7},
)
TEACHER = """
#include <trellis/dataset.hpp>
struct Mine {
  static void generate(trellis::Dataset& data, const trellis::Settings&, trellis::Random& random) {
    double slope = random.normal();
    for (int row = 0; row < 100; ++row) {
      BETWEEN_ROWS;
      const double x = random.normal();
      data.rows.add({x}, {slope * x});
    }
  }
};
TRELLIS_DATASET(Mine, "@name@")
"""


@pytest.mark.parametrize("scale", ["none", "standard"])
@pytest.mark.parametrize("name", STREAMED)
def test_fresh_samples_are_distributed_like_the_fixed_rows(datasets, name, scale):
    size = {"pairs" if name == "random_pairs" else "points": 1000}
    run = datasets(name.split()[0], stream="true", scale=scale, **size, **STREAMED[name])
    fixed, fresh = (np.hstack([rows.x, rows.y]) for rows in (run.train, run.stream))
    # Products of neighbouring columns show how a target depends on an input.
    for one, other in [(fixed, fresh), [rows[:, 1:] * rows[:, :-1] for rows in (fixed, fresh)]]:
        assert stats.ks_2samp(one, other).pvalue.min() > 1e-5
    assert len(np.unique(np.vstack([fixed, fresh]), axis=0)) > 0.95 * (len(fixed) + len(fresh))
    assert "fresh samples" in run.line


def test_streaming_keeps_the_fixed_rows_and_the_teacher(datasets):
    keys = {"units": 1, "activation": "identity", "scale": "minmax"}
    plain, run = (datasets("teacher_student", stream=on, **keys) for on in ("false", "true"))
    assert np.array_equal(plain.train.x, run.train.x) and np.array_equal(plain.test.y, run.test.y)
    design, fresh = (np.insert(rows.x, 0, 1, axis=1) for rows in (run.train, run.stream))
    assert fresh @ np.linalg.lstsq(design, run.train.y)[0] == pytest.approx(run.stream.y, abs=1e-9)


def test_label_noise_reaches_the_stream(datasets):
    clean, noisy = (datasets("mnist1d", stream="true", label_noise=share) for share in (0, 0.3))
    assert np.array_equal(clean.stream.x, noisy.stream.x)
    assert (clean.stream.y != noisy.stream.y).any(1).mean() == pytest.approx(0.3, abs=0.03)


def test_the_drifting_bits_change_once_a_period(datasets):
    first, second = datasets.runs("drifting", seeds="1, 2", stream="true", period=250)
    periods = first.stream.x.reshape(-1, 250, 20)
    assert not periods[..., :15].std(axis=1).any()
    assert len(np.unique(periods[:, 0, :15], axis=0)) == len(periods)
    assert all(len(np.unique(period, axis=0)) >= 30 for period in periods)
    rows = np.hstack([first.stream.x, first.stream.y])
    assert len(np.unique(rows, axis=0)) == len(np.unique(first.stream.x, axis=0))
    assert not np.array_equal(first.stream.x, second.stream.x)


def test_the_drifting_teachers_are_the_papers(datasets):
    draw = np.random.default_rng(0)

    def targets():
        w, b, v = (draw.choice([-1, 1], size) for size in [(20, 100), 100, 100])
        units = draw.integers(2, size=(200, 20)) @ w + b > 14.7 - (20 - w.sum(0) + b) / 2
        return units @ v + draw.choice([-1, 1])

    runs = datasets.runs("drifting", seeds="1..100", stream="false", points=200)
    ours, theirs = [run.train.y for run in runs], [targets() for _ in range(1000)]
    for trait in (np.var, np.mean):
        assert stats.ks_2samp(list(map(trait, ours)), list(map(trait, theirs))).pvalue > 0.01


@pytest.mark.parametrize("batch", [1, 7, 600])
def test_step_n_takes_the_nth_batch_of_the_stream(trellis, datasets, batch):
    keys = {"inputs": 2, "points": 10, "scale": "standard", "stream": "true"}
    run = datasets("teacher_student", **keys)
    weights, steps = np.array([0.5, -1.0]), 2500 // max(batch, 50)
    results = trellis.run(
        ini(
            dataset={"type": "teacher_student"} | keys,
            model={"type": "mlp", "hidden": "none", "output_bias": False} | given(weights),
            optimizer={"type": "sgd", "lr": 0.05},
            train={"steps": steps, "batch": batch},
        )
    )
    for step in range(steps):
        x, y = (rows[step * batch :][:batch] for rows in (run.stream.x, run.stream.y[:, 0]))
        weights = weights - 0.05 * 2 * x.T @ (x @ weights - y) / batch
    assert results.weights() == pytest.approx(weights, rel=1e-10)
    loss = ((run.train.x @ weights - run.train.y[:, 0]) ** 2).mean()
    assert results["metrics/train_loss"][0] == pytest.approx(loss, rel=1e-10)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"experiment__precision": "float32", "train__batch": 500, "train__steps": 9},
        {"dataset__type": "random_labels", "train__class_weight": "balanced"},
        {"optimizer__lr": "0.01, 1e200", "train__target_loss": 0.1},
    ],
)
def test_a_run_has_the_same_bits_alone_and_in_any_pack(trellis, keys):
    packed, shared = (trellis.run(NETWORK, *sets(**keys), f"--threads={n}") for n in (1, 3))
    assert_same_results(packed.path, shared.path)
    lone = keys | {"experiment__seeds": 6, "optimizer__lr": 0.01, "train__record_every": 13}
    alone = trellis.run(NETWORK, *sets(**lone))
    assert alone.weights().tobytes() == packed.weights(5).tobytes()
    assert alone.weights().tobytes() != packed.weights(6).tobytes()


def test_streamed_and_fixed_runs_stay_apart_in_one_grid(trellis):
    both = trellis.run(NETWORK, *sets(dataset__stream="false, true"))
    fixed = trellis.run(NETWORK.replace("stream = true\n", ""))
    for first, alone in [(0, fixed), (18, trellis.run(NETWORK))]:
        assert both["id"][first] == alone["id"][0]
        assert both.weights(first).tobytes() == alone.weights().tobytes()
    trellis("verify", both.path, "--all")


def test_batch_statistics_span_a_batch_that_outnumbers_the_fixed_rows(trellis, datasets):
    keys = {"inputs": 2, "points": 10, "stream": "true"}
    grid = ini(
        dataset={"type": "random_targets"} | keys,
        model={"type": "network", "layers": "batch_norm(momentum=1) dense"},
        optimizer={"type": "sgd"},
        train={"steps": 2, "batch": 700},
    )
    means = trellis.run(grid).ragged("outputs/0.batch_norm.running_mean")
    assert means == pytest.approx(datasets("random_targets", **keys).stream.x[700:1400].mean(0))


def test_an_interrupted_stream_goes_on_to_the_same_bits(trellis):
    keys = sets(experiment__seeds=1, dataset__type="random_labels", train__steps=30_000)
    words = ["run", trellis.write("g.ini", NETWORK), "-o", "g.h5", *keys]
    with start(trellis, *words, "--checkpoint-every=0.001") as process:
        wait_for(lambda: any(trellis.folder.glob("g.h5.parts/*.checkpoint")))
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130
    trellis(*words)
    assert_same_results(trellis.folder / "g.h5", trellis.run(NETWORK, *keys).path)


def test_a_users_dataset_streams_if_its_rows_are_independent(trellis):
    sources = {
        "ripple": (ROOT / "tests/plugins/released/my_dataset.cpp.in").read_text(),
        "line": TEACHER.replace("BETWEEN_ROWS", ""),
        "two_lines": TEACHER.replace("BETWEEN_ROWS", "if (row == 50) slope = random.normal()"),
    }
    plugins = build_plugins(trellis.folder, sources)
    grid = NETWORK.replace("points = 50\n", "")
    assert len(trellis.run(grid, *plugins, *sets(dataset__type="ripple"))["id"]) == 18
    # Had the stream another slope than the fixed rows, their loss could not fall to 0.
    keys = sets(dataset__type="line", model__hidden="none", train__steps=2000)
    assert trellis.run(grid, *plugins, *keys)["metrics/train_loss"].max() < 1e-6
    assert "one by one" in trellis.refusal(grid, *plugins, *sets(dataset__type="two_lines"))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"dataset": {"type": "csv", "path": "table.csv"}}, "read from a file"),
        ({"dataset": {"type": "runge"}}, "none of its rows is random"),
        ({"dataset": {"type": "modular"}}, "none of its rows is random"),
        ({"dataset": {"type": "function", "formula": "x"}}, "set `nodes = random`"),
        ({"dataset": {"type": "random_pairs", "orthogonal": True}}, "one by one"),
        ({"dataset": {"type": "random_targets", "history": 2}}, "history"),
        ({"train": {"epochs": 5, "batch": 4}}, "set train.steps"),
        ({"train": {"steps": 5}}, "set train.batch"),
        ({"optimizer": {"type": "lbfgs"}, "train": {"steps": 5}}, "is a solver"),
    ],
)
def test_a_stream_that_cannot_work_is_refused(trellis, changes, words):
    trellis.write("table.csv", "x,y\n" + "".join(f"{x},{x / 7}\n" for x in range(20)))
    sections = {
        "dataset": {"type": "adding"},
        "model": {"type": "mlp"},
        "optimizer": {"type": "sgd"},
        "train": {"steps": 5, "batch": 4},
    }
    said = trellis.refusal(ini(**sections | changes), "--set=dataset.stream=true")
    assert "dataset.stream" in said and words in said
