"""One table, saved in the ways that people save it, is one dataset or a refusal with its cause."""

import csv
import gzip
import io
import random
import shutil
import subprocess
import unicodedata

import numpy as np
import pytest

HEADER = ["mass", "site", "length", "price"]
ROWS = [
    ["1250.5", "Zürich", "3.125", "7"],
    ["980", "La Paz", "-0.5", "8.25"],
    ["12000", "Zürich", "12", "1.5"],
    ["45.75", "La Paz", "0.001", "2"],
]
INPUTS = [[1250.5, 0, 1, 3.125], [980, 1, 0, -0.5], [12000, 0, 1, 12], [45.75, 1, 0, 0.001]]
TARGETS = [[7], [8.25], [1.5], [2]]


def saved(delimiter=",", end="\n", cell=str, rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=end, **dialect)
    writer.writerows([[cell(value) for value in row] for row in rows])
    return text.getvalue()


def grouped(thousands, point):
    def spell(cell):
        if not cell[-1].isdigit():
            return cell
        return f"{float(cell):,}".removesuffix(".0").translate({44: thousands, 46: point})

    return spell


CLEAN = saved()
HEAD, BODY = CLEAN.split("\n", 1)
FORMS = {
    "clean": CLEAN,
    "semicolons": saved(";"),
    "tabs": saved("\t"),
    "bars": saved("|"),
    "quoted single spaces": saved(" "),
    "aligned spaces": "".join("".join(f"{c:>12}" for c in row) + "\n" for row in [HEADER, *ROWS]),
    "windows line ends": saved(end="\r\n"),
    "old mac line ends": saved(end="\r"),
    "no last line end": CLEAN[:-1],
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "spaces after commas": CLEAN.replace(",", ", "),
    "trailing commas": saved(end=",\n"),
    "decimal commas": saved(";", cell=grouped("", ",")),
    "quoted decimal commas": saved(cell=grouped("", ",")),
    "thousands commas": saved(cell=grouped(",", ".")),
    "thousands points": saved(";", cell=grouped(".", ",")),
    "thousands spaces": saved(";", cell=grouped("\u202f", ",")),
    "thousands apostrophes": saved(";", cell=grouped("'", ".")),
    "exponents": saved(cell=lambda c: f"{float(c):.6E}" if c[-1].isdigit() else c),
    "currency": CLEAN.replace(",7\n", ",$7.00\n").replace(",2\n", ",2 $\n"),
    "percent": saved(rows=[HEADER, *([*r[:3], f"{float(r[3]) * 100:g}%"] for r in ROWS)]),
    "typeset minus": CLEAN.replace("-", "−"),
    "byte-order mark": "\ufeff" + CLEAN,
    "title": "Prices, by site\n\n" + CLEAN,
    "padded title": "Prices,,,\nRows,4,,\n,,,\n" + CLEAN,
    "separator hint": "sep=;\n" + saved(";"),
    "remarks": "# made by a script\n" + CLEAN + "# the end, at last\n",
    "header as a remark": "# " + CLEAN,
    "group names": "size,size,size,cost\n" + CLEAN,
    "units": f"{HEAD}\nkg,,m,EUR\n{BODY}",
    "empty rows": saved(end="\n\n") + ",,,\n  \n",
    "row labels of pandas": saved(rows=[["", *HEADER], *([n, *r] for n, r in enumerate(ROWS))]),
    "row labels of R": saved(" ", rows=[HEADER, *([n, *r] for n, r in enumerate(ROWS, 1))]),
    "one accent apart": CLEAN.replace("ü", unicodedata.normalize("NFD", "ü"), 1),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_the_same_dataset(datasets, form):
    data = datasets.table(FORMS[form])
    assert data.train.x.tolist() == INPUTS
    assert data.train.y.tolist() == TARGETS
    assert data.names == HEADER
    assert data.features[1][1] == ["La Paz", "Zürich"]
    assert data.hash == datasets.table(CLEAN).hash


def test_a_changed_cell_or_name_changes_the_hash(datasets):
    edits = [("", ""), ("980", "981"), ("8.25", "8.5"), ("La Paz", "Lima"), ("mass", "weight")]
    assert len({datasets.table(CLEAN.replace(*edit)).hash for edit in edits}) == len(edits)


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "gbk"])
def test_other_encodings_need_their_key(datasets, encoding):
    content = CLEAN.encode(encoding)
    assert "name its encoding" in datasets.refused_table(content)
    assert datasets.table(content, encoding=encoding).hash == datasets.table(CLEAN).hash


