"""Every line of a table is used, counted or refused by its number; other formats are named."""

import csv
import gzip
import io
import random
import re
import zipfile

import numpy as np
import pytest


def lines(*rows):
    return "".join(row + "\n" for row in rows)


def column(data):
    return data.train.x[:, 0].tolist()


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ('"Bud" Smith', "Bud Smith"),
        ('Bud "B" Smith', 'Bud "B" Smith'),
        ('5"', '5"'),
        ('"a "good" year"', 'a "good" year'),
        ('"a ""good"" year"', 'a "good" year'),
        ('""Bud', "Bud"),
        (' "Bud" ', "Bud"),
    ],
)
def test_a_stray_quote_joins_no_lines(datasets, cell, text, delimiter, end):
    content = lines("n,x,y", "Al,1,1.5", f'{cell},"2",2.5', "Cy,3,3.5", '"Di",4,4.5')
    data = datasets.table(content.replace(",", delimiter).replace("\n", end), features="x n")
    assert column(data) == [1, 2, 3, 4]
    assert data.features[1][1] == sorted(["Al", text, "Cy", "Di"])


@pytest.mark.parametrize(
    "rows",
    [
        ["n,x,y", "Al,1,1.5", '"Bud,2,2.5', "Cy,3,3.5", 'Di",4,4.5'],
        ["n,x,y", "Al,1,1.5", '",2,2.5', '",3,3.5'],
        ["x,y,n", "1,1.5,Al", '2,2.5,"Bud', "", '3,,Cy"'],
        ["n,x,y", "Al,1,1.5", '"Bud,2,2.5', "Cy,3,3.5", '"Di",4,4.5'],
    ],
)
def test_quotes_around_whole_rows_are_refused(datasets, rows):
    assert re.search("line 3: .*quote", datasets.refused_table(lines(*rows), ignore="n"))


@pytest.mark.parametrize("seed", range(12))
def test_any_text_that_python_writes_reads_back(datasets, seed):
    draw = random.Random(seed)
    texts = [f"a{''.join(draw.choices('b ,;' + chr(34), k=6))}z" for _ in range(20)] + ["a\nz"]
    content = io.StringIO()
    writer = csv.writer(content, delimiter=draw.choice(",;\t "))
    writer.writerows([["t", "x", "y"], *([text, n, 0.5] for n, text in enumerate(texts))])
    data = datasets.table(content.getvalue(), categorical="t")
    assert [data.features[0][1][k] for k in data.train.x[:, :-1].argmax(1)] == texts


@pytest.mark.parametrize("place", range(1, 5))
@pytest.mark.parametrize("tag", ["# 2", "#", "#2", "# b", "```"])
def test_below_the_header_a_full_row_is_data(datasets, tag, place):
    rows = ["tag,x,y", "a,1,1.5", "b,3,3.5", "c,4,4.5"]
    rows.insert(place, f"{tag},2,2.5")
    assert sorted(column(datasets.table(lines(*rows), ignore="tag"))) == [1, 2, 3, 4]


def test_a_numbered_header_is_a_header(datasets):
    assert datasets.table(lines("#,x,y", "7,1,1.5", "9,2,2.5")).names == ["x", "y"]


def test_every_line_that_is_no_row_is_counted(datasets):
    content = lines(
        *("skipped", "A title", "", "n,x,y", "a,1,1.5", '# a remark,"open', "# so, as it, were"),
        *(",,", '"b,\nc",2,2.5', "d,,3.5", "e,4,4.5", ""),
    )
    data = datasets.table(content, ignore="n", skip=1, missing="drop")
    assert column(data) == [1, 2, 4]
    assert data.line.split("; ")[2:] == [
        "2 lines above the data skipped",
        "2 comment lines skipped",
        "3 empty lines skipped",
        "1 line joined to the one before by quotes",
        "1 row with missing cells dropped",
    ]


def test_every_dataset_counts_them(datasets):
    path = datasets.write("t.csv", lines("x,y", "1,0", "# a remark", "0,1", "1,1"))
    for data in (
        datasets("pairs", path=path),
        datasets("cities", path=path),
        datasets("function", formula="x * y", nodes=path),
        datasets.table(lines("x,y", "1,2.5"), test_path=path),
    ):
        assert "1 comment line skipped" in data.line


@pytest.mark.parametrize(
    "rows",
    [
        ["label,400,410", "a,0.1,0.2", "b,0.4,0.5", "a,0.2,0.1"],
        ["Class,400,410", "a,390,415", "b,405,380"],
        ["country,2019,2020", "Peru,1.5,2.5", "Chile,3.5,4.5", "Mali,7,1"],
        ["wine,1,2", "a,0.1,0.2", "b,0.4,0.5", "a,0.2,0.1"],
        ["wine,410,405,400", "a,390,415,377", "b,405,380,420", "a,420,400,402"],
        ["400,410,425", "0.1,0.2,0.3", "0.4,0.5,0.1"],
    ],
)
def test_numbers_that_could_be_names_are_not_taken_for_a_row(datasets, rows):
    assert "line 1: this line could be data" in datasets.refused_table(lines(*rows), target=1)
    assert datasets.table(lines(*rows), header="yes").names == rows[0].split(",")


