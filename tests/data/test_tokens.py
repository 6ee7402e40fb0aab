"""A dataset's vocabulary, and inputs that a model takes as tokens."""

import io

import numpy as np
import pandas as pd
import pytest

TRAINING = "[optimizer.sgd]\nlr = 0.1\n[train]\nepochs = 2\n"
TABLE = "a,b,y\n" + "".join(f"{row % 5},{row % 3},{100 + 1.5 * row}\n" for row in range(20))


@pytest.mark.parametrize(
    ("last_row", "vocabulary"),
    [("0,0", 5), ("1,8", 9), ("1,2.5", 0), ("1,-1", 0), ("1,NA", 0), ("1,1e300", 0)],
)
def test_the_vocabulary_covers_all_splits(trellis, last_row, vocabulary):
    trellis.write("train.csv", TABLE)
    trellis.write("test.csv", f"a,b,y\n1,1,1.5\n{last_row},2.5\n")
    dataset = "[dataset]\ntype = csv\npath = train.csv\ntest_path = test.csv\nmissing = mean\n"
    results = trellis.run(f"{dataset}[model.mlp]\n{TRAINING}")
    assert results["datasets/vocabulary"].tolist() == [vocabulary]
    assert results["datasets/positions"].tolist() == [1]


def test_tokens_are_not_scaled_but_targets_are(trellis):
    trellis.write("table.csv", TABLE)
    results = trellis.run(
        "[dataset]\ntype = csv\npath = table.csv\nvalidation = 0\ntest = 0\n[model.network]\n"
        f"layers = embedding(1) flatten dense, dense\n{TRAINING}"
    )
    x, y = np.split(np.loadtxt(trellis.folder / "table.csv", delimiter=",", skiprows=1), [2], 1)
    table, matrix, bias = np.split(results.weights(0), [5, 7])
    wanted = (table[x.astype(int)] @ matrix + bias) * y.std() + y.mean()
    rmse = np.sqrt(np.mean((wanted - y.ravel()) ** 2))
    assert results["metrics/train_rmse"][0] == pytest.approx(rmse)
    # The network without an embedding has the same data, scaled.
    np.testing.assert_allclose(results.ragged("outputs/input_offset", 1), x.mean(0))

    predict = ("predict", results.path, "--where", "model.layers=embedding(1) flatten dense")
    answers = trellis(*predict, "--input", "table.csv").stdout
    np.testing.assert_allclose(pd.read_csv(io.StringIO(answers)).y, wanted)
    trellis.write("new.csv", "a,b\n1,5\n")
    assert "the token 5" in trellis(*predict, "--input", "new.csv", status=2).stderr


def test_the_report_gives_an_embedding_only_tokens(trellis):
    results = trellis.run(
        "[dataset]\ntype = modular\nmodulus = 5\nscale = standard\n"
        f"[model.network]\nlayers = embedding(4) flatten dense\n{TRAINING}"
    )
    trellis("report", results.path, "-o", "page.html")
    page = (trellis.folder / "page.html").read_text()
    assert "share of each true class" in page and "cannot be drawn" not in page