def test_characters_and_quotes_may_straddle_the_pieces_of_a_long_file(datasets):
    rows = [[n, "上海, 浦东" if n % 3 else "北京", n / 8] for n in range(30000)]
    content = saved(end="\r\n", rows=[["n", "城市", "y"], *rows])
    for encoding in ("utf-8", "gbk"):
        data = datasets.table(content.encode(encoding), encoding=encoding)
        assert data.train.x.tolist() == [[n, n % 3 > 0, n % 3 == 0] for n in range(30000)]
    assert "line 30002" in datasets.refused_table(content + "1,2\r\n")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("1,2,3\n4,5;6\n", ["line 2", "2 cells", "3 columns"]),
        ("1,2\n3,4,5\n6,7,8\n", ["line 1", "3 columns"]),
        ("a,b\n1,2,3\n4,5\n6,7\n", ["line 2", "3 cells"]),
        ("a,b\n1,2,3.5\n4,5,6\n7,8,9\n", ["line 1", "3 columns"]),
        (CLEAN.replace("980", "ca. 980"), ["line 3, column 1 'mass'", "'ca. 980' is not a number"]),
        (CLEAN.replace("1250.5", "high"), ["line 2, column 1 'mass'", "'high' is not a number"]),
        (CLEAN.replace("980", "inf"), ["line 3", "'inf' is not a number"]),
        (CLEAN.replace("980", "1e999"), ["line 3", "'1e999' is not a number"]),
        (BODY.replace("1250.5", "high"), ["line 1", "'high'", "header = true"]),
        ('a,b,c\n"x\ny",1,2\nz,oops,3\n', ["line 4", "'oops'"]),
        ("0,1,2\n0.5,1.5,2.5\n", ["line 1", "header = true"]),
        ("400,410,kind\n" + "1,2,a\n3,4,b\n" * 10, ["line 1", "header = true"]),
        ('a,b\n"1,234",5\n7,8\n', ["'1,234' on line 2", "decimal = comma"]),
        ("a;b\n1.234;5\n7;8\n", ["'1.234' on line 2", "decimal = point"]),
        ("a;b\n1.5;5\n2,5;8\n", ["'1.5' on line 2", "'2,5' on line 3"]),
        ("a,b\n3 mm,1\n4 mm,2\n", ["column 'a'", "unit"]),
        (CLEAN + "1,zürich,2,3\n", ["'Zürich'", "'zürich'"]),
        (CLEAN + "9,Total,9,9\n", ["line 6", "totals"]),
        (CLEAN + "Source: a survey\n", ["line 6", "1 cell"]),
        (CLEAN + '1,"La Paz,2,3\n', ["line 6", "quote"]),
        (
            "name,y\n" + "".join(f"p{n},{n}\n" for n in range(30)),
            ["30 different texts", "`ignore`"],
        ),
        ("a,b,c\n1,,2\n3,,4\n", ["'b' has no values"]),
        ("a,b\n1,x\n2,x\n", ["only one class"]),
        ("", ["no row of data"]),
        ("a,b\n", ["no row of data"]),
        ("1\n2\n3\n", ["1 column"]),
        (b"PK\3\4\x14\0\0\0", ["workbook"]),
        (gzip.compress(CLEAN.encode())[:-9], ["gzip", "cut short"]),
    ],
)
def test_refusals_name_their_cause(datasets, content, words):
    message = datasets.refused_table(content)
    assert all(word in message for word in ["data.ini", "table.csv", *words]), message


def test_keys_settle_what_the_content_leaves_open(datasets):
    assert datasets.table("a;b\n1.234;5\n", decimal="comma").train.x.tolist() == [[1234]]
    assert datasets.table("a;b\n1.234;5\n", decimal="point").train.x.tolist() == [[1.234]]
    assert datasets.table("0,1,2\n0.5,1.5,2.5\n", header="yes").sizes[0] == 1
    assert datasets.table("0,1,2\n0.5,1.5,2.5\n", header="no").sizes[0] == 2
    assert datasets.table("5 6 7\n8\n1 2\n3 4\n", skip=2).train.x.tolist() == [[1], [3]]
    assert datasets.table("a,b;c\nx,y;1\nx,z;2\n", delimiter="semicolon").names == ["a,b", "c"]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_number_with_an_exponent_has_no_thousands(datasets, delimiter):
    content = saved(delimiter, rows=[["1.234e-05", "5"], ["-2.500e+03", "6"]])
    assert datasets.table(content).train.x.tolist() == [[1.234e-5], [-2500]]


