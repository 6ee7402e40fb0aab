"""All that `predict` does around a network goes with its ONNX model."""

import gzip
import json

import numpy as np
import pytest
from conftest import Results
from data.test_prices import HEADER, features, lines
from export.exported import exported, numbers, predicted_columns, trained
from export.tables import KINDS, NEW_ROWS, on_table, write_series, write_tables
from grids import ini
from store.store_support import FORMAT_1, old_results

FORMAT_2 = FORMAT_1.with_name("format-2")


def described(model, key):
    return json.loads(model.get_modelmeta().custom_metadata_map[key])


def inputs_of(model, table):
    """The model's inputs for a CSV file."""
    header, *rows = (line.split(",") for line in table.read_text().splitlines())
    columns = dict(zip(header, zip(*rows, strict=True), strict=True))
    texts = described(model, "text_inputs")
    given = {name: np.array(columns[column]) for name, column in texts.items()}
    names = described(model, "inputs")
    return given | ({"inputs": numbers(columns, names)} if names else {})


def answers_as_predict(trellis, results, table, *options, given=None):
    """Returns the model's answers by name."""
    expected = predicted_columns(trellis, results, table, *options)
    model = exported(trellis, results, *options)
    found = model.run(None, given or inputs_of(model, trellis.folder / table))
    answers = {output.name: each for output, each in zip(model.get_outputs(), found, strict=True)}
    names = described(model, "outputs")
    names = [f"{name}.output" if f"{name}.output" in expected else name for name in names]
    outputs = answers["outputs"].reshape(-1, len(names))
    np.testing.assert_allclose(outputs, numbers(expected, names), rtol=1e-9, atol=1e-12)
    for name, labels in answers.items():
        target = name.removeprefix("label.") if "." in name else names[0].partition(".")[0]
        if labels.dtype == object:
            assert list(labels.ravel()) == expected[target]
        elif name != "outputs":
            np.testing.assert_array_equal(labels, numbers(expected, [target])[:, 0])
    return answers


@pytest.mark.parametrize(("missing", "answered"), [("mean", 5), ("drop", 3)])
@pytest.mark.parametrize(
    ("target", "loss", "labels"),
    [
        ("kind", "cross_entropy", True),
        ("kind", "binary_cross_entropy", True),
        ("kind", "mse", True),
        ("height", "mse", False),
        ("tall", "mse", True),
        ("height tall", "mse", False),
    ],
)
def test_a_table_with_text_and_missing_cells(trellis, target, loss, labels, missing, answered):
    write_tables(trellis.folder)
    results = trellis.run(on_table(target, {"loss": loss}, missing=missing))
    answers = answers_as_predict(trellis, results, "new.csv")
    assert ("label" in answers) == labels
    assert np.isfinite(answers["outputs"]).all(axis=1).sum() == answered


def test_best_is_the_mean_of_a_settings_runs(trellis):
    write_tables(trellis.folder)
    results = trellis.run(on_table("kind", missing="mean"))
    chosen = ["--where=model.hidden=3", "--metric=train_accuracy"]
    best = answers_as_predict(trellis, results, "new.csv", *chosen)
    ids = described(exported(trellis, results, *chosen), "runs")
    assert ids == list(results["id"][results["parameters/model.hidden"] == "3"])
    each = [answers_as_predict(trellis, results, "new.csv", "--run", id)["outputs"] for id in ids]
    assert np.abs(each[0] - each[1])[:5].max() > 1e-3
    np.testing.assert_allclose(best["outputs"], np.mean(each, axis=0), rtol=1e-12)
    assert set(best["label"][:5]) <= set(KINDS)


def test_the_names_and_shapes_of_inputs_and_outputs(trellis):
    write_tables(trellis.folder)
    model = exported(trellis, trellis.run(on_table("kind", missing="drop")))
    ports = [
        (port.name, port.type, port.shape) for port in model.get_inputs() + model.get_outputs()
    ]
    assert ports == [
        ("inputs", "tensor(double)", ["batch", 2]),
        ("soil", "tensor(string)", ["batch"]),
        ("label_1", "tensor(string)", ["batch"]),
        ("outputs", "tensor(double)", ["batch", 3]),
        ("label", "tensor(string)", ["batch"]),
    ]
    assert described(model, "inputs") == ["age", "rain"]
    assert described(model, "text_inputs") == {"soil": "soil", "label_1": "label"}
    assert described(model, "outputs") == [f"kind.{kind}" for kind in KINDS]


def test_python_writes_the_same_model(trellis):
    pytest.importorskip("pandas")
    import trellis as package

    results, _ = trained(trellis, "dense(3) gelu dense")
    trellis("export", results.path, "-o", "model.onnx", "--precision=float32")
    path = package.load(results.path).to_onnx(trellis.folder / "mine.onnx", precision="float32")
    assert path.read_bytes() == (trellis.folder / "model.onnx").read_bytes()


def test_only_text(trellis):
    write_tables(trellis.folder)
    answers_as_predict(trellis, trellis.run(on_table("kind", features="soil label")), "new.csv")


def test_a_number_that_marks_a_missing_cell(trellis):
    write_tables(trellis.folder)
    results = trellis.run(on_table("height", missing="mean", missing_marks="-999 ?"))
    rows = [[-999, "?", *NEW_ROWS[0][2:]], ["", "", *NEW_ROWS[0][2:]]]
    text = ["age,soil,rain,label", *(",".join(map(str, row)) for row in rows)]
    trellis.write("marked.csv", "\n".join(text))
    marked, empty = answers_as_predict(trellis, results, "marked.csv")["outputs"]
    assert marked == empty


