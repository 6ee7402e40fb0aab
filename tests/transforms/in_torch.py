"""The papers' steps, around PyTorch's optimizers. Each class has the stages of its method."""

import torch


class Method:
    """`loss()` takes the gradient of the step's batch again."""

    def begin(self, model):
        self.model = model
        self.tensors = [tensor for tensor in model.parameters() if tensor.requires_grad]

    def on_gradient(self, step, loss):
        pass

    def on_update(self, updates):
        pass

    def on_weights(self, step):
        pass

    def measured(self):
        return None


class Sam(Method):
    def __init__(self, rho=0.05):
        self.rho = rho

    def on_gradient(self, step, loss):
        before = {name: value.clone() for name, value in self.model.state_dict().items()}
        norm = torch.stack([tensor.grad.norm() for tensor in self.tensors]).norm()
        for tensor in self.tensors:
            tensor.data += tensor.grad * self.rho / (norm + 1e-12)
        loss()
        self.model.load_state_dict(before)  # the weights, and the running statistics


class Grokfast(Method):
    def __init__(self, alpha=0.98, lamb=2):
        self.alpha, self.lamb, self.means = alpha, lamb, {}

    def on_gradient(self, step, loss):
        for tensor in self.tensors:
            mean = self.means.setdefault(tensor, tensor.grad.clone())
            tensor.grad += self.lamb * mean.lerp_(tensor.grad, 1 - self.alpha)


class L1(Method):
    def __init__(self, strength=1e-4):
        self.strength = strength

    def on_gradient(self, step, loss):
        (self.strength * sum(tensor.abs().sum() for tensor in self.tensors)).backward()


def shaped_like(values, tensors):
    parts = torch.as_tensor(values).split([tensor.numel() for tensor in tensors])
    return [(tensor, part.view_as(tensor)) for tensor, part in zip(tensors, parts, strict=True)]


class GradientNoise(Method):
    """`draws` has a row for each step."""

    def __init__(self, std, draws):
        self.std, self.draws = std, draws

    def on_gradient(self, step, loss):
        for tensor, noise in shaped_like(self.draws[step - 1], self.tensors):
            tensor.grad += self.std * noise


class ShrinkPerturb(Method):
    def __init__(self, shrink, std, draws, every=1):
        self.shrink, self.std, self.draws, self.every = shrink, std, draws, every

    def on_weights(self, step):
        if step % self.every == 0:
            for tensor, noise in shaped_like(self.draws[step - 1], self.tensors):
                tensor.data = self.shrink * tensor.data + self.std * noise


class Cautious(Method):
    def on_update(self, updates):
        for tensor in self.tensors:
            mask = (-updates[tensor] * tensor.grad > 0).double()
            updates[tensor] *= mask / mask.mean().clamp(min=1e-3)


class Lookahead(Method):
    def __init__(self, k=5, alpha=0.5):
        self.k, self.alpha = k, alpha

    def begin(self, model):
        super().begin(model)
        self.slow = {tensor: tensor.data.clone() for tensor in self.tensors}

    def on_weights(self, step):
        if step % self.k == 0:
            for tensor, slow in self.slow.items():
                tensor.data.copy_(slow.lerp_(tensor.data, self.alpha))


class Ema(Method):
    def __init__(self, decay=0.999):
        self.average = torch.optim.swa_utils.get_ema_avg_fn(decay)

    def begin(self, model):
        self.live = torch.nn.ParameterList(model.parameters())
        self.averaged = torch.optim.swa_utils.AveragedModel(self.live, avg_fn=self.average)

    def on_weights(self, step):
        self.averaged.update_parameters(self.live)

    def measured(self):
        return self.averaged.module.parameters()


class CautiousAdamW(torch.optim.Optimizer):
    """Algorithm 2 of Liang et al. 2024, with the divisor of the authors' later code."""

    def __init__(self, tensors, lr, weight_decay):
        super().__init__(tensors, {"lr": lr, "weight_decay": weight_decay})
        self.steps = 0

    def step(self):
        self.steps += 1
        for group in self.param_groups:
            for tensor in group["params"]:
                state, g = self.state[tensor], tensor.grad
                m = state.setdefault("m", torch.zeros_like(g)).lerp_(g, 0.1)
                v = state.setdefault("v", torch.zeros_like(g)).lerp_(g * g, 0.001)
                u = m / (1 - 0.9**self.steps) / ((v / (1 - 0.999**self.steps)).sqrt() + 1e-8)
                mask = (m * g > 0).double()
                tensor.data *= 1 - group["lr"] * group["weight_decay"]
                tensor.data -= group["lr"] * u * mask / mask.mean().clamp(min=1e-3)


def train(model, rule, methods, batches, clip_norm=None):
    """Leaves the measured weights in `model`."""
    for method in methods:
        method.begin(model)
    for step, (x, y) in enumerate(batches, 1):

        def loss(x=x, y=y):
            model.zero_grad()
            torch.nn.functional.mse_loss(model(x), y).backward()

        loss()
        for method in methods:
            method.on_gradient(step, loss)
        if clip_norm:
            assert torch.nn.utils.clip_grad_norm_(model.parameters(), clip_norm) > clip_norm
        before = {tensor: tensor.data.clone() for tensor in model.parameters()}
        rule.step()
        updates = {tensor: tensor.data - old for tensor, old in before.items()}
        for method in methods:
            method.on_update(updates)
        for tensor, old in before.items():
            tensor.data = old + updates[tensor]
        for method in methods:
            method.on_weights(step)
    for measured in filter(None, (method.measured() for method in methods)):
        flat = torch.nn.utils.parameters_to_vector(measured)
        torch.nn.utils.vector_to_parameters(flat, model.parameters())
