"""What the cells of a column mean: ids, text, missing marks, units and classes."""

import pytest


def table(header, *columns):
    rows = zip(*columns, strict=True)
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def of_cells(*cells):
    return table("v,y", cells, [n + 0.5 for n in range(len(cells))])


def with_column(name, cells):
    return table(f"{name},x,y", cells, [0.5, 0.25] * 15, "a" * 15 + "b" * 15)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, range(1, 31)) for name in ("Id", "ID", "PassengerId", "Serial No.", "index")),
        ("customer_id", [n * 7 % 31 for n in range(30)]),
        ("USERID", range(100, 400, 10)),
        ("id", range(10**18, 10**18 + 30)),
        ("uuid", [f"p{n}" for n in range(30)]),
        ("id_code", ["", *range(29)]),
    ],
)
def test_an_id_is_left_out_with_a_note(datasets, name, cells):
    data = datasets.table(with_column(name, cells))
    assert data.names == ["x", "y"]
    assert f"the id column '{name}' left out" in data.line


@pytest.mark.parametrize(
    ("name", "cells", "keys"),
    [
        ("Id", range(30), {"features": "Id x"}),
        ("site_id", [n // 2 for n in range(30)], {}),
        ("acid", range(30), {}),
        ("refractive index", range(0, 60, 2), {}),
        ("NO", [n + 0.5 for n in range(30)], {}),
    ],
)
def test_other_columns_stay(datasets, name, cells, keys):
    assert datasets.table(with_column(name, cells), **keys).names == [name, "x", "y"]


def test_an_id_is_not_the_default_target(datasets):
    assert datasets.table("x,y,id\n1,1.5,1\n2,2.5,2\n").names == ["x", "y"]
    assert "'id' is an id" in datasets.refused_table("id,y\n1,1.5\n2,2.5\n")


def test_categorical_cells_are_text(datasets):
    new = datasets.write("new.csv", "v\n3.10\n007\n")
    data = datasets.table(of_cells("3.1", "3.10", "007", "7"), new, categorical="v")
    assert data.features == [["v", ["3.1", "3.10", "007", "7"]]]
    assert data.train.x.argmax(1).tolist() == [0, 1, 2, 3]
    assert data.new_rows == [0, 1, 0, 0, 0, 0, 1, 0]
    classes = datasets.table("x,y\n1,01\n2,1\n3,1e0\n", categorical="y")
    assert classes.targets == [["y", ["01", "1", "1e0"]]]


def test_plain_numbers_are_found_again_in_another_spelling(datasets):
    datasets.write("test.csv", of_cells("2.0", "3"))
    data = datasets.table(of_cells(1, 2), categorical="v", test_path="test.csv")
    assert data.features == [["v", ["1", "2"]]]
    assert data.test.x.tolist() == [[0, 1], [0, 0]]
    assert "'v' has '3' only in test rows" in data.line


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        (range(10**18 + 1, 10**18 + 4), 3),
        (["1.1", "1.10", "01.1"], 3),
        (["1_23", "12_3", "123"], 3),
        (["Smith", "smith", "None"], 2),
    ],
)
def test_group_cells_are_text(datasets, cells, groups):
    data = datasets.table(table("g,x,y", cells, [1, 2, 3], [1.5, 2.5, 3.5]), group="g")
    assert f"{groups} groups" in data.line


def test_a_group_may_be_a_number_too(datasets):
    data = datasets.table(of_cells("07", "7", "8"), group="v", features="v")
    assert data.train.x.ravel().tolist() == [7, 7, 8]
    assert "3 groups" in data.line


@pytest.mark.parametrize("keys", [{}, {"missing": "drop"}, {"categorical": "y"}])
def test_among_words_none_is_a_word(datasets, keys):
    datasets.write("test.csv", "x,y\n5,None\n")
    data = datasets.table("x,y\n1,None\n2,Mild\n3,Bad\n4,None\n", test_path="test.csv", **keys)
    assert data.targets == [["y", ["Bad", "Mild", "None"]]]
    assert data.train.y.argmax(1).tolist() == [2, 1, 0, 2]
    assert data.test.y.tolist() == [[0, 0, 1]]


def test_among_numbers_none_is_missing(datasets):
    data = datasets.table(of_cells("None", "None", 4), missing="drop")
    assert data.train.x.tolist() == [[4]]


def test_a_key_lists_the_marks_of_missing_cells(datasets):
    content = table("v,y", [1, "-999", "-999.00", "-9990", "-", "", 2], ["NA", *"EEEEE", "?"])
    data = datasets.table(content, missing="drop", missing_marks="-999 - ?")
    assert data.train.x.tolist() == [[1], [-9990]]
    assert data.targets == [["y", ["E", "NA"]]]
    only_empty = datasets.table(of_cells("NA", "EU", ""), missing="drop", missing_marks="none")
    assert only_empty.features == [["v", ["EU", "NA"]]]


@pytest.mark.parametrize("cells", [("7%", 7), (7, "7 %"), ("7%", "$7"), ("$7", "7 €")])
def test_mixed_units_are_refused_by_their_lines(datasets, cells):
    message = datasets.refused_table(of_cells(*cells, 0))
    assert f"'{cells[0]}' on line 2" in message and f"'{cells[1]}' on line 3" in message


def test_percentages_are_alike_in_both_files_and_zero_needs_no_sign(datasets):
    assert datasets.table(of_cells("7%", 0)).train.x.tolist() == [[0.07], [0]]
    datasets.write("test.csv", of_cells(7))
    assert "percent signs" in datasets.refused_table(of_cells("7%", "8%"), test_path="test.csv")


@pytest.mark.parametrize(
    ("classes", "new", "keys"),
    [
        (["lo", "hi"], "high", {}),
        (["lo", "hi"], "hi.", {"categorical": "y"}),
        ([0, 1], 2, {}),
        ([3, 5], 4, {"task": "classification"}),
    ],
)
def test_a_class_that_only_the_test_file_has_is_refused(datasets, classes, new, keys):
    datasets.write("test.csv", table("x,y", [1, 4], [classes[0], new]))
    content = table("x,y", range(4), classes * 2)
    message = datasets.refused_table(content, test_path="test.csv", loss=None, **keys)
    assert f"line 3, column 2 'y': no training row has the class '{new}'" in message


@pytest.mark.parametrize("low", [0, -1])
def test_zero_and_one_are_classes(datasets, low):
    content = table("x,y", range(4), [low, low, 1, 1.0])
    data = datasets.table(content, loss=None)
    assert data.targets == [["y", [str(low), "1"]]]
    assert data.hash == datasets.table(content, loss=None, task="classification").hash
    assert datasets.table(content, loss="mse").train.y.ravel().tolist() == [low, low, 1, 1]


def test_amounts_are_not_taken_for_a_class_each(datasets):
    content = table("x,y", [0.5] * 30, range(30))
    assert "30 different texts" in datasets.refused_table(content, task="classification")


def test_variants_that_share_a_table_each_get_their_own_rows_and_categories(datasets):
    content = "a,b,c,y\n1,u,5,0.5\n,v,6,1.5\n3,w,7,2.5\n"
    variants = "c b a\n[dataset.words]\nfeatures = b\n[dataset.last]\nfeatures = c"
    keys = {"missing": "drop", "target": "y\n[dataset.all]", "features": variants}
    runs = datasets.runs("csv", **datasets.whole(content, keys))
    assert sorted(run.train.x.tolist() for run in runs) == [
        [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
        [[5], [6], [7]],
        [[5, 1, 0, 1], [7, 0, 1, 3]],
    ]
