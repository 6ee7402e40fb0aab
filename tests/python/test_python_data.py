"""Data from memory: it is the same data as in a file, and stays with the results."""

import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import trellis

pd = pytest.importorskip("pandas")


def from_csv(grid, frame, **dataset):
    frame.to_csv("same.csv", index=False)
    dataset |= {"type": "csv", "path": "same.csv"}
    return trellis.run(grid | {"dataset": dataset})


def test_a_frame_with_text_and_gaps_is_the_same_data_as_its_csv_file(grid, plants):
    plants["rain (mm)"] = plants["rain (mm)"].astype("Int64")
    plants["plot"] = pd.Categorical(np.arange(90) % 4 * 5, categories=[15, 0, 5, 10, 99])
    for row, column in enumerate(plants):
        plants.loc[row, column] = None
    results = trellis.run(grid | {"dataset.missing": "mean"}, plants, "kind")
    expected = from_csv(grid, plants, target="kind", missing="mean", categorical="plot")
    assert results.weights()["weight"].equals(expected.weights()["weight"])
    with pytest.raises(trellis.InputError, match=r"row 1, column 1 'height'.*`missing = mean`"):
        trellis.run(grid, plants, "kind")


@pytest.mark.parametrize(
    "dtype", ["float64", "float32", "float16", "uint8", "int64", "bool", ">f8"]
)
def test_arrays_arrive_exactly(grid, dtype):
    random = np.random.default_rng(2)
    x = (
        random.random((40, 6))
        * (2**40 if dtype == "int64" else 200)
        * (random.random((40, 6)) < 0.5)
    ).astype(dtype)
    y = np.arange(40) % 3
    frame = pd.DataFrame(x.astype(float), columns=[f"x{i}" for i in range(1, 7)]).assign(y=y)
    expected = from_csv(grid, frame, target="y", task="classification").digest
    assert trellis.run(grid, (x, y)).digest == expected
    assert trellis.run(grid, (np.asfortranarray(x.reshape(40, 2, 3)), list(y))).digest == expected


def test_sparse_matrices_and_tensors_are_arrays(grid):
    sparse, torch = pytest.importorskip("scipy.sparse"), pytest.importorskip("torch")
    x, y = np.eye(30)[:, :9], np.linspace(0, 1, 60).reshape(30, 2)
    results = trellis.run(grid, (x, y))
    assert list(results.predict(x)) == ["y1", "y2"]
    assert trellis.run(grid, (sparse.csr_matrix(x), y)).digest == results.digest
    assert (
        trellis.run(grid, (torch.tensor(x, requires_grad=True), torch.tensor(y))).digest
        == results.digest
    )


def test_text_is_never_guessed_to_be_something_else(grid, plants):
    labels = {"ash": "NA", "oak": "007", "yew": '=1, "x"'}
    plants["kind"] = plants["kind"].map(labels)
    grid["train"]["epochs"] = 200
    answers = trellis.run(grid, plants, "kind").predict(plants)
    assert set(answers["kind"]) == set(labels.values())
    assert (answers["kind"] == plants["kind"]).mean() > 0.9


@pytest.mark.parametrize("labels", [[0, 1, 2], ["0", "1", "2"], pd.Categorical([7, 3, 50])])
def test_labels_come_back_in_their_type(grid, plants, labels):
    grid["train"]["epochs"] = 200
    y = pd.Series(labels).iloc[np.arange(90) % 3]
    answers = trellis.run(grid, (plants[["height"]], y)).predict(plants)
    assert np.mean(answers["y"].to_numpy() == np.asarray(y)) > 0.9


@pytest.mark.parametrize(
    "name", ['a "b", c', "${x}", "2", 0, "a;b", "1..2", "x\ny", "größe", "a (b"]
)
def test_any_name_can_be_the_target_or_be_listed(grid, plants, name):
    frame = plants.rename(columns={"height": name, "soil": "1"})
    assert list(trellis.run(grid, frame, name).predict(frame)) == [str(name)]
    results = trellis.run(grid | {"dataset.features": [str(name), "rain (mm)"]}, frame, "kind")
    assert len(results.predict(frame[[name, "rain (mm)"]])) == 90


def test_results_keep_their_data_wherever_they_go(grid, plants, command):
    digest = trellis.run(grid, plants[:60], "kind", test_data=plants[60:], out="a.h5").digest
    assert [path.name for path in Path().iterdir()] == ["a.h5"]
    Path("far").mkdir()
    moved = trellis.load(shutil.move("a.h5", "far/b.h5"))
    assert "the same bits" in moved.verify("all") and digest in command("verify", moved.path).stdout
    assert "Warning" not in command("report", moved.path).stderr
    command("replay", moved.path, moved.runs["id"][0], "-o", "one.h5")
    trellis.load("one.h5").verify()

    more = trellis.run(moved, set={"experiment.seeds": range(1, 7)})
    assert more.path == moved.path and len(moved.runs) == 24
    grid["experiment"]["seeds"] = range(1, 7)
    assert more.digest == trellis.run(grid, plants[:60], "kind", test_data=plants[60:]).digest
    more.verify()


