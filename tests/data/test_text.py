"""Text as a dataset: its rows and splits, and training, predicting and drawing with it."""

import gzip
import io
import random

import numpy as np
import pandas as pd
import pytest
import torch

SIGNS = 'ab "é中\n'
NAMES = ["newline", "space", '"', "a", "b", "é", "中"]
TEXT = "".join(random.Random(1).choices(SIGNS, k=403))
TOKENS = np.array([sorted(SIGNS).index(sign) for sign in TEXT])


def experiment(context=5, seeds=1, model=None, optimizer="sgd]\nlr = 0.5", train="batch = 16"):
    model = model or "network]\nlayers = embedding(3) tanh dense"
    return (
        f"[experiment]\nseeds = {seeds}\nprecision = float64\n"
        f"[dataset]\ntype = text\npath = book.txt\ncontext = {context}\n"
        f"[model.{model}\n[optimizer.{optimizer}\n[train]\nepochs = 3\n{train}\n"
    )


@pytest.fixture
def book(datasets):
    return datasets.write("book.txt", TEXT)


def twin(weights):
    network = torch.nn.Sequential(
        torch.nn.Embedding(7, 3), torch.nn.Tanh(), torch.nn.Linear(3, 7)
    ).double()
    torch.nn.utils.vector_to_parameters(torch.tensor(weights), network.parameters())
    return network


def loss_and_accuracy(network, rows):
    logits = network(torch.tensor(rows.x).long()).flatten(0, 1)
    classes = torch.tensor(rows.y).long().flatten()
    hits = logits.argmax(1) == classes
    return torch.nn.functional.cross_entropy(logits, classes), hits.double().mean()


def test_the_class_is_the_next_character(datasets, book):
    data = datasets("text", path=book, context=5, validation=0, test=0)
    assert (data.train.x == TOKENS[:400].reshape(80, 5)).all()
    assert (data.train.y == TOKENS[1:401].reshape(80, 5)).all()
    assert data.targets == [["next", NAMES]] and data.is_shared
    assert "7 classes at every position" in data.line and "403 characters" in data.line


@pytest.mark.parametrize(("context", "stride"), [(4, 4), (4, 1), (5, 2), (3, 7), (1, 1)])
@pytest.mark.parametrize("shares", [{}, {"validation": 0}, {"test": 0}, {"train_size": 9}])
def test_splits_follow_one_another_and_share_no_character(datasets, context, stride, shares):
    # All characters differ, so a token is its place in the file.
    path = datasets.write("book.txt", "".join(chr(0x4E00 + at) for at in range(300)))
    data = datasets("text", path=path, context=context, stride=stride, **shares)
    parts = [part for part in (data.train, data.validation, data.test) if len(part.x)]
    assert len(parts) == 3 - list(shares.values()).count(0)
    assert parts[0].x[0, 0] == 0 and parts[-1].y[-1, -1] >= 300 - stride
    for part in parts:
        assert (part.y == part.x + 1).all() and (np.diff(part.x[:, 0]) == stride).all()
    for earlier, later in zip(parts, parts[1:], strict=False):
        assert earlier.y.max() < later.x.min()
        assert "train_size" in shares or later.x.min() - earlier.y.max() <= stride


def test_the_same_text_saved_another_way(datasets, book):
    wanted = datasets("text", path=book).hash
    for content in (
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.replace("é", "e\u0301"),
        gzip.compress(TEXT.encode()),
    ):
        assert datasets("text", path=datasets.write("other", content)).hash == wanted
    wide = datasets.write("other", TEXT.encode("utf-16"))
    assert datasets("text", path=wide, encoding="utf-16").hash == wanted


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the text has 0"),
        ("abcd", "need 5 characters"),
        ("a" * 50, "only one kind"),
        ("ab" * 9, "none to train on"),
        (b"caf\xe9 au lait", "not UTF-8"),
    ],
)
def test_bad_texts(datasets, content, message):
    assert message in datasets.refusal("text", path=datasets.write("bad", content), context=4)


@pytest.mark.parametrize("context", [5, 1])
def test_training_agrees_with_pytorch(trellis, datasets, book, context):
    data = datasets("text", path=book, context=context)
    grid = experiment(context, "1..17", train="batch = 16\nshuffle = false")
    trained = trellis.run(grid)
    network = twin(trellis.run(grid.replace("epochs = 3", "epochs = 0")).weights(2))
    optimizer = torch.optim.SGD(network.parameters(), lr=0.5)
    for _ in range(3):
        for first in range(0, data.sizes[0], 16):
            batch = type(data)(x=data.train.x[first:][:16], y=data.train.y[first:][:16])
            optimizer.zero_grad()
            loss_and_accuracy(network, batch)[0].backward()
            optimizer.step()
    for split in "train", "validation", "test":
        loss, accuracy = loss_and_accuracy(network, getattr(data, split))
        assert trained[f"metrics/{split}_loss"][2] == pytest.approx(loss.item(), rel=1e-9)
        assert trained[f"metrics/{split}_accuracy"][2] == pytest.approx(accuracy.item())


def test_the_same_bits_alone_and_in_a_pack(trellis, book):
    alone, packed = trellis.run(experiment(seeds=3)), trellis.run(experiment(seeds="1..17"))
    assert (alone.weights() == packed.weights(2)).all()
    assert alone["metrics/test_loss"][0] == packed["metrics/test_loss"][2]


def test_predict_answers_for_each_character(trellis, datasets, book):
    results = trellis.run(experiment())
    assert (results["datasets/positions"][0], results["datasets/vocabulary"][0]) == (5, 7)
    book.unlink()
    answers = trellis("predict", results.path, "--input", datasets.write("new", TEXT[:13])).stdout
    table = pd.read_csv(io.StringIO(answers))
    wanted = twin(results.weights())(torch.tensor(TOKENS[:13])).softmax(1).detach().numpy()
    assert list(table.columns) == ["character", "next", *(f"next.{name}" for name in NAMES)]
    assert list(table.character) == [NAMES[token] for token in TOKENS[:13]]
    assert list(table.next) == [NAMES[token] for token in wanted.argmax(1)]
    np.testing.assert_allclose(table.iloc[:, 2:], wanted, rtol=1e-9)
    unknown = datasets.write("new", "ab\nbz")
    refusal = trellis("predict", results.path, "--input", unknown, status=2).stderr
    assert "line 2" in refusal and "'z'" in refusal


@pytest.mark.parametrize(
    ("context", "title"), [(2, "Accuracy at each"), (1, "share of each true class")]
)
def test_the_report_has_a_figure(trellis, book, context, title):
    trellis("report", trellis.run(experiment(context)).path, "-o", "page.html")
    page = (trellis.folder / "page.html").read_text()
    assert title in page and "cannot be drawn" not in page


def test_what_cannot_take_positions_says_so(trellis, book):
    assert "class at every position" in trellis.refusal(experiment(model="rbf]"))
    assert "shape [5, 7]" in trellis.refusal(experiment(model="mlp]"))
    solved = experiment(1, model="mlp]", optimizer="least_squares]", train="loss = mse")
    assert "class at every position" in trellis.refusal(solved.replace("epochs = 3", ""))