@pytest.mark.parametrize(("unit", "factor"), [("", 1), ("%", 0.01), (" €", 1)])
@pytest.mark.parametrize(
    ("proof", "expected"), [("0.5", [1.234, -999.001, 0.5]), ("0,5", [1234, -999001, 0.5])]
)
def test_a_late_number_settles_the_decimal_sign_of_those_above(
    datasets, proof, expected, unit, factor
):
    rows = [[cell + unit, "1"] for cell in ("1.234", "-999.001", proof)]
    numbers = datasets.table(saved(";", rows=rows)).train.x.ravel().tolist()
    assert numbers == [round(number * factor, 5) for number in expected]


def test_numbers_of_every_length_are_the_nearest_doubles(datasets):
    draw = random.Random(0)
    cells = ["0.5", "-0.0", "5.", ".5", "9007199254740993"]
    for length in list(range(2, 22)) * 50:
        digits = "".join(draw.choices("0123456789", k=length))
        point = draw.randint(1, length)
        cells.append(f"{draw.choice(['', '-'])}{digits[:point]}.{digits[point:]}".rstrip("."))
    for sign in ".,":
        content = "".join(f"{cell.replace('.', sign)};1\n" for cell in cells)
        assert datasets.table(content).train.x.ravel().tolist() == list(map(float, cells))


def test_a_header_is_not_a_sample_and_a_sample_is_not_a_header(datasets):
    assert datasets.table("a,b,c,d\n1,2,3,4\n5,6,7,8\n").sizes == [2, 0, 0]
    assert datasets.table("1,2,3,4\n5,6,7,8\n").sizes == [2, 0, 0]
    assert datasets.table(BODY).train.x.tolist() == INPUTS
    words = "red,yes\nblue,no\nred,no\n"
    assert datasets.table(words).sizes[0] == datasets.table("colour,ripe\n" + words).sizes[0] == 3
    assert datasets.table("Na,Mg\n1,2\n").names == ["Na", "Mg"]


def test_a_quoted_comma_stays_in_its_cell(datasets):
    data = datasets.table('1,"a, b",3\n')
    assert data.features == [["column1", []], ["column2", ["a, b"]]]
    assert data.train.y.tolist() == [[3]]


def test_the_locale_changes_nothing(datasets, monkeypatch):
    locale = datasets.folder / "de_DE"
    command = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", locale]
    if not shutil.which(command[0]) or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("the package `locales` is not installed")
    monkeypatch.setenv("LOCPATH", str(datasets.folder))
    monkeypatch.setenv("LC_ALL", locale.name)
    assert subprocess.check_output(["/usr/bin/printf", "%.1f", "1"]) == b"1,0"
    assert datasets.table("a,b\n0.5,1.5\n").train.x.tolist() == [[0.5]]
    assert datasets("function", formula="0.5 * x", points=2).train.y.tolist() == [[-0.5], [0.5]]


@pytest.mark.parametrize("seed", range(40))
def test_any_numbers_in_any_dialect_read_back_exactly(datasets, seed):
    draw = random.Random(seed)
    width, height = draw.randint(2, 9), draw.randint(2, 300)
    digits = [draw.choice([0, 1, 3, 3, 12]) for _ in range(width)]
    values = [
        [round(draw.gauss(0, 10 ** draw.randint(0, 6)), d) for d in digits] for _ in range(height)
    ]
    values[0][0] = 0.25
    spell = grouped(*draw.choice([("", "."), ("", ","), (",", "."), (".", ","), ("\xa0", ",")]))
    rows = [[spell(repr(value)) for value in row] for row in values]
    rows = draw.choice([[], [[f"c{n}" for n in range(width)]]]) + rows
    content = saved(
        draw.choice(",;\t| "),
        draw.choice(["\n", "\r\n", "\r", "\n\n"]),
        rows=rows,
        quoting=draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    data = datasets.table(content)
    assert np.hstack([data.train.x, data.train.y]).tolist() == values
