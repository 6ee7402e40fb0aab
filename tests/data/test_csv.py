"""From a table's columns to inputs and targets, for training and for new rows."""

import csv

import numpy as np
import pytest

PLANTS = """\
plot,soil type,rain,height,kind
7,clay,1.5,10,oak
7,sand,2.5,20,ash
12,clay,3.5,30,elm
12,loam,4.5,45,oak
"""
GAPS = "a,b,y\n1,x,0.5\nNA,x,1.5\n5,?,2.5\n9,z,\n6,z,4.5\n"


def test_text_features_are_one_hot_and_text_targets_classes(datasets):
    data = datasets.table(PLANTS, loss=None)
    assert data.train.x[:2].tolist() == [[7, 1, 0, 0, 1.5, 10], [7, 0, 0, 1, 2.5, 20]]
    assert data.targets == [["kind", ["ash", "elm", "oak"]]]
    assert data.train.y.tolist() == [[0, 0, 1], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
    assert data.loss == "cross_entropy"
    assert data.line == (
        "csv: 4 rows, 4 features (6 inputs), target 'kind', classification (3 classes); "
        "4 train, 0 validation, 0 test"
    )


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ({"target": "RAIN", "features": 'height "Soil Type"'}, ["height", "soil type", "rain"]),
        ({"target": "soil type", "features": "3..4"}, ["rain", "height", "soil type"]),
        ({"target": "3 4", "ignore": "kind plot"}, ["soil type", "rain", "height"]),
        ({"group": "plot", "ignore": "kind"}, ["soil type", "rain", "height"]),
    ],
)
def test_columns_are_chosen_by_name_or_number(datasets, keys, names):
    assert datasets.table(PLANTS, **keys).names == names


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"target": "hieght"}, "did you mean 'height'"),
        ({"target": 6}, "no column '6'"),
        ({"target": "kind", "features": "rain kind"}, "'kind' is the target"),
        ({"features": "rain 3"}, "listed twice"),
        ({"target": "rain kind"}, "classes come from one column"),
        ({"task": "regression"}, "holds categories"),
        ({"path": "absent.csv"}, "absent.csv: No such file"),
        ({"path": "."}, "Is a directory"),
        ({"encoding": "klingon"}, "'klingon' is not an encoding"),
    ],
)
def test_wrong_keys_are_refused(datasets, keys, words):
    assert words in datasets.refused_table(PLANTS, **keys)


def test_likely_slips_are_pointed_out(datasets):
    rows = "".join(f"{n},0.5,{'oka' if n == 7 else 'ash' if n % 2 else 'oak'}\n" for n in range(30))
    line = datasets.table("week,rain,kind\n" + rows).line
    assert line.endswith("the feature 'week' only counts the rows; 'kind' has 'oka' only once")


def test_few_whole_numbers_need_a_task_or_a_loss(datasets):
    table = "x,y\n1,10\n2,9\n3,100\n"
    assert "task = classification" in datasets.refused_table(table, loss=None)
    for keys in ({"loss": "cross_entropy"}, {"loss": None, "task": "classification"}):
        assert datasets.table(table, **keys).targets == [["y", ["9", "10", "100"]]]
    both = datasets.runs("csv", **datasets.whole(table, {"loss": "mse, cross_entropy"}))
    assert [run.widths[1] for run in both] == [1, 3]
    many = "".join(f"{n}.5,{n}\n" for n in range(21))
    assert datasets.table(many, loss=None).loss == "mse"


def test_numbers_are_categories_only_when_listed(datasets):
    data = datasets.table("doors,y\n2,0.5\n5more,1\n10,2\n2,3\n", categorical="doors")
    assert data.features == [["doors", ["2", "10", "5more"]]]
    assert data.train.x.argmax(1).tolist() == [0, 2, 1, 0]


@pytest.mark.parametrize("mark", ["", "NA", "NaN", "null", "None", "?", "n/a", "#N/A"])
def test_a_missing_cell_is_never_zero(datasets, mark):
    message = datasets.refused_table(GAPS.replace("NA", mark))
    for words in ("line 3, column 1 'a'", "3 missing cells", "missing = drop", "missing = mean"):
        assert words in message


