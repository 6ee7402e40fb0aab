"""The experiment file, through `trellis run` and the parameters that it stores."""

import itertools
import random
import resource
import subprocess

import numpy as np
import pytest

BASE = {
    "dataset": "type = xor",
    "model": "type = mlp",
    "optimizer": "type = sgd",
    "train": "epochs = 0",
}


def ini(**sections):
    """A tiny experiment. `optimizer__adam` is [optimizer.adam]; None drops a section."""
    return "".join(
        f"[{name.replace('__', '.')}]\n{body}\n"
        for name, body in (BASE | sections).items()
        if body is not None
    )


def cells(results, *keys):
    """Per run, the values of `keys`, with None where one does not apply."""
    columns = [results[f"parameters/{key}"].tolist() for key in keys]
    return [
        tuple(None if v != v or v == "" else v for v in row) for row in zip(*columns, strict=True)
    ]


def test_a_key_applies_to_the_choices_that_declare_it(trellis):
    text = ini(
        experiment="seeds = 1..64",
        model="type = mlp\nhidden = 4, 16, 8x8\nactivation = relu, sigmoid, tanh\n"
        "activation.beta = 0.65, 1",
        optimizer=None,
        optimizer__sgd="lr = logspace(1e-3, 1e-1, 5)\nmomentum = 0, 0.9",
        optimizer__adam="lr = 0.003, 0.01",
    )
    done = trellis("run", trellis.write("a.ini", text), "--dry-run")
    assert "180 cells x 64 seeds = 11520 runs" in done.stdout + done.stderr

    results = trellis.run(ini(optimizer="type = sgd, adam\nmomentum = 0, 0.9"))
    assert cells(results, "optimizer.type", "optimizer.momentum", "optimizer.beta1") == [
        ("sgd", 0, None),
        ("sgd", 0.9, None),
        ("adam", None, 0.9),
    ]


def test_variants_are_alternatives(trellis):
    results = trellis.run(
        ini(
            optimizer=None,
            optimizer__a="type = adam\nweight_decay = 0, 0.1",
            optimizer__b="type = adam\nbeta1 = 0.5\nweight_decay = 0, 0.1",
            optimizer__sgd="lr = 0.1, 0.2, 0.3",
            train="epochs = 0\nbatch = 1, 2",
        )
    )
    assert list(results["parameters/optimizer.label"]) == ["a"] * 4 + ["b"] * 4 + ["sgd"] * 6


def test_the_last_key_varies_fastest_and_seeds_faster_still(trellis):
    text = ini(experiment="seeds = 7, 3", optimizer="type = sgd\nmomentum = 0, 0.5\nlr = 2, 1")
    assert cells(trellis.run(text), "optimizer.momentum", "optimizer.lr", "seed") == list(
        itertools.product([0, 0.5], [2, 1], [7, 3])
    )


def test_precedence(trellis):
    text = ini(optimizer="lr = 1", optimizer__sgd="lr = 2\ntrain.epochs = 1", optimizer__adam="")
    keys = "optimizer.type", "optimizer.lr", "train.epochs"
    assert cells(trellis.run(text), *keys) == [("sgd", 2, 1), ("adam", 1, 0)]
    overrides = ["--set", "optimizer.adam.lr=4", "--set", "Optimizer.LR = 3"]
    assert cells(trellis.run(text, *overrides), *keys) == [("sgd", 3, 1), ("adam", 4, 0)]
    typed = trellis.run(ini(optimizer="type = adam", optimizer__sgd=""))
    assert cells(typed, "optimizer.type", "optimizer.label") == [("adam", "sgd")]


def test_variants_that_conflict(trellis):
    text = ini(model__a="train.epochs = 1", optimizer__b="train.epochs = 2")
    message = trellis.refusal(text)
    assert "refused.ini:12" in message and "refused.ini:10" in message and "conflicts" in message
    assert cells(trellis.run(text, "--set", "train.epochs=3"), "train.epochs") == [(3,)]


