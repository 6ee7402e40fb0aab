"""`target = inputs`, on each kind of file."""

import io
import struct

import h5py
import numpy as np
import pandas as pd

X = np.random.default_rng(1).normal(50, [1, 10, 100], (40, 3))
TABLE = pd.DataFrame(X, columns=["a", "b", "c"])


def train_linear(trellis, dataset):
    return trellis.run(
        f"[dataset]\n{dataset}\ntarget = inputs\n[model.mlp]\nhidden = none\n"
        "[optimizer.least_squares]\n"
    )


def predicted(trellis, results, name):
    return pd.read_csv(io.StringIO(trellis("predict", results.path, "--input", name).stdout))


def assert_targets_are_inputs(data):
    for part in data.train, data.validation, data.test:
        assert len(part.x) > 0 and (part.y == part.x).all()
    assert data.loss == "mse" and "target = inputs" in data.line


def test_a_table_with_an_id_a_category_and_a_gap(datasets):
    table = TABLE.assign(kind=["u", "v"] * 20, id=range(40))
    table.loc[3, "b"] = np.nan
    path = datasets.write("table.csv", table.to_csv(index=False))
    data = datasets("csv", path=path, target="inputs", missing="mean")
    assert_targets_are_inputs(data)
    assert data.names == ["a", "b", "c", "kind"] * 2 and data.widths == [5, 5]
    np.testing.assert_allclose(data.train.y[:, :3].std(0), 1)
    assert_targets_are_inputs(datasets("csv", path=path, target="inputs", features="kind"))
    assert "no classes" in datasets.refusal(
        "csv", path=path, target="inputs", task="classification"
    )


def test_a_column_called_inputs_is_still_the_target(datasets):
    data = datasets.table("inputs,b\n1.5,2\n3.5,4\n", target="inputs")
    assert (data.train.x.tolist(), data.train.y.tolist()) == ([[2], [4]], [[1.5], [3.5]])


def test_predict_gives_a_table_back_in_its_units(trellis):
    TABLE.to_csv(trellis.folder / "table.csv", index=False)
    answers = predicted(trellis, train_linear(trellis, "type = csv\npath = table.csv"), "table.csv")
    pd.testing.assert_frame_equal(answers, TABLE, rtol=1e-9)


def test_arrays(trellis, datasets):
    with h5py.File(trellis.folder / "arrays.h5", "w") as file:
        file["x"], file["unseen"] = X, X[:5] + 1
    data = datasets("hdf5", path="arrays.h5", target="inputs", test_inputs="unseen")
    assert_targets_are_inputs(data)
    assert data.sizes == [34, 6, 5]
    results = train_linear(trellis, "type = hdf5\npath = arrays.h5")
    np.testing.assert_allclose(predicted(trellis, results, "arrays.h5"), X, rtol=1e-9)


def test_pictures(trellis, datasets):
    pixels = np.random.default_rng(2).integers(256, size=(30, 2, 3), dtype=np.uint8)
    datasets.write("images", struct.pack(">4I", 0x803, *pixels.shape) + pixels.tobytes())
    assert_targets_are_inputs(datasets("idx", images="images", target="inputs", scale="standard"))
    assert "need labels" in datasets.refusal("idx", images="images")
    results = train_linear(trellis, "type = idx\nimages = images")
    answers = predicted(trellis, results, "images")
    np.testing.assert_allclose(answers, pixels.reshape(30, 6) / 255, atol=1e-9)
    trellis("report", results.path, "-o", "page.html")
    assert "their reconstructions" in (trellis.folder / "page.html").read_text()
