"""`trellis check` passes every shipped plugin, and finds the faults planted in faulty/."""

import os
import struct
from concurrent.futures import ThreadPoolExecutor

import h5py
import pytest
from conftest import BUILD, ROOT, Trellis

FAULTY = ["--plugin-path", BUILD / "tests/faulty"]
KINDS = {"losses": "loss"}
SHIPPED = sorted(
    f"{KINDS.get(path.parent.name, path.parent.name[:-1])}/{path.stem}"
    for path in (ROOT / "plugins").glob("*/*.cpp")
)


# The keys that have no default.
NEEDS = {
    "activation/formula": ["model.activation.expression=x * tanh(softplus(x))"],
    "dataset/bitmaps": [f'dataset.images="{ROOT}/experiments/data/letters/*.bmp"'],
    "dataset/csv": ["dataset.path=table.csv"],
    "dataset/function": ["dataset.formula=sin(3 * x)"],
    "dataset/hdf5": ["dataset.path=arrays.h5"],
    "dataset/idx": ["dataset.images=images.idx", "dataset.labels=labels.idx"],
    "dataset/pairs": ["dataset.inputs=1 1 | -1 1", "dataset.targets=1 -1 | -1 1"],
    "dataset/patterns": ["dataset.patterns=1 -1 1 1 | -1 1 1 -1"],
    "dataset/text": ["dataset.path=table.csv", "dataset.context=1"],
    "initialiser/given": ["model.init.values=linspace(-1, 1, 49)"],
    "model/network": ["model.layers=dense(8) batch_norm snake(learn=a) dropout(0.1) dense"],
    "schedule/exponential": ["optimizer.schedule.gamma=0.99"],
    "schedule/formula": ["optimizer.schedule.expression=lr / sqrt(1 + a * epoch)"],
    "schedule/step": ["optimizer.schedule.step_size=20"],
    "schedule/warm_restarts": ["optimizer.schedule.t_0=20"],
}


@pytest.fixture(scope="module")
def shipped_checks(tmp_path_factory):
    """Per plugin, its check as it will end; they run side by side."""
    user = Trellis(tmp_path_factory.mktemp("shipped"))
    user.write("table.csv", "x,y\n" + "".join(f"{x},{x * x / 7}\n" for x in range(40)))
    (user.folder / "images.idx").write_bytes(
        struct.pack(">4I", 0x803, 40, 2, 2) + bytes(range(160))
    )
    (user.folder / "labels.idx").write_bytes(struct.pack(">2I", 0x801, 40) + bytes([0, 1] * 20))
    with h5py.File(user.folder / "arrays.h5", "w") as file:
        file.update(x=range(40), y=[x * x / 7 for x in range(40)])
    pool = ThreadPoolExecutor(os.cpu_count())
    yield {
        plugin: pool.submit(user, "check", plugin, *(f"--set={n}" for n in NEEDS.get(plugin, [])))
        for plugin in SHIPPED
    }
    pool.shutdown(cancel_futures=True)


def failed_checks(output):
    return {line.split("FAILED")[0].strip() for line in output.splitlines() if "FAILED" in line}


@pytest.mark.parametrize("plugin", SHIPPED)
def test_a_shipped_plugin_keeps_the_contract(shipped_checks, plugin):
    assert "reset" in shipped_checks[plugin].result().stdout


def test_a_wrong_derivative_is_found(trellis):
    output = trellis("check", "wrong_slope", *FAULTY, status=1).stdout
    assert failed_checks(output) == {"slopes", "gradient", "learned"}


def test_an_overflow_is_found(trellis):
    output = trellis("check", "overflowing", *FAULTY, status=1).stdout
    assert failed_checks(output) == {"extreme inputs"}


@pytest.mark.parametrize(
    ("slip", "failed"),
    [
        ("none", set()),
        ("leak", {"lanes"}),
        ("static", {"reset", "lanes", "checkpoints"}),
        ("member", {"checkpoints"}),
        ("normalise", {"extreme weights"}),
        ("precision", {"float32"}),
        ("throw", {"training", "extreme weights"}),
    ],
)
def test_a_slip_in_an_optimizer_is_found(trellis, slip, failed):
    options = ["faulty_rule", *FAULTY, "--set", f"optimizer.slip={slip}"]
    assert failed_checks(trellis("check", *options, status=int(bool(failed))).stdout) == failed


def test_refusals(trellis):
    assert "did you mean 'adam'" in trellis("check", "adma", status=2).stderr
    assert "dataset.path" in trellis("check", "csv", status=2).stderr
    assert "did you mean 'relu'" in trellis("check", "tanh", "--against", "rleu", status=2).stderr
