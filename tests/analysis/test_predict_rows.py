"""Each row that `predict` is given can be matched to its answer."""

import struct

import h5py
import numpy as np
import pytest
from analysis.cases import ask, read_csv
from data.test_prices import CLOSE, DATES, HEADER, features, lines
from grids import ini
from pytest import approx

PLANE = "x,z,y\n" + "".join(f"{x},{z},{2 * x + z + 0.5}\n" for x in range(3) for z in range(5))
COLOURS = "c,y\n" + "a,1.5\nb,2.5\n007,3.5\n" * 2


def linear(trellis, kind, seeds=1, **keys):
    grid = ini(
        experiment={"seeds": seeds, "precision": "float64"},
        dataset={"type": kind} | keys,
        model={"type": "mlp", "hidden": "none"},
        optimizer={"type": "lbfgs"},
        train={"epochs": 50},
    )
    return trellis.run(grid)


def fitted(trellis, table, **keys):
    return linear(trellis, "csv", path=trellis.write("t.csv", table), validation=0, test=0, **keys)


def answers(trellis, results, rows, *options):
    return ask(trellis, "predict", results, "--input", trellis.write("new.csv", rows), *options)


def test_a_row_of_empty_cells_is_a_row(trellis):
    rows = answers(trellis, fitted(trellis, PLANE, missing="mean"), "x,z\n1,2\n,\n3,4\n,\n")
    assert rows == [{"y": approx(y)} for y in (4.5, 4.5, 10.5, 4.5)]


def test_lines_are_numbered_where_some_are_no_rows(trellis):
    rows = answers(trellis, fitted(trellis, PLANE), "x,z\n1,2\n\n# a remark\n3,4\n")
    assert rows == [{"y": approx(4.5), "line": 2}, {"y": approx(10.5), "line": 5}]


def test_rows_that_do_not_fit_are_marked_and_the_others_answered(trellis):
    results = fitted(trellis, COLOURS, categorical="c")
    rows = answers(trellis, results, "c\na\nz\nb\n\n007\n7\n")
    assert [row["y"] for row in rows] == [approx(1.5), None, approx(2.5), None, approx(3.5), None]
    assert [row["note"] is None for row in rows] == [True, False] * 3
    assert "line 3, column 1 'c': 'z' is not one of the 3 categories" in rows[1]["note"]
    assert "missing" in rows[3]["note"]
    assert "3 of 6 rows got no answer" in trellis("predict", results.path, "--input=new.csv").stderr
    trellis.write("new.csv", "c,d\nz,1\n")
    assert "'z'" in trellis("predict", results.path, "--input=new.csv", status=2).stderr

    rows = answers(trellis, fitted(trellis, PLANE, missing="mean"), "x,z\n1,2\nsoon,3\n3,4\n")
    assert [row["y"] for row in rows] == [approx(4.5), None, approx(10.5)]
    assert "'soon' is not a number" in rows[1]["note"]


def test_kept_columns_come_back_as_they_were_typed(trellis):
    results = fitted(trellis, PLANE, missing="mean")
    ids = ["007", "1000000000000000001", "NA", "3.10"]
    table = "row id,z,x,y\n" + "".join(f"{name},2,1.0,?\n" for name in ids) + "=1+1,2,None,3\n"
    keep = ("--input", trellis.write("new.csv", table), "--keep", "row id, x", "--keep", "4")
    rows = read_csv(trellis("predict", results.path, *keep).stdout)
    assert list(rows[0]) == ["row id", "x", "y.input", "y"]
    assert [row["row id"] for row in rows] == [*ids, "'=1+1"]
    assert [row["x"] for row in rows] == ["1.0"] * 4 + ["None"]
    assert [float(row["y"]) for row in rows] == approx([4.5] * 5)
    assert "no column 'w'" in trellis("predict", results.path, *keep, "--keep=w", status=2).stderr


def test_an_id_is_not_taken_for_a_feature(trellis):
    results = fitted(trellis, "Id,x,y\n1,5,1.5\n2,3,2.5\n3,4,3.5\n", ignore="Id")
    trellis.write("new.csv", "4,5\n9,3\n")
    assert "header" in trellis("predict", results.path, "--input=new.csv", status=2).stderr