def test_an_autoencoder_labels_each_text_column(trellis):
    write_tables(trellis.folder)
    results = trellis.run(on_table("inputs", missing="mean"))
    answers = answers_as_predict(trellis, results, "new.csv")
    assert set(answers) == {"outputs", "label.soil", "label.label"}


@pytest.mark.parametrize("model", [{"type": "mlp"}, {"layers": "conv1d(3, 2) gru(3) last dense"}])
def test_a_history(trellis, model):
    results, rows = write_series(trellis, model, horizon=2)
    rows[20][2] = "loam"
    text = ["level,flow,soil", *(",".join(map(str, row)) for row in rows)]
    table = trellis.write("new.csv", "\n".join(text) + "\n")
    expected = numbers(predicted_columns(trellis, results, table), ["level"])[3:]
    session = exported(trellis, results)
    samples = {
        name: np.stack([column[at : at + 4] for at in range(len(rows) - 3)])
        for name, column in inputs_of(session, table).items()
    }
    assert [port.shape for port in session.get_inputs()] == [["batch", 4, 2], ["batch", 4]]
    assert np.isnan(expected).sum() == 4
    np.testing.assert_allclose(session.run(None, samples)[0], expected, rtol=1e-9)


def test_a_class_at_every_position(trellis):
    trellis.write("text.txt", "abcab cba" * 40)
    layers = "embedding(4) positions residual(attention(2, causal=true)) lstm(4) dense(tie=1)"
    results = trellis.run(
        ini(
            dataset={"type": "text", "path": "text.txt", "context": 4},
            model={"type": "network", "layers": layers},
            optimizer={"type": "adam", "lr": 0.05},
            train={"epochs": 5},
        )
    )
    text = trellis.write("new.txt", "abc bbca").read_text()
    tokens = np.array([" abc".index(letter) for letter in text], float).reshape(2, 4)
    answers = answers_as_predict(trellis, results, "new.txt", given={"inputs": tokens})
    assert (answers["outputs"].shape, answers["label"].shape) == ((2, 4, 4), (2, 4))


def test_of_several_windows_of_days_the_latest_answers(trellis):
    trellis.write("prices.csv", "\n".join([HEADER, *lines()]))
    results = trellis.run(
        ini(
            experiment={"seeds": "1..2"},
            dataset={"type": "prices", "path": "prices.csv"},
            model={"type": "mlp"},
            optimizer={"type": "adam"},
            train={"epochs": 3},
        )
    )
    expected = numbers(predicted_columns(trellis, results, "prices.csv"), ["direction.output"])
    model = exported(trellis, results)
    assert len(described(model, "runs")) == 2 < len(results["id"])
    outputs, _ = model.run(None, {"inputs": [features(day) for day in range(261, 271)]})
    np.testing.assert_allclose(outputs, expected[-10:], rtol=1e-9)


@pytest.mark.parametrize("token", [-1, 0.5, 7, np.inf])
def test_a_token_outside_the_table_is_an_error(trellis, token):
    results, inputs = trained(trellis, "embedding(3) mean dense")
    model = exported(trellis, results)
    inputs[2, 5] = np.nan
    assert list(np.isnan(model.run(None, {"inputs": inputs[:4]})[0][:, 0])) == [0, 0, 1, 0]
    inputs[2, 5] = token
    with pytest.raises(Exception, match="out of data bounds"):
        model.run(None, {"inputs": inputs})


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("activations", "x"),
        ("folds", "plants"),
        ("formulas", "xy"),
        ("networks", "xy"),
        ("patience", "plants"),
        ("solvers", "x"),
        ("table", "plants"),
    ],
)
def test_results_of_format_1(trellis, name, table):
    old = old_results(trellis, name)
    for run in old["id"][np.isin(old["status"], ["diverged", "failed"], invert=True)][::7][:6]:
        answers_as_predict(trellis, old, FORMAT_1 / f"inputs/{table}.csv", "--run", run)


def test_results_of_format_2(trellis):
    path = trellis.folder / "layers.h5"
    path.write_bytes(gzip.decompress((FORMAT_2 / "layers.h5.gz").read_bytes()))
    answers_as_predict(trellis, Results(path), FORMAT_2 / "tokens.csv")


@pytest.mark.parametrize("name", ["rbf", "perceptron", "hopfield"])
def test_a_model_that_is_no_graph_is_refused(trellis, name):
    old = old_results(trellis, name)
    earlier = trellis.write("earlier.onnx", "a model")
    (trellis.folder / "link.onnx").symlink_to(earlier)
    for output in ("m.onnx", "link.onnx"):
        said = trellis("export", old.path, "--run", old["id"][0], "-o", output, status=2).stderr
        assert f"the model '{name}' cannot be exported" in said
    assert list(trellis.folder.glob("m.onnx*")) == []
    assert earlier.read_text() == "a model"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--format onnx", "name the file to write"),
        ("-o m.onnx --table weights", "do not go with a network"),
        ("-o m.onnx --precision half", "--precision takes float64, float32"),
        ("-o m.csv --precision float32", "--precision is for an ONNX model"),
        ("-o m.onnx --run 0 --where seed=1", "do not go with a run's id"),
        ("-o m.onnx --format csv", "writes a table, not .onnx"),
        ("-o m.csv --format onnx", "writes an ONNX model, not .csv"),
        ("-o data.h5 --format onnx", "which the experiment reads"),
        ("--format onx", "onnx"),
    ],
)
def test_mistakes_on_the_command_line(trellis, words, complaint):
    results, _ = trained(trellis, "dense")
    assert complaint in trellis("export", results.path, *words.split(), status=2).stderr
