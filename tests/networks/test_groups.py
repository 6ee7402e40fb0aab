"""`lr_scale` and `decay_scale` make a layer a parameter group, as PyTorch has them."""

import numpy as np
import pytest
from author import build_plugins
from networks.stacks import BATCH, PICTURE, SEQUENCE, experiment, write_data
from networks.test_against_pytorch import IN_ORDER, torch, twin_of

GROUPED = (
    "dense(5, lr_scale=0.25) tanh dense(7) layer_norm(decay_scale=0) "
    "snake(learn=a, lr_scale=3, decay_scale=2) dense(3) prelu dense(lr_scale=0.5, decay_scale=4)"
)
# Of the three layers of `around(...)`.
FIRST, MIDDLE, LAST = slice(0, 215), slice(215, 233), slice(233, 245)
OWN_RULE = """
#include <trellis/rule.hpp>

// It has no `lr`: each tensor takes a step of the length 0.01, or else all weights one of noise.
struct Own {
  static inline const std::tuple parameters{trellis::Flag{"noise", false, "Ignore the gradient"}};
  static constexpr std::size_t weight_state = 1;

  void operator()(auto& step, bool is_noise) const {
    if (is_noise) {
      step.draw_normal(0);
      step.update([](auto& w, auto, auto drawn) { w += drawn; });
      return;
    }
    for (const auto& tensor : step.tensors) {
      const trellis::WeightRange range{tensor.offset, tensor.size};
      const auto norm = sqrt(step.sum(range, [](auto, auto g) { return g * g; }));
      step.update(range, [=](auto& w, auto g) { w -= 0.01 * g / norm; });
    }
  }
};
TRELLIS_RULE(Own, "own")
"""


def around(arguments):
    return f"dense(5) tanh dense(3, {arguments}) tanh dense"


def groups_of(twin, lr, decay):
    return [
        {"params": tensors, "lr": lr * by["lr_scale"], "weight_decay": decay * by["decay_scale"]}
        for tensors, by in twin.groups
        if tensors
    ]


