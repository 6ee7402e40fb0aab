"""From the same weights, every layer trains as its twin in PyTorch does."""

import h5py
import numpy as np
import pytest
from networks.stacks import BATCH, EACH_LAYER, OUTPUTS, experiment, random_stack, write_data

torch = pytest.importorskip("torch")
torch.set_num_threads(1)
from networks.twins import Twin  # noqa: E402

IN_ORDER = ("--set", "train.shuffle=false")


def twin_of(results, layers, inputs):
    """With the weights of the first run, which trained for no epochs."""
    twin = Twin(layers, inputs, OUTPUTS)
    assert sum(tensor.numel() for tensor in twin.parameters()) == len(results.weights())
    torch.nn.utils.vector_to_parameters(torch.tensor(results.weights()), twin.parameters())
    with h5py.File(results.path) as file:
        names = [name for name in file.get("outputs", []) if name.endswith("frequencies")]
    for fixed, name in zip(twin.fixed, names, strict=True):
        fixed.copy_(torch.tensor(results.ragged(f"outputs/{name}")).view_as(fixed))
    return twin


def assert_trains_alike(trellis, layers, rule=None, make_rule=None):
    inputs, targets = map(torch.tensor, write_data(trellis.folder, layers))
    options = {"optimizer": rule} if rule else {}
    results = trellis.run(experiment(layers, epochs="0, 3", **options), *IN_ORDER)
    twin = twin_of(results, layers, inputs).train()
    rule = make_rule(twin) if make_rule else torch.optim.SGD(twin.parameters(), 0.02, 0.9)
    for _ in range(3):
        for x, y in zip(inputs.split(BATCH), targets.split(BATCH), strict=True):
            rule.zero_grad()
            torch.nn.functional.mse_loss(twin(x), y).backward()
            rule.step()
    expected = torch.nn.utils.parameters_to_vector(twin.parameters()).detach().numpy()
    assert np.abs(expected - results.weights(0)).max() > 1e-4
    np.testing.assert_allclose(results.weights(1), expected, rtol=1e-9, atol=1e-9)
    loss = torch.nn.functional.mse_loss(twin.eval()(inputs), targets).item()
    assert results["metrics/train_loss"][1] == pytest.approx(loss, rel=1e-9)


@pytest.mark.parametrize("layers", EACH_LAYER)
def test_each_layer(trellis, layers):
    assert_trains_alike(trellis, layers)


@pytest.mark.parametrize("seed", range(60))
def test_random_stacks(trellis, seed):
    assert_trains_alike(trellis, random_stack(seed))
