"""Each monitor against PyTorch or NumPy."""

import numpy as np
import pytest
from networks.stacks import BATCH, OUTPUTS, experiment, write_data

torch = pytest.importorskip("torch")
torch.set_num_threads(1)
from networks.twins import Twin  # noqa: E402
from torch.nn.attention import SDPBackend, sdpa_kernel  # noqa: E402
from torch.nn.functional import mse_loss  # noqa: E402
from torch.nn.utils import parameters_to_vector, vector_to_parameters  # noqa: E402


class Recorded:
    """One run that records every epoch, and its twin in PyTorch."""

    def __init__(self, trellis, layers, record, *settings, epochs=3, rows=None):
        data = write_data(trellis.folder, layers, **({"rows": rows} if rows else {}))
        self.inputs, self.targets = map(torch.tensor, data)
        keys = [f"train.record=weights {record}", "train.shuffle=false", *settings]
        self.results = trellis.run(
            experiment(layers, epochs=epochs), *(f"--set={key}" for key in keys)
        )
        self.history = self.results.ragged("outputs/weight_history").reshape(epochs + 1, -1)
        self.twin = Twin(layers, self.inputs, OUTPUTS).eval()

    def __getitem__(self, name):
        return self.results[f"trajectories/{name}"][0]

    def at(self, epoch):
        vector_to_parameters(torch.tensor(self.history[epoch]).double(), self.twin.parameters())
        return self.twin

    def each_epoch(self, measure):
        return [measure(self.at(epoch)) for epoch in range(len(self.history))]

    def sharpness(self, twin):
        names, tensors = zip(*twin.named_parameters(), strict=True)

        def loss(flat):
            parts = flat.split([tensor.numel() for tensor in tensors])
            given = {n: p.view_as(t) for n, p, t in zip(names, parts, tensors, strict=True)}
            return mse_loss(torch.func.functional_call(twin, given, self.inputs), self.targets)

        with sdpa_kernel(SDPBackend.MATH):
            hessian = torch.autograd.functional.hessian(loss, parameters_to_vector(tensors))
        return torch.linalg.eigvalsh(hessian)[-1].item()

    def outputs(self, twin, layer):
        """As [row and position, channel]."""
        with torch.no_grad():
            return twin.layers[: layer + 1](self.inputs).flatten(0, -2).numpy()


def test_norms_and_values(trellis):
    run = Recorded(
        trellis, "dense(5) tanh dense", "weight_norm gradient_norm layer_norms values(2.*)"
    )

    def gradient_norm(twin):
        loss = mse_loss(twin(run.inputs), run.targets)
        return parameters_to_vector(torch.autograd.grad(loss, twin.parameters())).norm().item()

    close = {"rtol": 1e-9}
    np.testing.assert_allclose(run["gradient_norm"], run.each_epoch(gradient_norm), **close)
    np.testing.assert_allclose(run["weight_norm"], np.linalg.norm(run.history, axis=1), **close)
    for name in ("0.dense.weight", "0.dense.bias", "2.dense.weight", "2.dense.bias"):
        key = "layers." + name.replace(".dense", "")
        tensors = np.array(run.each_epoch(lambda twin, key=key: twin.state_dict()[key].numpy()))
        norms = np.linalg.norm(tensors.reshape(len(tensors), -1), axis=1)
        np.testing.assert_allclose(run[f"layer_norms.{name}"], norms, **close)
        for index in np.ndindex(tensors.shape[1:]) if name[0] == "2" else []:
            series = f"values.{name}" + "".join(f"[{at}]" for at in index)
            assert list(run[series]) == list(tensors[(slice(None), *index)])
            assert run.results[f"metrics/{series}"][0] == tensors[-1][index]
    table = trellis("export", run.results.path, "--table=trajectories").stdout
    assert "values.2.dense.weight[1][3]" in table and "values.0" not in table


@pytest.mark.parametrize("window", [1, 2, 5, 100])
def test_batch_loss_and_update_norm(trellis, window):
    run = Recorded(trellis, "dense(5) batch_norm tanh dense", f"batch_loss({window}) update_norm")
    twin = run.at(0).train()
    rule = torch.optim.SGD(twin.parameters(), 0.02, 0.9)
    losses, means, updates = [], [np.nan], [np.nan]
    for _ in range(3):
        for x, y in zip(run.inputs.split(BATCH), run.targets.split(BATCH), strict=True):
            before = parameters_to_vector(twin.parameters())
            rule.zero_grad()
            loss = mse_loss(twin(x), y)
            loss.backward()
            rule.step()
            losses.append(loss.item())
        means.append(np.mean(losses[-window:]))
        updates.append((parameters_to_vector(twin.parameters()) - before).norm().item())
    np.testing.assert_allclose(run["batch_loss"], means, rtol=1e-9)
    np.testing.assert_allclose(run["update_norm"], updates, rtol=1e-9)


@pytest.mark.parametrize("optimizer", ["sgd", "bold_driver"])
def test_a_full_batch_has_the_loss_from_before_its_step(trellis, optimizer):
    results = trellis.run(
        f"[dataset.runge]\n[model.mlp]\n[optimizer.{optimizer}]\n"
        "[train]\nepochs = 9\nrecord = batch_loss(1)"
    )
    losses = results["trajectories/train_loss"][0]
    assert list(results["trajectories/batch_loss"][0, 1:]) == list(losses[:-1])


