"""The modules that `to_torch` needs beside PyTorch's own. Channels come last, as in Trellis."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional


class InputScaling(nn.Module):
    """Fills missing (NaN) inputs as training did, and scales them."""

    fill: Tensor
    offset: Tensor
    scale: Tensor

    def __init__(self, fill: Tensor, offset: Tensor, scale: Tensor) -> None:
        super().__init__()
        self.register_buffer("fill", fill)
        self.register_buffer("offset", offset)
        self.register_buffer("scale", scale)

    def forward(self, x: Tensor) -> Tensor:
        x = x.reshape(x.shape[0], *self.scale.shape).to(self.scale.dtype)
        return (torch.where(x.isnan(), self.fill, x) - self.offset) / self.scale


class OutputScaling(nn.Module):
    """Gives the outputs the targets' own units."""

    offset: Tensor
    scale: Tensor

    def __init__(self, offset: Tensor, scale: Tensor) -> None:
        super().__init__()
        self.register_buffer("offset", offset)
        self.register_buffer("scale", scale)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.scale + self.offset


class Ensemble(nn.ModuleList):
    """The mean answer of its members."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.stack([member(x) for member in self]).mean(0)


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class Reshape(nn.Module):
    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.shape = shape

    def forward(self, x: Tensor) -> Tensor:
        return x.reshape(x.shape[0], *self.shape)

    def extra_repr(self) -> str:
        return ", ".join(map(str, self.shape))


class Mean(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.flatten(1, -2).mean(1)


class Last(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x[:, -1]


class Adapter(nn.Module):
    """Calls one of PyTorch's layers in the way that it expects."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module


class ChannelsFirst(Adapter):
    def forward(self, x: Tensor) -> Tensor:
        return self.module(x.movedim(-1, 1)).movedim(1, -1)


class OnRows(Adapter):
    """For a layer that takes [row, channel]."""

    def forward(self, x: Tensor) -> Tensor:
        return self.module(x.flatten(0, -2)).reshape(x.shape)


class OnTokens(Adapter):
    def forward(self, x: Tensor) -> Tensor:
        return self.module(x.long())


class EveryStep(Adapter):
    """A recurrent layer's outputs, without its last state."""

    def forward(self, x: Tensor) -> Tensor:
        return self.module(x)[0]


class SelfAttention(Adapter):
    module: nn.MultiheadAttention

    def __init__(self, module: nn.MultiheadAttention, causal: bool, scale: float | None) -> None:
        super().__init__(module)
        self.causal, self.scale = causal, scale

    def forward(self, x: Tensor) -> Tensor:
        # The module's own `forward` takes no scale.
        layer = self.module
        parts = functional.linear(x, layer.in_proj_weight, layer.in_proj_bias).chunk(3, -1)
        query, key, value = (
            part.unflatten(-1, (layer.num_heads, -1)).transpose(1, 2) for part in parts
        )
        mixed = functional.scaled_dot_product_attention(
            query, key, value, is_causal=self.causal, scale=self.scale
        )
        return layer.out_proj(mixed.transpose(1, 2).flatten(2))


class TransposedLinear(nn.Linear):
    """A layer that maps back through the matrix of another."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight.T, self.bias)


class Positions(nn.Module):
    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(shape))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.weight


class SwiGLU(nn.Module):
    def __init__(self, inputs: int, units: int, bias: bool) -> None:
        super().__init__()
        self.gate = nn.Linear(inputs, units, bias)
        self.value = nn.Linear(inputs, units, bias)

    def forward(self, x: Tensor) -> Tensor:
        return functional.silu(self.gate(x)) * self.value(x)


class Fourier(nn.Module):
    frequencies: Tensor

    def __init__(self, inputs: int, units: int, sigma: float) -> None:
        super().__init__()
        self.sigma = sigma
        self.register_buffer("frequencies", torch.zeros(units, inputs))

    def forward(self, x: Tensor) -> Tensor:
        angle = 2 * math.pi * self.sigma * functional.linear(x, self.frequencies)
        return torch.cat([angle.cos(), angle.sin()], -1)


class KAN(nn.Module):
    def __init__(self, inputs: int, units: int, grid: int, order: int, reach: float) -> None:
        super().__init__()
        self.grid, self.order, self.reach = grid, order, reach
        self.base_weight = nn.Parameter(torch.zeros(units, inputs))
        self.spline_weight = nn.Parameter(torch.zeros(units, inputs, grid + order))

    def forward(self, x: Tensor) -> Tensor:
        place = (x[..., None] / self.reach + 1) * (self.grid / 2) + self.order
        past = place - torch.arange(self.grid + 2 * self.order, device=x.device)
        basis = ((past >= 0) & (past < 1)).to(x.dtype)
        for degree in range(1, self.order + 1):  # Cox and de Boor's recursion
            u = past[..., :-degree]
            basis = (u * basis[..., :-1] + (degree + 1 - u) * basis[..., 1:]) / degree
        splines = functional.linear(basis.flatten(-2), self.spline_weight.flatten(1))
        return functional.linear(functional.silu(x), self.base_weight) + splines


def _softplus(x: Tensor, beta: Tensor, threshold: Tensor) -> Tensor:
    return torch.where(beta * x > threshold, x, -functional.logsigmoid(-beta * x) / beta)


FORMULAS: dict[str, Callable[..., Tensor]] = {
    "elu": lambda x, alpha: torch.where(x > 0, x, alpha * x.clamp(max=0).expm1()),
    "gaussian": lambda x: torch.exp(-x * x),
    "leaky_relu": lambda x, negative_slope: torch.where(x > 0, x, negative_slope * x),
    "scale": lambda x, factor: factor * x,
    "sigmoid": lambda x, beta: torch.sigmoid(beta * x),
    "sign": lambda x: torch.where(x >= 0, 1, torch.where(x < 0, -1, x)),
    "sin": lambda x, omega: torch.sin(omega * x),
    "snake": lambda x, a: x + torch.sin(a * x).square() / a,
    "softplus": _softplus,
    "square": torch.square,
    "step": lambda x: torch.where(x >= 0, 1, torch.where(x < 0, 0, x)),
    "tanh": lambda x, beta: torch.tanh(beta * x),
}


class Activation(nn.Module):
    """One of the `FORMULAS`. Each of its arguments is an attribute, and may be a Parameter."""

    def __init__(self, name: str, **arguments: float | nn.Parameter) -> None:
        super().__init__()
        self.name, self.argument_names = name, list(arguments)
        for key, value in arguments.items():
            setattr(self, key, value)

    def forward(self, x: Tensor) -> Tensor:
        return FORMULAS[self.name](x, **{key: getattr(self, key) for key in self.argument_names})

    def extra_repr(self) -> str:
        learned = dict(self.named_parameters())
        values = {
            key: "learned" if key in learned else getattr(self, key) for key in self.argument_names
        }
        return ", ".join([self.name, *(f"{key}={value}" for key, value in values.items())])