def assert_steps_alike(trellis, layers, rule, make_rules, clip_norm=None, make_schedule=None):
    inputs, targets = map(torch.tensor, write_data(trellis.folder, layers))
    results = trellis.run(experiment(layers, epochs="0, 3", optimizer=rule), *IN_ORDER)
    twin = twin_of(results, layers, inputs).train()
    rules = make_rules(twin)
    schedules = [make_schedule(each) for each in rules if make_schedule]
    for _ in range(3):
        for x, y in zip(inputs.split(BATCH), targets.split(BATCH), strict=True):
            twin.zero_grad()
            torch.nn.functional.mse_loss(twin(x), y).backward()
            if clip_norm:
                assert torch.nn.utils.clip_grad_norm_(twin.parameters(), clip_norm) > clip_norm
            for each in rules:
                each.step()
        for schedule in schedules:
            schedule.step()
    expected = torch.nn.utils.parameters_to_vector(twin.parameters()).detach().numpy()
    assert np.abs(expected - results.weights(0)).max() > 1e-4
    np.testing.assert_allclose(results.weights(1), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", ["SGD", "Adam", "AdamW", "NAdam", "RMSprop", "Rprop"])
def test_rules_follow_pytorchs_groups(trellis, name):
    decay = 0 if name == "Rprop" else 0.1
    torch.set_default_dtype(torch.float64)  # NAdam keeps its product of momenta in this type
    try:
        assert_steps_alike(
            trellis,
            GROUPED,
            f"type = {name.lower()}\nlr = 0.01\nweight_decay = {decay}",
            lambda twin: [getattr(torch.optim, name)(groups_of(twin, 0.01, decay))],
        )
    finally:
        torch.set_default_dtype(torch.float32)


def test_clipping_is_global_and_each_group_has_its_schedule(trellis):
    assert_steps_alike(
        trellis,
        GROUPED,
        "type = sgd\nlr = 0.5\nmomentum = 0.9\nweight_decay = 0.01\nclip_norm = 0.05\n"
        "schedule = cosine\nschedule.eta_min = 0.1",
        lambda twin: [torch.optim.SGD(groups_of(twin, 0.5, 0.01), momentum=0.9)],
        clip_norm=0.05,
        make_schedule=lambda rule: torch.optim.lr_scheduler.CosineAnnealingLR(rule, 3, 0.1),
    )


class FlatMuon(torch.optim.Optimizer):
    """Muon as Jordan et al. give it, in float64, on each kernel as [output, all the rest]."""

    def step(self):
        for group in self.param_groups:
            for kernel in group["params"]:
                gradient = kernel.grad.flatten(1)
                mean = self.state[kernel].setdefault("mean", torch.zeros_like(gradient))
                x = gradient.lerp(mean.lerp_(gradient, 0.05), 0.95)
                x = x / x.norm()
                for _ in range(5):
                    gram = x @ x.T
                    x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
                rate = group["lr"] * max(1, x.shape[0] / x.shape[1]) ** 0.5
                kernel.data.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.data.sub_(rate * x.view_as(kernel))


@pytest.mark.parametrize(
    "layers",
    [
        f"{PICTURE} conv2d(5, 2) tanh conv2d(3, 3, stride=2) layer_norm flatten dense",
        f"{SEQUENCE} conv1d(17, 3, lr_scale=2) tanh conv1d(4, 5, decay_scale=0) gru(3) last dense",
        "dense(42, bias=false) tanh dense(tie=1, lr_scale=2) tanh dense",
    ],
)
def test_muon_orthogonalises_flattened_kernels(trellis, layers):
    def rules(twin):
        def only(are_matrices, decay):
            return [
                group | {"params": [p for p in group["params"] if (p.ndim > 1) == are_matrices]}
                for group in groups_of(twin, 0.02, decay)
            ]

        return [FlatMuon(only(True, 0.1), {}), torch.optim.Adam(only(False, 0))]

    assert_steps_alike(trellis, layers, "type = muon\nlr = 0.02", rules)


# Those that a rate of 0 would not stop or would break, and one of each other sort.
RULES = ["rprop", "bold_driver", "schedule_free_adamw", "muon", "adamw", "sgd"]


@pytest.mark.parametrize("rule", RULES)
def test_a_scale_of_zero_freezes_the_layer(trellis, rule):
    write_data(trellis.folder, "")
    optimizer = f"type = {rule}\nweight_decay = 0.1\nschedule = cosine\nschedule.eta_min = 0.01"
    results = trellis.run(experiment(around("lr_scale=0"), epochs="0, 3", optimizer=optimizer))
    moved = results.weights(1) != results.weights(0)
    assert list(results["status"]) == ["finished"] * 2
    assert moved[FIRST].all() and moved[LAST].all() and not moved[MIDDLE].any()


@pytest.mark.parametrize("rule", RULES)
def test_a_run_has_its_bits_among_other_scales(trellis, rule):
    write_data(trellis.folder, "")
    scales = ["lr_scale=0", "lr_scale=0.3", "decay_scale=0", "lr_scale=1", "lr_scale=2"]
    optimizer = f"type = {rule}\nweight_decay = 0.1\nclip_norm = 0.5"
    options = ("--set=experiment.precision=float32", "--threads=1")
    grid = experiment(", ".join(map(around, scales)), seeds="1..8", optimizer=optimizer)
    packed = trellis.run(grid, *options)
    for index, scale in enumerate(scales):
        alone = trellis.run(experiment(around(scale), seeds="3", optimizer=optimizer), *options)
        assert alone.weights().tobytes() == packed.weights(8 * index + 2).tobytes(), scale


@pytest.mark.parametrize("rule", ["schedule_free_adamw", "bold_driver", "muon"])
def test_groups_with_equal_rates_step_as_one(trellis, rule):
    write_data(trellis.folder, "")
    doubled = "dense(5, lr_scale=2) tanh dense(3, lr_scale=2) tanh dense(lr_scale=2)"
    grouped = trellis.run(experiment(doubled, optimizer=f"type = {rule}\nlr = 0.01"))
    plain = trellis.run(experiment(around("bias=true"), optimizer=f"type = {rule}\nlr = 0.02"))
    assert grouped.weights().tobytes() == plain.weights().tobytes()


def test_a_rule_of_your_own_that_has_no_rate(trellis):
    mine = build_plugins(trellis.folder, {"own": OWN_RULE})
    write_data(trellis.folder, "")

    def first_step(arguments, keys=""):
        grid = experiment(around(arguments), "1", "0, 1", f"type = own\n{keys}", "batch = full")
        results = trellis.run(grid, *mine)
        return results.weights(1) - results.weights(0)

    lengths = map(np.linalg.norm, np.split(first_step("lr_scale=0"), [210, 215, 230, 233, 242]))
    assert list(lengths) == pytest.approx([0.01, 0.01, 0, 0, 0.01, 0.01])
    noise = first_step("decay_scale=0", "noise = true")
    assert len(set(noise.round(10))) == len(noise)
    grid = experiment(", ".join(map(around, ["lr_scale=0", "lr_scale=2"])), optimizer="type = own")
    assert "no `lr` for a layer's `lr_scale`" in trellis.refusal(grid, *mine)
