"""`Results` gives the numbers of the command line."""

import io
import pickle

import numpy as np
import pytest
import trellis

pd = pytest.importorskip("pandas")


@pytest.fixture
def results(grid, plants):
    grid["optimizer"] |= {"type": ["adam", "sgd"], "lr": [0.03, 1e308]}
    return trellis.run(grid, plants, "kind", out="plants.h5")


def assert_same(frame, printed):
    """Text is compared as text, as CSV cannot tell the layer width `8` from a number."""
    texts = {name: str for name, column in frame.items() if column.dtype.kind == "O"}
    expected = pd.read_csv(io.StringIO(printed.stdout), dtype=texts, float_precision="round_trip")
    pd.testing.assert_frame_equal(frame, expected, check_dtype=False, check_exact=True)


@pytest.mark.filterwarnings("ignore:.*past the edge")
def test_every_table_is_that_of_its_command(results, command):
    first = results.runs["id"][0]
    for frame, words in [
        (results.runs, "export"),
        (results.curves(), "export --table curves"),
        (
            results.trajectories(where={"seed": [1, 2]}),
            "export --table trajectories --where seed=1,2",
        ),
        (results.weights(first), f"export --table weights --run {first}"),
        (results.summary(), "summary"),
        (results.summary("model.hidden", top=1), "summary --by model.hidden --top 1"),
        (results.summary(metric="test_accuracy"), "summary --metric test_accuracy"),
        (results.summary(where="optimizer.lr < 1"), "summary --where optimizer.lr<1"),
        (results.compare("model.hidden"), "compare --by model.hidden"),
        (
            results.compare("optimizer.type", table="pairs"),
            "compare --by optimizer.type --table pairs",
        ),
    ]:
        printed = command(*words.split(), results.path, "--format", "csv")
        assert_same(frame, printed)
        assert frame.attrs["notes"] == [line for line in printed.stderr.splitlines() if line]
    assert np.isinf(results.summary()["median"]).any()
    assert [results.runs[name].dtype.kind for name in ("seed", "optimizer.lr", "id")] == list("ifO")


def test_predictions_are_those_of_the_command_and_keep_the_index(results, plants, command):
    new = plants[::-7][["soil", "rain (mm)", "height"]].copy()
    new.iloc[2, 0] = "sand"
    new.to_csv("new.csv", index=False)
    with pytest.warns(trellis.TrellisWarning, match="1 of 13 rows got no answer"):
        answers = results.predict(new)
    assert answers.index.equals(new.index) and "'sand' is not one of" in answers["note"].iloc[2]
    printed = command("predict", results.path, "--input", "new.csv").stdout
    expected = pd.read_csv(io.StringIO(printed), float_precision="round_trip").set_index(new.index)
    pd.testing.assert_frame_equal(
        answers.drop(columns="note"),
        expected.drop(columns="note"),
        check_dtype=False,
        check_exact=True,
    )
    in_order = plants.drop(columns="kind").to_numpy()
    assert results.predict(in_order).equals(results.predict(plants))
    with pytest.raises(trellis.InputError, match="there is no column 'soil'"):
        results.predict(plants.drop(columns="soil"))


def test_refit_and_held_out_rows_need_only_the_results_file(grid, plants, command):
    results = trellis.run(grid | {"dataset.cv": 3}, plants, "kind", out="a.h5")
    refit = results.refit()
    command("refit", "a.h5", "-o", "b.h5")
    assert refit.path.name == "a.refit.h5" and refit.digest == trellis.load("b.h5").digest
    with pytest.raises(trellis.InputError, match="was made from other results"):
        trellis.run(refit)
    results.path.unlink()
    refit.verify()
    assert_same(refit.predict(split="test"), command("predict", refit.path, "--split", "test"))
    assert (refit.predict(plants, spread=True)["kind.oak.spread"] > 0).all()


def test_generated_text_is_that_of_the_command(grid, command):
    text = command.write("a.txt", "größer, kleiner; " * 20)
    results = trellis.run(grid | {"dataset": {"type": "text", "context": 1}}, text)
    printed = command(
        "predict",
        results.path,
        "--generate",
        30,
        "--seed",
        2,
        "--input",
        command.write("b.txt", "grö"),
    )
    assert results.generate(30, "grö", seed=2) == printed.stdout and len(printed.stdout) >= 30


def test_results_describe_themselves_and_can_be_pickled(results):
    assert f"32 runs, digest {results.digest}" in repr(results) and "median" in repr(results)
    assert pickle.loads(pickle.dumps(results)).runs.equals(results.runs)
    assert "<html" in results.report().read_text()
    with pytest.raises(trellis.InputError, match="did you mean 'model.hidden'"):
        results.compare("hidden")
    with pytest.raises(trellis.InputError, match="no parameter '--help'"):
        results.compare("--help")