def test_a_second_run_trains_nothing_and_other_data_keeps_the_old_file(grid, plants, capfd):
    first = trellis.run(grid, plants, "kind", out="a.h5")
    digest, inode = first.digest, first.path.stat().st_ino
    trellis.run(grid, plants.copy(), "kind", out="a.h5")
    assert "Trained 0 runs" in capfd.readouterr().err and first.path.stat().st_ino == inode
    plants.loc[0, "height"] = np.nextafter(plants["height"][0], 9)
    assert trellis.run(grid, plants, "kind", out="a.h5").digest != digest
    assert digest in trellis.load("a.1.h5").verify()


def test_kept_data_survives_other_tools_and_its_damage_is_noticed(grid, plants):
    trellis.run(grid, plants, "kind", out="a.h5")
    subprocess.run(["h5repack", "-m", "1", "-f", "GZIP=1", "a.h5", "packed.h5"], check=True)
    trellis.load("packed.h5").verify()
    with h5py.File("a.h5", "r+") as file:
        (table,) = (each for name, each in file["data"].items() if name.endswith(".table"))
        table[8] ^= 1
    with pytest.raises(trellis.TrellisError, match="the data has changed"):
        trellis.load("a.h5").verify()


def test_results_with_data_are_still_netcdf(grid, plants):
    xarray = pytest.importorskip("xarray")
    with xarray.open_datatree(trellis.run(grid, plants, "kind").path) as tree:
        assert len(tree["data"].data_vars) == 1


def test_data_takes_the_place_of_an_ini_files(grid, plants, command):
    expected = trellis.run(grid, plants, "kind")
    rest = expected.experiment.partition("[dataset]")[0]
    for dataset in ("", "[dataset]\ntype = csv\npath = absent.csv\n"):
        path = command.write("a.ini", dataset + rest)
        assert trellis.run(path, plants, "kind").digest == expected.digest


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((np.ones((5, 2)), np.ones(4)), "X has 5 rows and y has 4"),
        ((np.ones((0, 2)), np.ones(0)), "empty"),
        ((np.ones(3),) * 3, r"\(X, y\)"),
        ([[1, 2], [3]], "one shape"),
        (7, "not int"),
        (np.ones((9, 2), complex), "complex"),
        (
            np.array([[1.5, np.inf], [2.5, 3.5], [0.5, 1.5]]),
            "row 1, column 2: 'inf' is not a number",
        ),
        ({"a": [1, "x", 3], "b": [0.5, 1.5, 2.5]}, "row 2, column 1 'a': 'x' is not a number"),
        ({"a": ["x\0", "y"], "b": [0.5, 1.5]}, "NUL"),
        (pd.DataFrame([[1, 2, 3]], columns=["a", "a", "b"]), "2 columns named 'a'"),
        (pd.DataFrame({"a": [[1], [2]], "b": [0.5, 1.5]}), "lists"),
        ((np.eye(9), np.arange(9) % 3 + 3), "set `task = classification`"),
    ],
)
def test_bad_data_is_refused(grid, data, message):
    with pytest.raises(trellis.InputError, match=message):
        trellis.run(grid, data)


def test_a_damaged_binary_table_is_refused(grid, plants, command):
    results = trellis.run(grid, plants, "kind")
    with h5py.File(results.path) as file:
        whole = next(iter(file["data"].values()))[()].tobytes()
    for content in (whole[:20], whole[:-30], whole[:8] + whole[16:], whole[:-24] + b"\xff" * 24):
        Path("a.table").write_bytes(content)
        refusal = command("predict", results.path, "--input", "a.table", status=2)
        assert "a.table: this binary table is damaged" in refusal.stderr


@pytest.mark.parametrize("dtype", ["bool", "boolean", "category", "object", "array"])
def test_a_boolean_target_is_answered_as_booleans(grid, plants, dtype):
    is_ash = plants.pop("kind") == "ash"
    y = is_ash.to_numpy() if dtype == "array" else is_ash.astype(dtype).rename("y")
    results = trellis.run(grid | {"train": {"epochs": 60}}, (plants, y), out="a.h5", progress=False)
    answers, tested = trellis.load("a.h5").predict(plants), results.predict(split="test")
    assert answers["y"].dtype == tested["y"].dtype == tested["y.actual"].dtype == bool
    assert (answers["y"] == is_ash).mean() > 0.9