def test_the_update_of_a_solver_is_that_of_its_epoch(trellis):
    results = trellis.run(
        "[dataset.runge]\n[model.mlp]\n[optimizer.lbfgs]\n"
        "[train]\nepochs = 9\nrecord = update_norm weights"
    )
    steps = np.diff(results.ragged("outputs/weight_history").reshape(10, -1), axis=0)
    expected = np.linalg.norm(steps, axis=1)
    np.testing.assert_allclose(results["trajectories/update_norm"][0, 1:], expected, rtol=1e-9)


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize(
    "layers",
    [
        "dense",
        "dense(6) tanh dense(4) gelu dense",
        "dense(8) relu dropout(0.3) dense",
        "reshape(21, 2) conv1d(3, 3) relu max_pool(2) flatten dense",
        "reshape(6, 7) gru(3) layer_norm last dense",
    ],
)
def test_sharpness_is_the_hessians_largest_eigenvalue(trellis, layers, precision):
    run = Recorded(trellis, layers, "sharpness", f"experiment.precision={precision}", epochs=1)
    np.testing.assert_allclose(run["sharpness"], run.each_epoch(run.sharpness), rtol=1e-4)


def test_sharpness_uses_the_running_statistics(trellis):
    run = Recorded(trellis, "dense(4) batch_norm tanh dense", "sharpness")
    twin = run.at(3)
    for name, statistic in twin.named_buffers():
        if "running" in name:
            stored = run.results.ragged("outputs/1.batch_norm." + name.rpartition(".")[2])
            statistic.copy_(torch.tensor(stored))
    assert run["sharpness"][-1] == pytest.approx(run.sharpness(twin), rel=1e-4)


def test_sharpness_is_the_largest_eigenvalue_and_not_the_largest_in_size(trellis):
    # (sin(w) + 2)² has the second derivative -6 at w = π / 2, and the other weight has no effect.
    grid = """
    [dataset.pairs]
    inputs = 1 0
    targets = -2
    [model.mlp]
    hidden = none
    bias = false
    output_activation = sin
    init = given
    init.values = 1.5707963267948966 1
    [optimizer.sgd]
    [train]
    epochs = 0
    record = sharpness
    """
    assert trellis.run(grid)["metrics/sharpness"][0] == pytest.approx(0, abs=1e-5)


def test_sharpness_is_not_thrown_by_a_kink(trellis):
    """With zero biases, the row x = 0 lies exactly on every unit's kink."""
    grid = """
    [experiment]
    seeds = 1..8
    [dataset.pairs]
    inputs = -1 | -0.5 | 0 | 0.5 | 1
    targets = 1 | 2 | 3 | 2 | 1
    [model.mlp]
    activation = relu
    init = he
    [optimizer.sgd]
    [train]
    epochs = 0
    record = sharpness
    """
    results = trellis.run(grid)
    for run, found in enumerate(results["metrics/sharpness"]):
        first, biases, second, _ = np.split(results.weights(run), [16, 32, 48])
        assert not biases.any()
        # No side of the kinks has a Hessian above this: twice the squared Jacobian and the errors.
        errors = 3 + np.abs(first * second).sum()
        assert 2 <= found < 2 * (first @ first + 2 * second @ second + 1 + 2 * errors)


@pytest.mark.parametrize(
    ("layers", "activations"),
    [
        ("dense(40) relu dense(30) relu dense tanh", [1, 3]),
        ("reshape(6, 7) conv1d(9, 6) relu conv1d(20, 1) relu flatten dense", [2, 4]),
    ],
)
def test_dead_units(trellis, layers, activations):
    run = Recorded(trellis, layers, "dead_units", rows=6)

    def share(twin, layers, threshold=0):
        sizes = [np.abs(run.outputs(twin, layer)).max(axis=0) for layer in layers]
        return np.mean(np.concatenate(sizes) <= threshold)

    assert list(run["dead_units"]) == run.each_epoch(lambda twin: share(twin, activations))
    assert 0 < run["dead_units"][0] < 1
    run = Recorded(trellis, layers, f"dead_units({activations[0]}, threshold=0.6)", rows=6)
    assert list(run["dead_units"]) == run.each_epoch(lambda t: share(t, activations[:1], 0.6))


@pytest.mark.parametrize(
    ("layers", "call", "layer", "rows"),
    [
        ("dense(37) relu dense", "effective_rank", 1, 300),
        ("dense(40) tanh dense", "effective_rank", 1, 7),
        ("dense(3) dense(20) dense", "effective_rank", 1, 50),
        ("dense(1) dense", "effective_rank", 0, 9),
        ("dense(5) residual(dense(9) tanh dense(5)) dense", "effective_rank", 1, 50),
        ("reshape(6, 7) conv1d(5, 2) relu flatten dense", "effective_rank(1)", 1, 50),
        ("reshape(6, 7) lstm(5, bidirectional=true) last dense", "effective_rank(1)", 1, 50),
        ("reshape(6, 7) gru(5) last dense", "effective_rank", 2, 50),
        ("reshape(6, 7) gru(5) last dense", "effective_rank(0)", 0, 50),
    ],
)
def test_effective_rank(trellis, layers, call, layer, rows):
    run = Recorded(trellis, layers, call, epochs=1, rows=rows)

    def rank(twin):
        values = np.linalg.svd(run.outputs(twin, layer), compute_uv=False)
        shares = values[values > 0] / values.sum()
        return np.exp(-shares @ np.log(shares))

    np.testing.assert_allclose(run["effective_rank"], run.each_epoch(rank), rtol=1e-9)
