"""A file of another format is refused with two lines of Python, and those lines train on it."""

import contextlib
import gzip
import io
from pathlib import Path

import numpy as np
import pytest
import trellis

pd = pytest.importorskip("pandas")

X = np.random.default_rng(3).integers(1, 99, (40, 3)) / 8
Y = (X[:, 0] > X[:, 1]).astype(int)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=Y)
ARFF = "% note\n@relation r\n" + "".join(f"@attribute {name} numeric\n" for name in "abc")
ARFF += "@attribute y {0,1}\n@data\n" + FRAME.to_csv(index=False, header=False)


def library(name):
    return pytest.importorskip(name)


def save_libsvm(file):
    library("sklearn.datasets").dump_svmlight_file(X, Y, file, zero_based=False)


WRITERS = [
    (".npy", lambda file: np.save(file, FRAME.to_numpy())),
    (".npz", lambda file: np.savez(file, y=Y, X=X)),
    (".npz", lambda file: np.savez_compressed(file, X, Y)),
    ("ARFF", lambda file: library("scipy") and file.write(ARFF.encode())),
    ("LIBSVM", save_libsvm),
    ("Parquet", lambda file: library("pyarrow") and FRAME.to_parquet(file)),
    ("Feather", lambda file: library("pyarrow") and FRAME.to_feather(file)),
    ("spreadsheet", lambda file: library("openpyxl") and FRAME.to_excel(file, index=False)),
    ("JSON", lambda file: FRAME.to_json(file, orient="records")),
    ("JSON", lambda file: FRAME.to_json(file, orient="records", lines=True)),
    ("MATLAB", lambda file: library("scipy.io").savemat(file, {"X": X, "y": Y})),
]


def experiment(command, path, more=""):
    return command.write(
        "it's.ini",
        f"[dataset]\ntype = csv\npath = {path}\n{more}\n"
        "[model.mlp]\n[optimizer.adam]\n[train]\nepochs = 5\n",
    )


def follow(refusal):
    """Runs the last two lines of the message, and returns what they print."""
    lines = refusal.stderr.splitlines()[-2:]
    assert lines[0].startswith("    import ")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec("\n".join(map(str.strip, lines)), {})
    return printed.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzipped"])
@pytest.mark.parametrize(("name", "write"), WRITERS, ids=[name for name, _ in WRITERS])
def test_the_printed_lines_train_as_the_csv_file_does(command, name, write, pack):
    write(content := io.BytesIO())
    Path("o'k\\ data").write_bytes(pack(content.getvalue()))
    options = ["--set", "experiment.seeds=1..2"]
    refusal = command("run", experiment(command, "o'k\\ data"), "-o", "a.h5", *options, status=2)
    assert name in refusal.stderr
    follow(refusal)
    FRAME.to_csv("same.csv", index=False)
    expected = command.run(experiment(command, "same.csv"), *options)
    results = trellis.load("a.h5")
    assert list(results.weights()["weight"]) == list(expected["weights/values"])
    results.verify()


def test_gaps_and_words_of_an_arff_file(command):
    library("scipy")
    rows = "".join(
        f"{i if i % 7 else '?'},{'ab?'[i % 3]},{['no', 'yes'][i % 2]}\n" for i in range(30)
    )
    Path("a.arff").write_text(
        "@relation r\n@attribute n real\n@attribute w {a,b}\n@attribute y {no,yes}\n@data\n" + rows
    )
    follow(command("run", experiment(command, "a.arff", "missing = drop"), status=2))
    assert list(trellis.load("results/it's.h5").predict({"n": [1], "w": ["a"]})) == [
        "y",
        "y.no",
        "y.yes",
    ]


def test_an_archive_brings_its_test_set(command):
    np.savez("a.npz", x_test=X[30:], x_train=X[:30], y_train=Y[:30], y_test=Y[30:])
    follow(command("run", experiment(command, "a.npz"), "-o", "a.h5", status=2))
    expected = trellis.run("it's.ini", (X[:30], Y[:30]), test_data=(X[30:], Y[30:]))
    assert trellis.load("a.h5").digest == expected.digest


def test_a_test_file_and_new_rows_get_their_own_lines(command):
    FRAME.to_csv("a.csv", index=False, header=False)
    np.save("b.npy", FRAME.to_numpy())
    follow(
        command("run", experiment(command, "a.csv", "test_path = b.npy"), "-o", "a.h5", status=2)
    )
    assert "y" not in (printed := follow(command("predict", "a.h5", "--input", "b.npy", status=2)))
    assert printed.strip() == str(trellis.load("a.h5").predict(X)).strip()
