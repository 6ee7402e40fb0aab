import struct

import numpy as np
import pytest
from analysis.cases import FLOWERS, MIXED, ask, read_csv, write_flowers, xor_grid
from pytest import approx


def test_classes_come_with_their_labels_and_columns_match_by_name(trellis):
    write_flowers(trellis, 'length,width,"=kind, ""or"" so"', ("rose", "=tulip", "iris"))
    results = trellis.run(FLOWERS)
    (trellis.folder / "flowers.csv").unlink()
    trellis.write("new.csv", "remark,width,length\na,0,3\nb,0.01,98\nc,0,205\n")
    rows = read_csv(trellis("predict", results.path, "--input", "new.csv").stdout)
    name = '\'=kind, "or" so'
    assert [row.pop(name) for row in rows] == ["rose", "'=tulip", "iris"]
    assert [sum(map(float, row.values())) for row in rows] == approx([1, 1, 1])
    assert float(rows[0][name + ".rose"]) > 0.9

    trellis.write("short.csv", "length\n3\n")
    assert "width" in trellis("predict", results.path, "--input", "short.csv", status=2).stderr
    same = ("--input", "new.csv", "-o", "./new.csv")
    assert "is the input" in trellis("predict", results.path, *same, status=2).stderr


def test_regression_is_in_the_targets_units(trellis):
    rows = "".join(f"{area},{5000.5 + 300 * area}\n" for area in range(100, 140))
    trellis.write("flowers.csv", "area,price\n" + rows)
    results = trellis.run(FLOWERS, "--set", "model.hidden=none", "--set", "train.epochs=400")
    trellis.write("new.csv", "area\n50\n120\n")
    rows = ask(trellis, "predict", results, "--input", "new.csv")
    assert [row["price"] for row in rows] == approx([20000.5, 41000.5])


def test_best_averages_the_best_setting_and_an_id_is_one_network(trellis):
    results = trellis.run(MIXED)
    x = np.linspace(-1, 1, 9000)  # more rows than are predicted at once
    trellis.write("new.csv", "x\n" + "\n".join(map(str, x)))

    def network(run):
        w, b, c, d = np.split(results.weights(run), [8, 16, 24])
        sums = np.outer(x, w) + b
        is_tanh = results["parameters/model.activation"][run] == "tanh"
        return (np.tanh(sums) if is_tanh else np.maximum(sums, 0)) @ c + d

    def predicted(run):
        rows = ask(trellis, "predict", results, "--run", run, "--input", "new.csv")
        return [row["y"] for row in rows]

    best = ask(trellis, "summary", results)[0]
    runs = results["parameters/model.activation"] == best["model.activation"]
    runs &= results["parameters/optimizer.lr"] == best["optimizer.lr"]
    (runs,) = np.nonzero(runs & (results["status"] != "diverged"))
    assert np.allclose(
        predicted("best"), np.mean([network(run) for run in runs], axis=0), rtol=1e-9
    )
    assert np.allclose(predicted(results["id"][runs[3]][:10]), network(runs[3]), rtol=1e-9)

    diverged = results["id"][results["status"] == "diverged"][0]
    refusal = trellis("predict", results.path, "--run", diverged, "--input", "new.csv", status=2)
    assert "diverged" in refusal.stderr


def test_each_dataset_has_its_own_best(trellis):
    gates = ("--set", "dataset.type=logic", "--set", "dataset.gate=and,or")
    results = trellis.run(xor_grid(3, "type = adam\nlr = 0.1", epochs=200), *gates)
    trellis.write("new.csv", "x1,x2\n0,0\n0,1\n1,1\n")
    refusal = trellis("predict", results.path, "--input", "new.csv", status=2).stderr
    assert "--where 'dataset.gate=and'" in refusal
    for gate, truth in [("and", [0, 0, 1]), ("or", [0, 1, 1])]:
        where = ("--where", f"dataset.gate={gate}")
        rows = ask(trellis, "predict", results, "--input", "new.csv", *where)
        assert [next(iter(row.values())) for row in rows] == truth


def write_bmp(path, is_ink):
    """With 24 bits a pixel; the width is a multiple of 4, so lines need no padding."""
    pixels = np.repeat(np.where(is_ink[::-1], 0, 255), 3).astype(np.uint8).tobytes()
    height, width = is_ink.shape
    header = struct.pack("<2sI4xIIiiHH24x", b"BM", 54 + len(pixels), 54, 40, width, height, 1, 24)
    path.write_bytes(header + pixels)


def test_a_smudged_picture_is_recalled_as_a_picture(trellis):
    pictures = np.random.default_rng(1).random((3, 10, 12)) < 0.5
    for number, picture in enumerate(pictures):
        write_bmp(trellis.folder / f"stored{number}.bmp", picture)
    results = trellis.run("""
        [experiment]
        seeds = 1..3
        [dataset]
        type = bitmaps
        images = stored*.bmp
        noise = 0.1, 0.2
        [model]
        type = hopfield
        [optimizer]
        type = hebb, projection
    """)
    smudged = pictures[1].copy()
    smudged[:2] ^= True
    write_bmp(trellis.folder / "smudged.bmp", smudged)
    predict = ("predict", results.path, "--input", "smudged.bmp")
    assert "-o out.bmp" in trellis(*predict, status=2).stderr
    assert ".png or .bmp" in trellis(*predict, "-o", "recalled.jpg", status=2).stderr
    trellis(*predict, "-o", "recalled.bmp")
    (row,) = ask(trellis, "predict", results, "--input", "smudged.bmp")
    assert list(row.values()) == list(np.where(pictures[1], 1, -1).ravel())

    image = pytest.importorskip("PIL.Image").open(trellis.folder / "recalled.bmp")
    assert image.format == "BMP"
    np.testing.assert_array_equal(np.array(image.convert("L")) < 128, pictures[1])
