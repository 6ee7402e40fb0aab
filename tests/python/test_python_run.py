"""`trellis.run`: experiments as dicts, errors, progress and interruption."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tomllib
import trellis
from conftest import BUILD, ROOT

pd = pytest.importorskip("pandas")

RUNGE = {"dataset.runge": {}, "model.mlp": {}, "optimizer.adam": {}, "train.epochs": 2}
ENDLESS = RUNGE | {"train.epochs": 10**10}


def values(key, experiment, **options):
    return list(trellis.run(RUNGE | experiment, **options).runs[key].drop_duplicates())


def test_a_dict_is_the_same_grid_as_its_ini_file(command):
    results = trellis.run(
        {
            "experiment": {"seeds": range(1, 8, 2), "precision": "float32"},
            "variables": {"base": np.array([0.1, 1 / 3])},
            "dataset": {"type": "runge", "points": np.int64(11)},
            "model": {"type": "mlp", "hidden": [4, (3, 2)], "bias": [True, False], "start": None},
            "optimizer": {"sgd": {"lr": "${base / 8}"}, "adam": {"lr": "logspace(1e-3, 1e-2, 2)"}},
            "train": {"epochs": 9, "record_at": [0, "2..4", 9]},
        }
    )
    expected = command.run("""
        [experiment]
        seeds = 1, 3, 5, 7
        precision = float32
        [variables]
        base = 0.1, 0.3333333333333333
        [dataset]
        type = runge
        points = 11
        [model]
        type = mlp
        hidden = 4, 3x2
        bias = true, false
        [optimizer.sgd]
        lr = ${base / 8}
        [optimizer.adam]
        lr = 0.001, 0.01
        [train]
        epochs = 9
        """)
    assert results.digest == expected.attribute("digest") and len(results) == 96
    assert sorted(set(results.trajectories()["epoch"])) == [0, 2, 3, 4, 9]
    assert command.run(results.experiment).attribute("digest") == results.digest


def test_a_tuple_of_widths_is_one_network_and_zip_takes_keys():
    assert values("model.hidden", {"model.hidden": (3, 3)}) == ["3x3"]
    assert values("optimizer.lr", {"optimizer.lr": (0.1, 0.2)}) == [0.1, 0.2]
    paired = {"optimizer.lr": [0.1, 0.2], "model.hidden": [2, 3]}
    assert len(trellis.run(RUNGE | paired | {"experiment.zip": list(paired)})) == 2


@pytest.mark.filterwarnings("error::trellis.TrellisWarning")
def test_lists_of_calls_and_of_the_report():
    results = trellis.run(
        RUNGE
        | {"optimizer.transforms": ["none", "l1(0.5)"], "train.metrics": ["mae", "r2"]}
        | {"report.fit": {"metric": ["train_mae", "test_mae"]}}
    )
    assert len(results) == 2 and {"test_mae", "test_r2"} <= set(results.runs)
    results.report()


def test_an_ini_file_takes_overrides_and_gives_its_name(command):
    path = command.write("-my grid.ini", trellis.run(RUNGE).experiment)
    results = trellis.run(path.name, set={"optimizer.lr": [0.5, 0.25]})
    assert results.path == Path.cwd() / "results/-my grid.h5"
    assert list(results.runs["optimizer.lr"]) == [0.5, 0.25]


@pytest.mark.parametrize(
    "text", ["a, b", "a ; b", "a # b", "-x", "a\\", "list(a, b)", "a), (b", "x = 1", "[model]"]
)
def test_a_string_stays_one_value(text):
    assert values("variables.v", {"variables.v": text}) == [text]
    assert values("variables.v", {"variables.v": [text, "z"]}) == [text, "z"]
    assert values("variables.v", {}, set={"variables.v": text}) == [text]


def test_a_string_cannot_add_keys():
    text = "a\n[optimizer]\nlr = 5"
    runs = trellis.run(RUNGE | {"variables.v": text}).runs
    assert list(runs["variables.v"]) == ["a [optimizer] lr = 5"]
    assert list(runs["optimizer.lr"]) == [0.001]
    for bad in (
        {"variables.v": '"a", "b"'},
        {"model": {"hidden = 3\nbias": 1}},
        {"model.a]\n[b": {}},
    ):
        with pytest.raises(trellis.InputError):
            trellis.run(RUNGE | bad)


def test_a_path_is_taken_literally(grid, plants):
    plants.to_csv("-a, ${b} #1.csv", index=False)
    results = trellis.run(grid, data="-a, ${b} #1.csv", target="kind", out="-o, x.h5")
    assert results.runs["dataset.path"][0] == str(Path.cwd() / "-a, ${b} #1.csv")
    assert Path("-o, x.h5").exists()


def test_bad_input_raises_the_message_of_the_command_line(command):
    path = command.write("a.ini", trellis.run(RUNGE).experiment + "\n[optimizer]\nlrr = 1\n")
    with pytest.raises(ValueError) as from_file:
        trellis.run(path)
    assert f"trellis: {from_file.value}\n" == command("run", path, status=2).stderr
    with pytest.raises(trellis.InputError, match=r"^optimizer.lrr = 1: unknown key.*mean 'lr'"):
        trellis.run(RUNGE | {"optimizer.lrr": 1})
    with pytest.raises(trellis.InputError, match="model.hidden.*the list is empty"):
        trellis.run(RUNGE | {"model.hidden": []})
    with pytest.raises(trellis.InputError, match="is an experiment, not a Trellis results file"):
        trellis.load(path)
    with pytest.raises(trellis.InputError, match="cannot read .*absent.ini"):
        trellis.run("absent.ini")


@pytest.mark.parametrize("mood", ["segfault", "abort", "throw"])
def test_a_plugin_that_crashes_leaves_python_alive(mood, monkeypatch):
    experiment = RUNGE | {"model.init": ["xavier", "fickle"]}
    options = {"out": "a.h5", "plugin_path": BUILD / "test_plugins/first"}
    monkeypatch.setenv("FICKLE", mood)
    with pytest.raises(trellis.TrellisError, match="'fickle' crashed|out of sorts") as caught:
        trellis.run(experiment, **options)
    if mood == "throw":
        assert list(caught.value.results.runs["status"]) == ["finished", "failed"]
    monkeypatch.delenv("FICKLE")
    trellis.run(experiment, **options).verify()


def test_an_interruption_keeps_finished_runs_and_checkpoints():
    def press_ctrl_c(share):
        if share > 0 and len(trellis.load("a.h5")) == 1:
            os.kill(os.getpid(), signal.SIGINT)

    experiment = RUNGE | {"train.epochs": [1, 10**8], "model.hidden": [2, 3]}
    experiment["experiment.zip"] = ["train.epochs", "model.hidden"]
    with pytest.raises(KeyboardInterrupt):
        trellis.run(experiment, out="a.h5", threads=2, progress=press_ctrl_c)
    with pytest.warns(trellis.TrellisWarning, match="partial: 1 of the grid's 2 runs"):
        assert "1 of 2 runs" in repr(trellis.load("a.h5"))
        assert list(trellis.load("a.h5").runs["epochs"]) == [1]
    assert list(Path("a.h5.parts").glob("*checkpoint*"))


def test_a_terminal_gets_a_bar():
    ours, theirs = pty.openpty()
    code = f"import trellis; trellis.run({ENDLESS})"
    with subprocess.Popen([sys.executable, "-c", code], stderr=theirs) as python:
        os.close(theirs)
        seen = b""
        while b"0 of 1 run" not in seen:
            seen += os.read(ours, 4096)
        python.send_signal(signal.SIGINT)
    os.close(ours)
    assert b"runge: " in seen and b"\r\033[K[  " in seen


def test_a_notebook_gets_a_bar():
    manager = pytest.importorskip("jupyter_client.manager")
    pytest.importorskip("ipykernel")
    messages = []

    def interrupt_at_update(message):
        messages.append(message)
        if [each["msg_type"] for each in messages[-2:]] == ["display_data", "update_display_data"]:
            kernel.interrupt_kernel()

    kernel, client = manager.start_new_kernel()
    try:
        code = f"import trellis; trellis.run({ENDLESS})"
        reply = client.execute_interactive(code, output_hook=interrupt_at_update, timeout=120)
        assert reply["content"]["ename"] == "KeyboardInterrupt"
        assert client.execute_interactive("1", timeout=120)["content"]["status"] == "ok"
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    shown = [each["content"]["data"] for each in messages if each["msg_type"] == "display_data"]
    assert len(shown) == 1 and "<progress" in shown[0]["text/html"]


def test_silence_can_be_asked_for(capfd):
    trellis.run(RUNGE, progress=False)
    assert capfd.readouterr() == ("", "")
    trellis.run(RUNGE)
    assert "Trained 0 runs" in capfd.readouterr().err


def test_importing_and_running_load_no_large_library():
    code = f"import sys, trellis; trellis.run({RUNGE}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "matplotlib", "sklearn", "torch", "h5py"} & set(loaded)


def test_the_package_has_the_version_of_the_program():
    said = subprocess.check_output([sys.executable, "-m", "trellis", "--version"], text=True)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert said.split() == ["trellis", trellis.__version__] == [project["name"], project["version"]]
