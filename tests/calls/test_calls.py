"""Lists of calls in experiment files, with a model that multiplies its outputs by their gains."""

import numpy as np
import pytest
from conftest import BUILD, Results

PLUGINS = BUILD / "test_plugins"
HEAD = """\
[dataset.runge]
points = 5
[optimizer.sgd]
lr = 0.01
[train]
epochs = 3
[model]
type = chain
"""
LINE = HEAD.count("\n") + 1


@pytest.fixture(autouse=True)
def plugins(monkeypatch):
    monkeypatch.setenv("TRELLIS_PLUGIN_PATH", f"{PLUGINS}/calls:{PLUGINS}/calls_gain")


def stored(trellis, text):
    return list(trellis.run(HEAD + text)["parameters/model.calls"])


def ids(results):
    return list(results["id"])


def test_commas_outside_parentheses_make_an_axis(trellis):
    text = 'calls = none, block(4, 5) tanh, formula(expression="max(x, 0)") ; a comment'
    assert stored(trellis, text) == ["none", "block(4, size=5) tanh", 'formula("max(x, 0)")']


def test_a_formula_stands_for_an_argument_a_name_or_whole_calls(trellis):
    text = """\
calls = repeat(${n / 6}, ${name}(${n / 4})) ${tail}
[variables]
n = 11
name = block, gain
tail = none, nest(tanh, gain(3)) relu
"""
    assert stored(trellis, text) == [
        "block(3) block(3)",
        "block(3) block(3) nest(tanh gain(3)) relu",
        "gain(2.75) gain(2.75)",
        "gain(2.75) gain(2.75) nest(tanh gain(3)) relu",
    ]


def test_only_computed_numbers_are_rounded(trellis):
    assert "size = 2.5: expected a whole" in trellis.refusal(HEAD + "calls = block(${7/2}, 2.5)")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_backslash_continues_a_line(trellis, end):
    lines = [
        "calls = block(4, \\",
        "          5) relu\\  ; the first",
        "; gain(2) \\",
        'formula("x * \\',
        '  x") \\',
        "",
        "; a comment does not continue \\",
        "strict = maybe",
    ]
    assert f":{LINE + 7}: model.strict = maybe" in trellis.refusal(HEAD + end.join(lines))
    assert stored(trellis, end.join(lines[:-1])) == ['block(4, size=5) relu formula("x * x")']


def test_two_spellings_are_one_run(trellis):
    spellings = ["repeat(2, block(4) gain(2))", "Block(width=4.0, size=3) gain(2e0)" * 2]
    first, second = (trellis.run(f"{HEAD}calls = {text}") for text in spellings)
    other = trellis.run(HEAD + "calls = block(4) gain(2) block(4) gain(3)")
    assert ids(first) == ids(second) != ids(other)
    assert ids(trellis.run(HEAD)) == ids(trellis.run(HEAD + "calls = gain(2)"))


def test_each_lane_gets_its_own_arguments(trellis):
    text = "calls = gain(${a}) nest(gain(${b}))\n[variables]\na = 0.25..2 step 0.25\nb = 1..4"
    results = trellis.run(HEAD + text)
    gains = results["parameters/variables.a"] * results["parameters/variables.b"]
    x = np.linspace(-1, 1, 5)
    expected = [np.mean((gain * (x + 1) - 1 / (1 + 25 * x**2)) ** 2) for gain in gains]
    np.testing.assert_allclose(results["trajectories/train_loss"][:, 0], expected, rtol=1e-6)
    trellis("verify", results.path, "--all")


def test_only_the_runs_that_call_an_edited_plugin_are_stale(trellis):
    path = trellis.write("a.ini", HEAD + "calls = block(4), nest(gain), relu")
    trellis("run", path, "-o", "a.h5")
    before = Results(trellis.folder / "a.h5")["provenance/code"]
    edited = {"TRELLIS_PLUGIN_PATH": f"{PLUGINS}/calls:{PLUGINS}/calls_edited_gain"}
    trellis("run", path, "-o", "a.h5", env=edited)
    results = Results(trellis.folder / "a.h5")
    assert list(results["provenance/code"] != before) == [False, True, False]
    for name in ["layer/block", "layer/nest", "layer/gain", "activation/relu"]:
        assert f"{name}=" in results.attribute("fingerprints")
    trellis.write("new.csv", "x\n0\n")
    gained = ["predict", "a.h5", "--run", results["id"][1], "--input", "new.csv"]
    assert "the layer 'gain' has changed" in trellis(*gained).stderr


def test_an_id_holds_the_content_of_a_file_and_not_its_path(trellis):
    for name, text in [("a.txt", "1 2"), ("b, c.txt", "1 2"), ("d.txt", "1 3")]:
        trellis.write(name, text)
    calls = [f'gain(init=given(path="{name}"))' for name in ["a.txt", "b, c.txt", "d.txt"]]
    results = trellis.run(HEAD + "calls = " + ", ".join(calls))
    assert str(trellis.folder / "a.txt") in results["parameters/model.calls"][0]
    assert ids(results)[0] == ids(results)[1] != ids(results)[2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("calls = relu \\\n  blok(4)", "did you mean 'block'?"),
        ("calls = block(4, sise=2)", "in 'block(4, sise=2)': there is no argument 'sise'"),
        ("calls = nest(block(4), relu", "is not closed"),
        ("calls = repeat(1000000000, relu)", "at most 10000"),
        ("calls = gain(${a})\n[variables]\na = 1, 2, -1", "factor = -1: expected a number above"),
        ("calls = relu, gain, RELU()", "relu is repeated"),
        ("probes = gain, block(4)", "not an axis"),
        ("calls = relu \\\n[variables]", "ends in a backslash"),
        (
            "calls = relu nest(gain(${a}))\nstrict = true\n[variables]\na = 1, 2, 300",
            "in 'gain(300)' at position 2: factor: it is too large",
        ),
        (
            "calls = gain(2), gain(1e-50)\n[experiment]\nprecision = float64, float32",
            "in 'gain(1e-50)': factor: this is 0 in float32",
        ),
    ],
)
def test_a_refusal_names_the_line_the_call_and_the_argument(trellis, text, message):
    refusal = trellis.refusal(HEAD + text)
    assert message in refusal
    assert f"refused.ini:{LINE + ('backslash' in message)}: " in refusal


def test_an_excluded_cell_may_hold_a_bad_call(trellis):
    text = "calls = block(${a})\n[variables]\na = 0, 1\n[experiment]\nexclude = a == 0"
    assert stored(trellis, text) == ["block(1)"]


def test_plugins_describes_layers_and_lists(trellis):
    assert "gain" in trellis("plugins", "layer").stdout
    described = trellis("plugins", "chain").stdout
    assert "calls of any layer or activation" in described
    assert "an argument of every call in `calls`" in described