def test_computed_values(trellis):
    results = trellis.run(
        ini(
            variables="base = 0.3, 0.6\nwidth = ${model.hidden}",
            dataset="type = runge\npoints = ${model.hidden * 2.6}",
            model="type = mlp\nhidden = 3, 4\nactivation = tanh\n"
            "output_activation = ${model.activation}\noutput_activation.beta = ${base}",
            optimizer="type = sgd\nlr = ${base / width}",
        )
    )
    keys = "variables.base", "optimizer.lr", "dataset.points", "model.output_activation.beta"
    assert sorted(cells(results, *keys)) == [
        (0.3, 0.075, 10, 0.3),
        (0.3, 0.1, 8, 0.3),
        (0.6, 0.15, 10, 0.6),
        (0.6, 0.2, 8, 0.6),
    ]
    deep = trellis.run(ini(variables="w = 2, 4", model="type = mlp\nhidden = ${w}x${w / 2}"))
    assert cells(deep, "model.hidden") == [("2x1",), ("4x2",)]


def test_zip_moves_axes_together(trellis):
    results = trellis.run(
        ini(
            experiment="zip = optimizer.momentum train.epochs",
            optimizer="type = sgd, adam\nmomentum = 0, 0.5, 0.9",
            train="epochs = 1, 1, 2",
        )
    )
    pairs = cells(results, "optimizer.momentum", "train.epochs")
    assert pairs == [(0, 1), (0.5, 1), (0.9, 2), (None, 1), (None, 2)]


def test_the_grid_is_checked_after_exclude(trellis):
    text = ini(
        experiment="exclude = optimizer.momentum != 0 || optimizer.lr < 0",
        optimizer="type = sgd, adam\nlr = -1, 1\nmomentum = 0, 0.9",
    )
    assert cells(trellis.run(text), "optimizer.type", "optimizer.lr") == [("sgd", 1), ("adam", 1)]
    assert "lr = -1" in trellis.refusal(text, "--set", "experiment.exclude=optimizer.lr > 0")


