"""TSPLIB files and tables of places."""

import random
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

CHINA = Path(__file__).parents[2] / "experiments/data/china31.csv"
POINTS = [[0, 0], [3, 4], [10, 1]]
TRIANGLE = """\
NAME : triangle
TYPE : TSP
DIMENSION : 3
EDGE_WEIGHT_TYPE : EUC_2D
NODE_COORD_SECTION
1 0 0
2 3 4
3 1.0e+01 1
EOF
"""


def cities(datasets, content, **keys):
    return datasets("cities", path=datasets.write("cities.txt", content), **keys).train


def tour_length(distances, tour):
    return distances[tour, np.roll(tour, 1)].sum()


def kilometres(places):
    """By the chord, not by the haversine."""
    lon, lat = np.radians(places).T
    points = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    return 2 * 6371 * np.arcsin(cdist(points, points) / 2)


@pytest.mark.parametrize(
    ("kind", "sides"), [("EUC_2D", [5, 10, 8]), ("CEIL_2D", [5, 11, 8]), ("ATT", [2, 4, 3])]
)
def test_tsplib_rounds_by_its_rules(datasets, kind, sides):
    data = cities(datasets, TRIANGLE.replace("EUC_2D", kind).replace("\n", "\r\n"))
    assert data.x.tolist() == POINTS
    assert data.y[np.triu_indices(3, 1)].tolist() == sides


def test_geo_reads_degrees_and_minutes(datasets):
    text = TRIANGLE.replace("EUC_2D", "GEO").replace("2 3 4", "2 0 -1.30")
    # A degree and a half of the equator is 166.99 km.
    assert cities(datasets, text).y[0, 1] == 167
    assert cities(datasets, text, rounded="no").y[0, 1] == pytest.approx(6378.388 * 3.141592 / 120)


@pytest.mark.parametrize("side", ["UPPER", "LOWER"])
@pytest.mark.parametrize("diagonal", ["_", "_DIAG_"])
@pytest.mark.parametrize("order", ["ROW", "COL"])
def test_any_matrix_in_any_layout_reads_back(datasets, side, diagonal, order):
    layout = side + diagonal + order
    draw = random.Random(layout)
    size = draw.randint(4, 12)
    matrix = np.triu([[draw.randint(1, 999) for _ in range(size)] for _ in range(size)], 1)
    matrix += matrix.T
    triangle = np.tri(size, k=0 if "DIAG" in layout else -1, dtype=bool)
    triangle = triangle.T if side == "UPPER" else triangle
    listed = matrix[triangle] if order == "ROW" else matrix.T[triangle.T]
    for name, numbers in ((layout, listed), ("FULL_MATRIX", matrix.ravel())):
        text = f"DIMENSION: {size}\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {name} \n"
        text += "EDGE_WEIGHT_SECTION\n" + "".join(
            f"{n}{draw.choice([' ', chr(9), chr(10)])}" for n in numbers
        )
        data = cities(datasets, text)
        assert (data.y == matrix).all()
        assert data.x.shape == (size, 0)


@pytest.mark.parametrize(
    "table",
    ["0 0\n3 4\n10 1\n", "1 0 0\n2 3 4\n3 10 1\n", "name;size;Y;X\na;9;0;0\nb;9;4;3\nc;9;1;10\n"],
)
def test_points_in_a_plane(datasets, table):
    data = cities(datasets, table)
    assert data.x.tolist() == POINTS
    np.testing.assert_allclose(data.y, cdist(POINTS, POINTS), rtol=1e-15)


def test_a_table_of_distances(datasets):
    data = cities(datasets, ",a,b,c\na,0,5,7\nb,5,0,9\nc,7,9,0\n")
    assert data.y.tolist() == [[0, 5, 7], [5, 0, 9], [7, 9, 0]]


def test_places_on_the_globe(datasets):
    places = [[116.4, 39.9], [-58.4, -34.6], [2.35, 48.9]]
    named = "".join(f"town {n},{lat},{lon}\n" for n, (lon, lat) in zip("abc", places, strict=True))
    bare = "".join(f"{lon} {lat}\n" for lon, lat in places)
    for text, keys in (
        ("town,Lat,Lng\n" + named, {}),
        (named, {}),
        (bare, {"coordinates": "lonlat"}),
    ):
        data = cities(datasets, text, **keys)
        assert data.x.tolist() == places
        np.testing.assert_allclose(data.y, kilometres(places), rtol=1e-12)


def test_the_shipped_capitals(datasets):
    data = datasets("cities", path=CHINA)
    assert data.line == "cities: 31 cities; great-circle kilometres"
    assert data.train.y[0, 8] == pytest.approx(1067, abs=5)  # Beijing to Shanghai


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (TRIANGLE.replace("EUC_2D", "XRAY1"), "EDGE_WEIGHT_TYPE 'XRAY1' is unknown"),
        (TRIANGLE.replace(": TSP", ": ATSP"), "'ATSP'"),
        (TRIANGLE.replace(": 3", ": 4"), "has 9 numbers, and a DIMENSION of 4 needs 12"),
        (TRIANGLE.replace(": 3", ": 85900"), "3 to 5000 cities"),
        (TRIANGLE.replace("2 3 4", "1 3 4"), "city 1 twice"),
        (TRIANGLE.replace("2 3 4", "2 3,5 4"), "line 7: '3,5' is not a number"),
        ("0 5 7\n5 0 9\n7 8 0\n", "equal both ways"),
        ("a,2.35,48.9\nb,12.5,41.9\nc,13.4,52.5\n", "`lonlat`, `latlon` or `plane`"),
        ("lon,lat\n39.9,116.4\n1,2\n3,4\n", "line 2: longitude 39.9 and latitude 116.4"),
        ("5 1 2\n9 3 4\n2 5 7\n", "`columns`"),
        ("1 1\n1 1\n1 1\n", "one place"),
    ],
)
def test_bad_cities_are_refused(datasets, content, words):
    assert words in datasets.refusal("cities", path=datasets.write("cities.txt", content))


@pytest.mark.parametrize(
    ("name", "keys", "optimum"),
    [
        ("berlin52", {}, 7542),
        ("att48", {}, 10628),
        ("ulysses16", {}, 6859),
        ("bays29", {}, 2020),
        ("gr24", {}, 1272),
        ("bayg29", {}, 1610),
        ("ctsp31a", {}, 15377),
        ("ctsp31a", {"rounded": "false"}, 15377.71),
    ],
)
def test_public_tours_measure_their_optimum(datasets, public_data, name, keys, optimum):
    words = (public_data / f"cities/{name}.opt.tour").read_text().split("TOUR_SECTION")[1].split()
    tour = np.array(words[: words.index("-1")], int) - 1
    data = datasets("cities", path=public_data / f"cities/{name}.tsp", **keys)
    assert tour_length(data.train.y, tour) == pytest.approx(optimum, abs=0.005)


def test_public_tables_of_cities(datasets, public_data):
    ten = datasets("cities", path=public_data / "cities/cities10.dat").train
    assert tour_length(ten.y, np.arange(10)[[0, 3, 4, 5, 6, 7, 8, 9, 1, 2]]) == pytest.approx(
        2.6907, abs=5e-5
    )
    china = datasets("cities", path=public_data / "cities/china34_lonlat.csv").train
    assert china.x[0].tolist() == [116.46, 39.92]
    np.testing.assert_allclose(china.y, kilometres(china.x), rtol=1e-9)
    assert len(china.y) == 34
