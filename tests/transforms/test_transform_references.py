"""From the same weights, each transform and `decay = matrices` end where PyTorch does."""

import numpy as np
import pytest
from networks.stacks import BATCH, ROWS, SEQUENCE, experiment, write_data
from networks.test_against_pytorch import IN_ORDER, torch, twin_of
from networks.test_groups import GROUPED, groups_of
from scipy import stats
from transforms import in_torch
from transforms.in_torch import L1, Cautious, Ema, Grokfast, Lookahead, Sam

LAYERS = f"{SEQUENCE} conv1d(4, 3) tanh batch_norm flatten dense(5) prelu dense"
EPOCHS = 7
STEPS = EPOCHS * -(-ROWS // BATCH)
ADAM = "type = adam\nlr = 0.01\n"


def adam(twin):
    return torch.optim.Adam(twin.parameters(), 0.01)


def assert_ends_alike(trellis, keys, make_rule, methods, layers=LAYERS, **options):
    inputs, targets = map(torch.tensor, write_data(trellis.folder, layers))
    results = trellis.run(experiment(layers, epochs=f"0, {EPOCHS}", optimizer=keys), *IN_ORDER)
    twin = twin_of(results, layers, inputs).train()
    batches = EPOCHS * list(zip(inputs.split(BATCH), targets.split(BATCH), strict=True))
    in_torch.train(twin, make_rule(twin), methods, batches, **options)
    expected = torch.nn.utils.parameters_to_vector(twin.parameters()).detach().numpy()
    assert np.abs(expected - results.weights(0)).max() > 1e-3
    np.testing.assert_allclose(results.weights(1), expected, rtol=0, atol=1e-9)
    # In evaluation mode, so that the running statistics count too.
    loss = torch.nn.functional.mse_loss(twin.eval()(inputs), targets).item()
    assert results["metrics/train_loss"][1] == pytest.approx(loss, rel=1e-9)
    return results


@pytest.mark.parametrize(
    ("calls", "methods"),
    [
        ("cautious", [Cautious()]),
        ("lookahead", [Lookahead()]),
        ("lookahead(3, 0.8)", [Lookahead(3, 0.8)]),
        ("ema", [Ema()]),
        ("ema(0.7)", [Ema(0.7)]),
        ("sam", [Sam()]),
        ("sam(0.3)", [Sam(0.3)]),
        ("grokfast", [Grokfast()]),
        ("grokfast(0.6, lamb=5)", [Grokfast(0.6, 5)]),
        ("l1", [L1()]),
        ("l1(0.02)", [L1(0.02)]),
        ("ema(0.7) lookahead(2)", [Ema(0.7), Lookahead(2)]),
        ("grokfast l1(0.02)", [Grokfast(), L1(0.02)]),
        ("l1(0.02) grokfast", [L1(0.02), Grokfast()]),
        ("lookahead(2) lookahead(6)", [Lookahead(2), Lookahead(6)]),
    ],
)
def test_around_adam(trellis, calls, methods):
    assert_ends_alike(trellis, f"{ADAM}transforms = {calls}", adam, methods)


def test_the_stages_keep_their_order_however_the_calls_are_written(trellis):
    results = assert_ends_alike(
        trellis,
        "type = sgd\nlr = 0.5\nmomentum = 0.9\nclip_norm = 0.05\n"
        "transforms = lookahead(3) cautious ema(0.8) sam grokfast l1(0.01)",
        lambda twin: torch.optim.SGD(twin.parameters(), 0.5, 0.9),
        [Sam(), Grokfast(), L1(0.01), Cautious(), Lookahead(3), Ema(0.8)],
        clip_norm=0.05,
    )
    assert list(results["metrics/evaluations"]) == [0, 2 * EPOCHS]


def test_cautious_leaves_decoupled_decay_unmasked_in_every_group(trellis):
    assert_ends_alike(
        trellis,
        "type = adamw\nlr = 0.01\nweight_decay = 0.5\ntransforms = cautious",
        lambda twin: in_torch.CautiousAdamW(groups_of(twin, 0.01, 0.5), 0.01, 0.5),
        [],
        GROUPED,
    )


def test_a_frozen_layer_is_as_one_that_needs_no_gradient(trellis):
    def rule(twin):
        twin.layers[2].requires_grad_(False)
        return adam(twin)

    assert_ends_alike(
        trellis,
        f"{ADAM}transforms = sam(0.3) l1(0.02) cautious lookahead(2) ema(0.7)",
        rule,
        [Sam(0.3), L1(0.02), Cautious(), Lookahead(2), Ema(0.7)],
        "dense(5) tanh dense(4, lr_scale=0) tanh dense",
    )


def weight_history(trellis, keys, seeds="1"):
    """[run][step][weight], from step 0."""
    write_data(trellis.folder, LAYERS)
    text = experiment(LAYERS, seeds, STEPS, keys).replace("epochs =", "steps =")
    results = trellis.run(text + "record = weights\nrecord_every = 1")
    runs = range(len(results["run"]))
    history = [results.ragged("outputs/weight_history", run) for run in runs]
    return np.reshape(history, (len(runs), STEPS + 1, -1))


def gradient_draws(trellis, seeds="1"):
    """The gradient is lost beside so much noise."""
    keys = "type = sgd\nlr = 1e-30\ntransforms = gradient_noise(1e30)"
    return -np.diff(weight_history(trellis, keys, seeds), axis=1)


def weight_draws(trellis, seeds="1", others=""):
    keys = f"type = sgd\ntransforms = {others} shrink_perturb(0, 1)"
    return weight_history(trellis, keys, seeds)[:, 1:]


def test_the_noise_is_normal_and_new_for_each_transform_seed_step_and_weight(trellis):
    for_gradient, for_weights = gradient_draws(trellis, "1..2"), weight_draws(trellis, "1..2")
    series = [*for_gradient, *for_weights]
    series += [np.roll(series[0], 1, axis) for axis in (0, 1)]
    flat = np.reshape(series, (len(series), -1))
    assert min(stats.kstest(each, "norm").pvalue for each in flat) > 1e-3
    assert np.abs(np.corrcoef(flat) - np.eye(len(flat))).max() < 4 / flat.shape[1] ** 0.5
    assert (weight_draws(trellis, "1..2", others="gradient_noise l1") == for_weights).all()


def test_gradient_noise(trellis):
    method = in_torch.GradientNoise(0.2, gradient_draws(trellis)[0])
    assert_ends_alike(trellis, f"{ADAM}transforms = gradient_noise(0.2)", adam, [method])


@pytest.mark.parametrize("every", [1, 4])
def test_shrink_perturb(trellis, every):
    method = in_torch.ShrinkPerturb(0.95, 0.02, weight_draws(trellis)[0], every)
    keys = f"{ADAM}transforms = shrink_perturb(0.95, 0.02, {every})"
    assert_ends_alike(trellis, keys, adam, [method])


@pytest.mark.parametrize("layers", [LAYERS, GROUPED, f"{SEQUENCE} positions gru(3) last dense"])
@pytest.mark.parametrize("name", ["SGD", "Adam", "AdamW"])
def test_only_matrices_decay(trellis, name, layers):
    def rule(twin):
        groups = [
            group | {"params": [tensor], "weight_decay": group["weight_decay"] * (tensor.ndim > 1)}
            for group in groups_of(twin, 0.01, 0.3)
            for tensor in group["params"]
        ]
        return getattr(torch.optim, name)(groups)

    keys = f"type = {name.lower()}\nlr = 0.01\nweight_decay = 0.3\ndecay = matrices"
    assert_ends_alike(trellis, keys, rule, [], layers)