def test_bare_signs_come_back_as_they_were(trellis):
    results = fitted(trellis, "x,y\n1,-\n2,-\n4,+/-\n5,+/-\n7,+\n8,+\n")
    rows = read_csv(trellis("predict", results.path, "--input", "t.csv").stdout)
    assert [row["y"] for row in rows] == ["-", "-", "+/-", "+/-", "+", "+"]


def test_an_hdf5_network_reads_an_hdf5_file(trellis):
    with h5py.File(trellis.folder / "a.h5", "w") as file:
        file["in"] = np.arange(12).reshape(6, 2, 1) ** 2
        file["y"] = file["in"][()].sum((1, 2)) + 0.5
    with h5py.File(trellis.folder / "b.h5", "w") as file:
        file["in"] = [[10, 20], [-1, 5], [30, 40]]
        file["in"].attrs.update(scale_factor=0.1, _FillValue=-1)
    with h5py.File(trellis.folder / "wide.h5", "w") as file:
        file["in"] = [[1, 2, 3]]
    results = linear(trellis, "hdf5", path="a.h5", inputs="in", validation=0, test=0)
    rows = ask(trellis, "predict", results, "--input", "b.h5")
    assert [row["y"] for row in rows] == [approx(3.5, abs=1e-4), None, approx(7.5, abs=1e-4)]
    assert answers(trellis, results, "1,2\n") == [{"y": approx(3.5, abs=1e-4)}]
    assert "3 values" in trellis("predict", results.path, "--input=wide.h5", status=2).stderr


def test_an_idx_network_reads_an_idx_file(trellis):
    (trellis.folder / "x").write_bytes(struct.pack(">4I", 0x803, 2, 1, 2) + b"\xff\0\0\xff")
    (trellis.folder / "y").write_bytes(struct.pack(">2I", 0x801, 2) + b"\7\3")
    results = linear(trellis, "idx", images="x", labels="y")
    assert [row["label"] for row in ask(trellis, "predict", results, "--input=x")] == ["7", "3"]


@pytest.fixture
def windows(trellis):
    """Two windows, whose test days start at the days 110 and 245, with two seeds each."""
    trellis.write("prices.csv", "\n".join([HEADER, *lines()]))
    return linear(trellis, "prices", seeds="1..2", path="prices.csv", scale="none")


def walked_forward(results):
    def output(day):
        runs = np.flatnonzero(results["parameters/dataset.window"] == (1 if day < 245 else 2))
        return approx(np.mean([results.weights(run) @ [*features(day), 1] for run in runs]))

    return [None] * 80 + [output(day) for day in range(110, len(CLOSE))]


@pytest.mark.parametrize(
    "date",
    [
        lambda day: day.isoformat(),
        lambda day: day.strftime("%d/%m/%Y"),
        lambda day: day.strftime("%Y%m%d"),
        lambda day: str(day.toordinal() - 693594),
        lambda day: str((day.toordinal() - 719163) * 86400_000),
    ],
)
def test_no_day_is_answered_by_a_network_that_saw_later_days(trellis, windows, date):
    (trellis.folder / "prices.csv").unlink()
    rows = answers(trellis, windows, "\n".join([HEADER, *lines(date=date)[::-1]]))
    assert [row["Date"] for row in rows] == [date(day) for day in DATES[30:]]
    assert [row["direction.output"] for row in rows] == walked_forward(windows)
    assert "later days" in rows[0]["note"]


def test_one_run_answers_only_after_its_own_training_days(trellis, windows):
    late = "\n".join([HEADER, *lines()[200:]])
    rows = answers(trellis, windows, late, "--run", windows["id"][-1], "--keep", "close")
    assert [row["direction"] is None for row in rows] == [day < 245 for day in range(230, 271)]
    assert [float(row["Close"]) for row in rows] == list(CLOSE[230:])


def test_results_without_their_days_take_them_from_the_training_file(trellis, windows):
    with h5py.File(windows.path, "r+") as file:
        (name,) = [name for name in file.attrs if name.startswith("window_days")]
        del file.attrs[name]
    rows = answers(trellis, windows, "\n".join([HEADER, *lines()]))
    assert [row["direction.output"] for row in rows] == walked_forward(windows)
    trellis.write("prices.csv", "\n".join([HEADER, *lines()[1:]]))
    assert "has changed" in trellis("predict", windows.path, "--input=new.csv", status=2).stderr