@pytest.mark.parametrize(
    "rows",
    [
        ["c,0.3,0.1", "a,0.1,0.2", "b,0.4,0.5", "a,0.2,0.1"],
        ["a,1,1.5", "b,2,2.5", "c,3,3.5"],
        ["China,1400", "Peru,33", "Chile,19"],
        ["a,1,2,3", "b,4,5,6", "c,7,8,9"],
        ["a,400,410", "b,0.4,0.5", "a,0.2,0.1"],
    ],
)
def test_a_first_row_like_the_others_is_a_row(datasets, rows):
    assert datasets.table(lines(*rows), target=1).sizes[0] == len(rows)


FIRST, SECOND = gzip.compress(b"x,y\n1,1.5\n2,2.5\n"), gzip.compress(b"3,3.5\n")


@pytest.mark.parametrize("padding", [0, 1, 512, 70000])
def test_all_gzip_members_are_read(datasets, padding):
    zeros = bytes(padding)
    assert column(datasets.table(FIRST + zeros + SECOND + zeros)) == [1, 2, 3]
    pictures = gzip.compress(bytes([0, 0, 8, 2, 0, 0, 0, 2, 0, 0, 0, 1, 0]))
    data = datasets(
        "idx",
        images=datasets.write("images", pictures + zeros + gzip.compress(b"\xff") + zeros),
        labels=datasets.write("labels", bytes([0, 0, 8, 1, 0, 0, 0, 2, 0, 1])),
        validation=0,
        test=0,
    )
    assert column(data) == [0, 1]


@pytest.mark.parametrize("rest", [b"3,3.5\n", b"\n" + SECOND, b"\0x", b"\x1f", SECOND[:-1]])
def test_other_bytes_after_a_gzip_member_are_refused(datasets, rest):
    assert "gzip data is damaged" in datasets.refused_table(FIRST + rest)
    path = datasets.write("images", FIRST + rest)
    assert "gzip data is damaged" in datasets.refusal("idx", images=path, labels=path)


def saved_by(save, *arrays):
    content = io.BytesIO()
    save(content, *arrays)
    return content.getvalue()


def workbook(content):
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")


ARFF = "% Plants\n\n@RELATION p\n@ATTRIBUTE a REAL\n@ATTRIBUTE b REAL\n@DATA\n" + "1,2.5\n" * 9
OTHER_FORMATS = [
    ("LIBSVM", "load_svmlight_file", "1 1:0.5 2:0.1\n-1 1:0.2 2:0.4\n1 1:0.3 2:0.7\n"),
    ("LIBSVM", "load_svmlight_file", "# ranks\n+1 qid:1 3:1 11:1 # best\n0\n2,3 7:-1e-3\n"),
    ("ARFF", "loadarff", ARFF),
    (".npy", "numpy.load", saved_by(np.save, np.eye(3))),
    (".npy", "numpy.load", gzip.compress(saved_by(np.save, np.eye(3)))),
    (".npz", "numpy.load", saved_by(np.savez, np.eye(3))),
    (".npz", "numpy.load", saved_by(np.savez_compressed, np.eye(3))),
    ("Parquet", "read_parquet", b"PAR1\x15\x04\x15\0PAR1"),
    ("spreadsheet", "read_excel", saved_by(workbook)),
    ("JSON", "read_json", '{"x": 1, "y": 2}\n{"x": 3, "y": 4}\n'),
]


@pytest.mark.parametrize(
    ("name", "way", "content"), OTHER_FORMATS, ids=[each[0] for each in OTHER_FORMATS]
)
def test_other_formats_are_named_with_a_way_to_read_them(datasets, name, way, content):
    message = datasets.refused_table(content)
    assert name in message and way in message


def test_tables_that_only_resemble_other_formats_are_read(datasets):
    assert datasets.table("PAR1,PAR2\n1,2\n").names == ["PAR1", "PAR2"]
    assert datasets.table("1 10:05\n2 11:30\n").targets[0][1] == ["10:05", "11:30"]


def test_all_problems_are_listed_at_once(datasets):
    datasets.write("test.csv", lines("a,b,c,p,y", "1,1,u,1%,lo", "1,1,u,1%,high", "1,1"))
    content = lines(
        *("a,b,c,p,y", "1,1,u,1%,lo", "x,,U,2,hi", "3,3,u,3%,lo", "4,4", "z,5,u,5%,hi", "6,6"),
        "7,7,u,7%,hi,7",
    )
    message = datasets.refused_table(content, test_path="test.csv")
    for cause in (
        "8 problems",
        "line 5: this line has 2 cells, but the table has 5 columns (likewise line 7)",
        "line 8: this line has 6 cells",
        "line 3, column 1 'a': 'x' is not a number (likewise line 6)",
        "line 3, column 2 'b': 1 cell is missing",
        "both 'U' and 'u'",
        "'2' on line 3 and '1%' on line 2",
        "test.csv, line 4: this line has 2 cells",
        "test.csv, line 3, column 5 'y': no training row has the class 'high'",
    ):
        assert cause in message
    message = datasets.refusal("pairs", path=datasets.write("t.csv", "a,y\n1,1\nx,2\n3,\n4\n5,5\n"))
    assert all(f"line {line}" in message for line in (3, 4, 5))
    message = datasets.refusal("cities", path="t.csv")
    assert all(f"line {line}" in message for line in (3, 4, 5))
    message = datasets.refused_table("a,y\n1,1\n", target="z", ignore="b")
    assert "no column 'z'" in message and "no column 'b'" in message
