"""Solvers work on every network that has one fixed loss and no parameter groups."""

import numpy as np
import pytest
from networks.stacks import PICTURE, SEQUENCE, experiment, write_data
from networks.test_against_pytorch import torch, twin_of

NETWORKS = [
    f"{PICTURE} conv2d(3, 3, stride=2) tanh avg_pool(2) layer_norm flatten dense",
    f"{SEQUENCE} gru(4) residual(attention(2, causal=true)) last dense",
    "dense(3) fourier(2, sigma=0.2) dense(5) snake(learn=a) dense(tie=2) tanh dense",
]


def solved(trellis, layers, solver, epochs=1):
    inputs, targets = map(torch.tensor, write_data(trellis.folder, layers))
    grid = experiment(layers, epochs=f"0, {epochs}", optimizer=f"type = {solver}", train="\n")
    results = trellis.run(grid)
    return results, twin_of(results, layers, inputs), inputs, targets


@pytest.mark.parametrize("layers", NETWORKS)
def test_levenberg_marquardt_steps_by_pytorchs_jacobian(trellis, layers):
    results, twin, inputs, targets = solved(trellis, layers, "levenberg_marquardt\nmu = 50")
    errors = (twin(inputs) - targets).flatten()
    rows = (
        torch.autograd.grad(each, list(twin.parameters()), retain_graph=True) for each in errors
    )
    jacobian = torch.stack([torch.cat([part.flatten() for part in row]) for row in rows]).numpy()
    damped = jacobian.T @ jacobian + 50 * np.eye(jacobian.shape[1])
    step = np.linalg.solve(damped, jacobian.T @ errors.detach().numpy())
    np.testing.assert_allclose(results.weights(0) - results.weights(1), step, atol=1e-9)


@pytest.mark.parametrize("layers", NETWORKS)
def test_lbfgs_lowers_the_twins_loss(trellis, layers):
    results, twin, inputs, targets = solved(trellis, layers, "lbfgs", epochs=100)
    torch.nn.utils.vector_to_parameters(torch.tensor(results.weights(1)), twin.parameters())
    first, last = results["metrics/train_loss"]
    assert last == pytest.approx(torch.nn.functional.mse_loss(twin(inputs), targets).item())
    assert last < first / 2


@pytest.mark.parametrize("layers", NETWORKS)
def test_least_squares_fits_the_last_layer(trellis, layers):
    results, twin, inputs, targets = solved(trellis, layers, "least_squares")
    features = twin.layers[:-1](inputs).detach().numpy()
    design = np.column_stack([features, np.ones(len(features))])
    best = np.linalg.lstsq(design, targets.numpy(), rcond=None)[0]
    expected = np.concatenate([results.weights(0)[: -best.size], best[:-1].T.ravel(), best[-1]])
    np.testing.assert_allclose(results.weights(1), expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("solver", ["lbfgs", "levenberg_marquardt", "least_squares"])
@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        ("dropout(0.1)", "dropout or batch statistics"),
        ("residual(batch_norm)", "dropout or batch statistics"),
        ("dense(4, lr_scale=0)", "`lr_scale` or `decay_scale`"),
        ("dense(4, decay_scale=2)", "`lr_scale` or `decay_scale`"),
    ],
)
def test_what_a_solver_refuses(trellis, solver, layer, cause):
    write_data(trellis.folder, "")
    grid = experiment(f"dense(4) {layer} dense", optimizer=f"type = {solver}", train="\n")
    assert cause in trellis.refusal(grid)