def test_missing_cells_are_dropped_or_filled(datasets):
    dropped = datasets.table(GAPS, missing="drop")
    assert dropped.train.x.tolist() == [[1, 1, 0], [6, 0, 1]]
    assert "3 rows with missing cells dropped" in dropped.line
    filled = datasets.table(GAPS, missing="mean")
    np.testing.assert_allclose(filled.train.x, [[1, 1, 0], [4, 1, 0], [5, 2 / 3, 1 / 3], [6, 0, 1]])
    assert filled.train.y.ravel().tolist() == [0.5, 1.5, 2.5, 4.5]


def test_a_test_file_is_matched_by_name_and_never_fitted_on(datasets):
    datasets.write("test.csv", "Y;Extra;C;A\n9,5;u;7;NA\n")
    table = "a,c,y\n1,5,1.5\n2,5,2.5\n6,5,3.5\n"
    data = datasets.table(table, test_path="test.csv", missing="mean", scale="standard")
    assert data.fill == [3, 5]
    # A constant column is only shifted.
    assert data.train.x[:, 1].tolist() == [0, 0, 0]
    assert data.test.x.tolist() == [[0, 2]]
    np.testing.assert_allclose(data.test.y, [[7 / np.std([1.5, 2.5, 3.5])]])
    assert "separate test file" in datasets.refused_table(table, test_path="table.csv", test=0.3)


@pytest.mark.parametrize(
    "rows",
    [
        "Height,Soil_Type,note,rain,plot\n11,loam,x,0.5,3\n",
        "3,loam,0.5,11\n",
        "3;loam;0,5;11;oak\n",
    ],
)
def test_new_rows_are_matched_by_name_or_in_order(datasets, rows):
    data = datasets.table(PLANTS, datasets.write("new.csv", rows))
    assert data.new_rows == [3, 0, 1, 0, 0.5, 11]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("plot,soil type,rain\n3,loam,0.5\n", "no column 'height'"),
        ("a,b,c,d\n3,loam,0.5,11\n", "no column 'plot'"),
        ("3,loam,0.5\n", "3 columns"),
        ("3,lome,0.5,11\n", "'lome' is not one of the 3 categories"),
        ("3,loam,,11\n", "this cell is missing"),
    ],
)
def test_new_rows_that_do_not_fit_are_refused(datasets, rows, words):
    assert words in datasets.refused_table(PLANTS, datasets.write("new.csv", rows))


def test_new_rows_may_miss_cells_if_training_filled_them(datasets):
    data = datasets.table(GAPS, datasets.write("new.csv", "a,b\n2,\n"), missing="mean")
    np.testing.assert_array_equal(data.new_rows, [2, np.nan, np.nan])


def test_new_rows_of_a_table_without_a_header(datasets):
    for rows in ("5,6\n", "9,5,6\n"):
        data = datasets.table("0.5,2,3\n1.5,4,8\n", datasets.write("new.csv", rows), target=1)
        assert data.new_rows == [5, 6]


@pytest.mark.parametrize(
    ("name", "delimiter", "header", "keys"),
    [
        ("concrete.csv", ",", 1, {}),
        ("iris.csv", ",", 0, {}),
        ("sonar.csv", ",", 0, {}),
        ("optdigits.tes", ",", 0, {"task": "classification"}),
        ("winequality-red.csv", ";", 1, {"task": "regression"}),
    ],
)
def test_public_tables(datasets, public_data, name, delimiter, header, keys):
    text = (public_data / "tables" / name).read_text()
    rows = list(csv.reader(text.strip().splitlines(), delimiter=delimiter))[header:]
    data = datasets.table(text, loss=None, **keys)
    assert data.train.x.tolist() == [[float(cell) for cell in row[:-1]] for row in rows]
    if classes := data.targets[0][1]:
        assert [classes[k] for k in data.train.y.argmax(1)] == [row[-1] for row in rows]
    else:
        assert data.train.y.ravel().tolist() == [float(row[-1]) for row in rows]


def test_public_penguins(datasets, public_data):
    keys = {"path": public_data / "tables/penguins.csv", "target": "species"}
    assert "line 5, column 3 'bill_length_mm': the first of 19" in datasets.refusal("csv", **keys)
    assert datasets("csv", missing="drop", **keys).sizes == [233, 50, 50]
