"""`trellis.race`, and the figure of its profile."""

from pathlib import Path

import numpy as np
import pytest
import trellis

pytest.importorskip("pandas")

TASK = """
[dataset]
type = runge
points = {points}
validation = 0.3
[model.mlp]
[optimizer.adam]
[train]
steps = {steps}
"""


@pytest.fixture
def race():
    Path("suite").mkdir()
    for name, points, steps in ("a", 20, 10), ("b", 30, 100), ("c", 40, 400):
        Path(f"suite/{name}.ini").write_text(TASK.format(points=points, steps=steps))
    return trellis.race("sgd(momentum=0.9)", ["adam", "sgd"], suite="suite")


def test_it_is_the_race_of_the_command_line(capfd, race, command):
    shown = capfd.readouterr().err
    words = ["sgd(momentum=0.9)", "--against", "adam sgd", "--suite", "suite", "-o", "same.h5"]
    assert command("race", *words).stdout.splitlines()[-1] in shown
    assert race.path.parent == Path.cwd() / "results"
    assert race.digest == trellis.load("same.h5").digest
    with pytest.raises(trellis.InputError, match="--help"):
        trellis.race("--help")


def test_the_profile_counts_the_tasks_within_each_factor_of_the_best(race):
    pytest.importorskip("matplotlib")
    from matplotlib.figure import Figure

    ax = race.plot_profile(ax=Figure().subplots())
    medians = race.compare(table="tasks").set_index("method")[["a", "b", "c"]]
    factors = medians / medians.min()
    assert [line.get_label() for line in ax.lines] == list(factors.index)
    for line, own in zip(ax.lines, factors.to_numpy(), strict=True):
        x, shares = line.get_data()
        for factor in factors.to_numpy().ravel() * (1 + 1e-9):
            assert shares[np.searchsorted(x, factor, "right") - 1] == np.mean(own <= factor)