def test_samples_are_shared_by_sampled_keys(trellis):
    text = ini(
        experiment="samples = 16",
        model="type = mlp\nhidden = 2, 3",
        optimizer="type = sgd\nlr = loguniform(1e-4, 1)\nmomentum = uniform(0, 0.8)",
    )
    points = np.array(cells(trellis.run(text), "optimizer.lr", "optimizer.momentum"))
    assert len(points) == 32
    squares = {(np.floor(np.log10(lr)), momentum // 0.2) for lr, momentum in points}
    assert squares == set(itertools.product(range(-4, 0), range(4)))


def test_rounding_repeats_no_cell(trellis):
    results = trellis.run(ini(model="type = mlp\nhidden = logspace(1, 4, 9)"))
    assert list(results["parameters/model.hidden"]) == ["1", "2", "3", "4"]


def test_the_data_gives_defaults_and_replicates(trellis):
    (trellis.folder / "my data").mkdir()
    rows = "".join(f"{row},{'ab'[row % 2]}\n" for row in range(30))
    trellis.write("my data/данные, 1.csv", "x,y\n" + rows)
    (trellis.folder / "sub").mkdir()
    table = 'type = csv\npath = "../my data/данные, 1.csv"\nfolds = 3'
    results = trellis.run(trellis.write("sub/a.ini", ini(dataset=table)))
    expected = [(fold, "cross_entropy") for fold in (1, 2, 3)]
    assert cells(results, "dataset.fold", "train.loss") == expected

    for path, env in [("my data", {}), ("~", {"HOME": str(trellis.folder / "my data")})]:
        options = ["--set", "dataset.fold=2", "--set", f'dataset.path="{path}/данные, 1.csv"']
        one = trellis.run(trellis.folder / "sub/a.ini", *options, env=env)
        assert list(one["id"]) == [results["id"][1]]


def test_a_number_has_one_id(trellis):
    spellings = "1e-5", "1e-05", "1.0E-5", "0.00001"
    ids = {trellis.run(ini(optimizer=f"type = sgd\nlr = {lr}"))["id"][0] for lr in spellings}
    assert len(ids) == 1


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_file_as_people_type_it(trellis, line_end):
    clean = ini(model="type = mlp\nbias = false\nhidden = 2x2", optimizer="type = sgd\nlr = 1, 0.5")
    typed = (
        '\ufeff# "why?\n[DataSet] ; the data\nType: XOR\n\n[ Model ]\n\ttype\t=\tMLP#net\n'
        "Bias = Off\nhidden = 2 X 2 ; it's deep\n[optimizer.SGD]\nLR:1.0,\u00a0.5;two\n"
        "[train]\nepochs=0"
    )
    path = trellis.folder / "typed.ini"
    path.write_bytes(typed.replace("\n", line_end).encode())
    assert list(trellis.run(path)["id"]) == list(trellis.run(clean)["id"])


def sgd(lines):
    return {"optimizer": "type = sgd\n" + lines}


def mlp(lines):
    return {"model": "type = mlp\n" + lines}


@pytest.mark.parametrize(
    ("sections", "expected"),
    [
        (sgd("lr = 0,5"), [":7: optimizer.lr = 0,5", "0.5", "`0, 5`"]),
        (sgd("lr = 0.1, fast"), [":7: optimizer.lr = fast", "a number"]),
        (sgd("lr = [0.1, 0.2]"), ["without brackets"]),
        (sgd("lr = 0.1;0.2"), [":7:", "commas"]),
        (sgd("lr = 0.1, 1e-1"), ["0.1 is repeated"]),
        (sgd("lr ="), [":7:", "missing"]),
        (sgd("lr 0.1"), [":7:", "key = value"]),
        (sgd('lr = "0.1'), [":7:", "quote"]),
        (sgd("lr = 1\nLR = 2"), [":8:", "line 7"]),
        (sgd("momentun = 0.9"), [":7: optimizer.momentun", "did you mean 'momentum'"]),
        (sgd("beta1 = 0.9"), ["belongs to", "adam"]),
        (sgd("lr = ${bse}") | {"variables": "base = 1"}, ["did you mean 'base'"]),
        (sgd("lr = ${optimizer.lr * 2}"), ["its own value"]),
        (sgd("lr = ${1 / model.hidden}") | mlp("hidden = 8x8"), ["model.hidden = 8x8"]),
        (sgd("lr = uniform(0, 1)"), ["samples"]),
        (sgd("epochs = 5") | {"train": None}, ["did you mean 'train.epochs'"]),
        (sgd("[Train]"), [":8:", "line 7"]),
        (mlp("hidden = 32, 32"), [":5:", "32x32"]),
        (mlp("activation = tahn"), [":5: model.activation = tahn", "did you mean 'tanh'"]),
        (mlp("activation = relu\nactivation.beta = 2"), [":6: model.activation.beta"]),
        (mlp("activation = ${a}") | {"variables": "a = ${b}\nb = ${a}"}, ["its own value"]),
        ({"train": None}, ["train.epochs", "needed"]),
        ({"model": None}, ["model.type", "needed"]),
        ({"train": "epochs = 1\nrecord_at = 1, 2"}, ["spaces"]),
        ({"dataset": "type = csv\npaht = a.csv"}, [":3:", "did you mean 'path'"]),
        ({"dataset": "type = csv\npath = absent.csv"}, [":3: dataset.path", "absent.csv"]),
        ({"optimiser": ""}, [":9:", "did you mean 'optimizer'"]),
        ({"optimizer": None, "optimizer__fast": ""}, [":7:", "no `type`"]),
        ({"optimizer": None, "optimizer__sgd": "", "optimizer__adam": "momentum = 0"}, [":10:"]),
        ({"experiment": "seed = 1"}, ["did you mean 'seeds'"]),
        ({"experiment": "seeds = 1..3, 2"}, ["seed 2 is repeated"]),
        ({"experiment": "seeds = -1"}, ["at least 0"]),
        ({"experiment": "samples = 4"}, ["uniform"]),
        ({"experiment": "exclude = 1 > 0"}, ["every cell"]),
        ({"experiment": "exclude = optimizer.lr = 1"}, [":10:", "=="]),
        ({"experiment": "exclude = lr > 1"}, ["did you mean 'optimizer.lr'"]),
        ({"experiment": 'exclude = model.activation == "rleu"'}, ["did you mean 'relu'"]),
        ({"experiment": "zip = optimizer.lr train.epochs"} | sgd("lr = 1, 2"), ["has 2", "has 1"]),
        ({"experiment": "zip = train.epochs train.bach"}, ["train.bach"]),
    ],
)
def test_a_refusal_names_its_cause(trellis, sections, expected):
    message = trellis.refusal(ini(**sections))
    assert all(part in message for part in ["refused.ini", *expected]), message


def test_each_value_that_a_plugin_checks_is_checked(trellis):
    least_squares = {
        "optimizer": "type = levenberg_marquardt",
        "model": "type = mlp\nhidden = 2, 3",
    }
    fits = "epochs = 0\nloss = sse\ntarget_loss = 0, 1\nloss.margin = 0"
    assert len(trellis.run(ini(train=fits, **least_squares))["id"]) == 4
    assert "sum of squares" in trellis.refusal(ini(train=fits + ", 0.1", **least_squares))
    shares = "type = xor\nvalidation = 0.25, 0.5\ntest = 0.25, 0.5"
    assert "none to train on" in trellis.refusal(ini(dataset=shares))


def test_a_cell_has_the_same_id_in_any_grid(trellis):
    def ids(types, rates, momenta):
        optimizer = f"type = {types}\nlr = {rates}\nmomentum = {momenta}"
        return list(trellis.run(ini(optimizer=optimizer))["id"])

    together = ids("sgd, adam", "0.1, 0.2", "0, 0.5")
    assert len(set(together)) == 6
    assert ids("sgd", 0.2, 0.5) == [together[3]]


def test_bad_overrides_and_files(trellis):
    assert "SECTION.KEY=VALUE" in trellis.refusal(ini(), "--set", "lr=1")
    assert "--set: optimizer.lr = x" in trellis.refusal(ini(), "--set", "optimizer.lr=x")
    (trellis.folder / "wide.ini").write_bytes(ini().encode("utf-16"))
    assert "UTF-8" in trellis("run", "wide.ini", status=2).stderr
    assert "absent.ini" in trellis("run", "absent.ini", status=2).stderr
    assert "directory" in trellis("run", trellis.folder, status=2).stderr


@pytest.mark.parametrize(
    "sections",
    [
        {"experiment": "seeds = 1..1e12"},
        sgd("lr = linspace(1, 2, 1e7)\nmomentum = linspace(0, 0.9, 1e7)"),
        {"dataset": "type = runge\npoints = 2..1e5\nseed = 1..1e5"},
        {"variables": "".join(f"v{index} = 1..1e15\n" for index in range(30))},
    ],
)
def test_a_huge_grid_is_refused_before_it_is_made(trellis, sections):
    done = subprocess.run(
        [trellis.program, "run", trellis.write("huge.ini", ini(**sections)), "--dry-run"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2 and "limit is 20000000" in done.stderr, done.stderr


@pytest.mark.parametrize("seed", range(10))
def test_random_grids_equal_their_enumeration(trellis, seed):
    draw = random.Random(seed)

    def some(*values):
        return draw.sample(values, draw.randint(1, len(values)))

    def listed(values):
        return ", ".join(map(str, values))

    types, rates, momenta = some("sgd", "adam"), some(0.1, 0.2, 0.4), some(0, 0.5, 0.9)
    activations, betas, scales = some("relu", "sigmoid") + ["tanh"], some(0.5, 2), some(1, 2, 4)
    lowest = min(rates) * min(scales)
    text = ini(
        experiment=f"exclude = model.activation.beta != 2 && optimizer.lr > {lowest}",
        variables=f"rate = {listed(rates)}\nscale = {listed(scales)}",
        model=f"type = mlp\nactivation.beta = {listed(betas)}\nactivation = {listed(activations)}",
        optimizer=f"lr = ${{rate * scale}}\nmomentum = {listed(momenta)}",
        optimizer__first=f"type = {listed(types)}",
        optimizer__sgd="",
    )
    expected = {
        (label, kind, momentum if kind == "sgd" else None, name, beta, rate * scale, scale)
        for label, kind in [("sgd", "sgd")] + [("first", kind) for kind in types]
        for momentum, name, rate, scale in itertools.product(momenta, activations, rates, scales)
        for beta in ([None] if name == "relu" else betas)
        if not (beta == 0.5 and rate * scale > lowest)
    }
    keys = [f"optimizer.{key}" for key in ("label", "type", "momentum")]
    keys += ["model.activation", "model.activation.beta", "optimizer.lr", "variables.scale"]
    found = cells(trellis.run(text), *keys)
    assert len(found) == len(expected) and set(found) == expected
