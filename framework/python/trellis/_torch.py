"""Builds PyTorch modules from what `trellis export --format network` says of a network."""

from __future__ import annotations

import math
from collections import OrderedDict, deque
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from . import torch_layers as own
from .errors import InputError

Json = dict[str, Any]

ACTIVATIONS: dict[str, Callable[..., nn.Module]] = {
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "identity": nn.Identity,
    "leaky_relu": nn.LeakyReLU,
    "mish": nn.Mish,
    "relu": nn.ReLU,
    "selu": nn.SELU,
    "silu": nn.SiLU,
    "softplus": nn.Softplus,
    "softsign": nn.Softsign,
}
WITHOUT_STEEPNESS = {"sigmoid": nn.Sigmoid, "tanh": nn.Tanh}
OUTPUT_FUNCTIONS: dict[str, Callable[[], nn.Module]] = {
    "identity": nn.Identity,
    "sigmoid": nn.Sigmoid,
    "softmax": lambda: nn.Softmax(-1),
}
TRAINING_ARGUMENTS = {"init", "init_scale", "lr_scale", "decay_scale", "learn", "learn_each"}


def to_torch(description: Json) -> nn.Module:
    # New layers draw their first weights, which must not move the caller's random numbers.
    with torch.random.fork_rng(devices=[]):
        runs = [_run_module(description, run) for run in description["runs"]]
    module = runs[0] if len(runs) == 1 else own.Ensemble(runs)
    module.input_names, module.output_names = description["inputs"], description["outputs"]
    return module.eval()


def _refusal(kind: str, name: str) -> InputError:
    return InputError(f"the {kind} '{name}' has no counterpart in PyTorch; to_onnx can export it")


def _run_module(description: Json, run: Json) -> nn.Module:
    model, *layers = run["layers"]
    if model["name"] not in ("mlp", "network"):
        raise _refusal("model", model["name"])
    if run["output_function"] not in OUTPUT_FUNCTIONS:
        raise _refusal("loss", run["loss"])
    inputs, outputs = description["input_shape"], description["output_shape"]
    chain: list[nn.Module] = [nn.Flatten()] if model["name"] == "mlp" and len(inputs) > 1 else []
    builder = LayerBuilder([math.prod(inputs)] if chain else inputs, description["precision"])
    chain += builder.chain(deque(layers), depth=0)
    if builder.shape != outputs:
        chain.append(own.Reshape(*outputs))

    def stored(name: str, shape: list[int], otherwise: float) -> Tensor:
        values = run[name] or [otherwise] * math.prod(shape)
        return torch.tensor(values, dtype=torch.float64).reshape(shape)

    return nn.Sequential(
        OrderedDict(
            scale_inputs=own.InputScaling(
                stored("input_fill", inputs, math.nan),
                stored("input_offset", inputs, 0),
                stored("input_scale", inputs, 1),
            ),
            layers=nn.Sequential(*chain),
            output_function=OUTPUT_FUNCTIONS[run["output_function"]](),
            scale_outputs=own.OutputScaling(
                stored("target_offset", outputs, 0), stored("target_scale", outputs, 1)
            ),
        )
    )


class LayerBuilder:
    """`make_NAME` takes the arguments of the layer NAME, whose inputs have `shape`."""

    def __init__(self, shape: list[int], precision: str) -> None:
        self.shape = shape
        self.precision = precision
        self.layer: Json = {}
        # What `tie` counts: each matrix, and whether a layer that is tied to it transposes it.
        self.shared: list[tuple[Any, bool]] = []

    @property
    def channels(self) -> int:
        return self.shape[-1]

    def chain(self, layers: deque[Json], depth: int) -> list[nn.Module]:
        """Takes the layers from the front that lie at `depth`, with those inside them."""
        modules: list[nn.Module] = []
        while layers and layers[0]["depth"] == depth:
            layer = layers.popleft()
            if (layer["kind"], layer["name"]) == ("layer", "residual"):
                modules.append(own.Residual(*self.chain(layers, depth + 1)))
            elif not isinstance(module := self.trained_module(layer), nn.Identity):
                modules.append(module)
            self.shape = layer["shape"]
        return modules

    def trained_module(self, layer: Json) -> nn.Module:
        self.layer = layer
        given = layer["arguments"]
        arguments = {key: given[key] for key in given if key not in TRAINING_ARGUMENTS}
        if layer["kind"] == "activation":
            module = self.activation(layer["name"], arguments)
        elif make := getattr(self, f"make_{layer['name']}", None):
            module = make(**arguments)
        else:
            raise _refusal("layer", layer["name"])

        inner = (module.module if isinstance(module, own.Adapter) else module).double()
        # Trellis has `out_proj_weight` for `out_proj.weight`.
        tensors = {
            name.replace(".", "_"): tensor
            for name, tensor in inner.state_dict(keep_vars=True).items()
        }
        for name, stored in (layer["weights"] | layer["state"]).items():
            values = torch.tensor(stored["values"], dtype=torch.float64)
            tensors[name].detach().copy_(values.reshape(stored["shape"]))
        for name in layer["weights"]:
            tensors[name].requires_grad_(given.get("lr_scale") != 0)
        return module

    def activation(self, name: str, arguments: Json) -> nn.Module:
        learned = {
            key: nn.Parameter(torch.zeros(stored["shape"]))
            for key, stored in self.layer["weights"].items()
        }
        if name in ACTIVATIONS and not learned:
            return ACTIVATIONS[name](**arguments)
        if name in WITHOUT_STEEPNESS and not learned and arguments["beta"] == 1:
            return WITHOUT_STEEPNESS[name]()
        if name not in own.FORMULAS:
            raise _refusal("activation", name)
        return own.Activation(name, **(arguments | learned))

    def make_dense(self, tie: int | None = None, **_: Any) -> nn.Module:
        # The layers of an `mlp` have no arguments, but all have their shape and their tensors.
        sizes = (self.channels, self.layer["shape"][-1], "bias" in self.layer["weights"])
        weight, transposes = self.shared[tie - 1] if tie else (None, False)
        module = (own.TransposedLinear if transposes else nn.Linear)(*sizes)
        if weight is not None:
            module.weight = weight
        self.shared.append((module.weight, not transposes))
        return module

    def make_embedding(self, **_: Any) -> nn.Module:
        module = nn.Embedding(*self.layer["weights"]["weight"]["shape"])
        self.shared.append((module.weight, False))
        return own.OnTokens(module)

    def make_conv1d(self, channels: int, kernel: int, **arguments: Any) -> nn.Module:
        return own.ChannelsFirst(nn.Conv1d(self.channels, channels, kernel, **arguments))

    def make_conv2d(self, channels: int, kernel: int, **arguments: Any) -> nn.Module:
        return own.ChannelsFirst(nn.Conv2d(self.channels, channels, kernel, **arguments))

    def make_max_pool(self, size: int, stride: int | None = None) -> nn.Module:
        kind = nn.MaxPool1d if len(self.shape) == 2 else nn.MaxPool2d
        return own.ChannelsFirst(kind(size, stride))

    def make_avg_pool(self, size: int, stride: int | None = None) -> nn.Module:
        kind = nn.AvgPool1d if len(self.shape) == 2 else nn.AvgPool2d
        return own.ChannelsFirst(kind(size, stride or size))

    def make_reshape(self, **_: Any) -> nn.Module:
        return own.Reshape(*self.layer["shape"])

    def make_flatten(self) -> nn.Module:
        return nn.Flatten()

    def make_mean(self) -> nn.Module:
        return own.Mean()

    def make_last(self) -> nn.Module:
        return own.Last()

    def make_layer_norm(self, eps: float) -> nn.Module:
        return nn.LayerNorm(self.channels, eps)

    def make_rms_norm(self, eps: float | None = None) -> nn.Module:
        return nn.RMSNorm(self.channels, eps or torch.finfo(getattr(torch, self.precision)).eps)

    def on_rows(self, module: nn.Module) -> nn.Module:
        return module if len(self.shape) == 1 else own.OnRows(module)

    def make_batch_norm(self, eps: float, momentum: float) -> nn.Module:
        return self.on_rows(nn.BatchNorm1d(self.channels, eps, momentum))

    def make_prelu(self, each: bool) -> nn.Module:
        return self.on_rows(nn.PReLU(self.channels)) if each else nn.PReLU()

    def make_dropout(self, p: float) -> nn.Module:
        return nn.Dropout(p)

    def make_positions(self) -> nn.Module:
        return own.Positions(*self.shape)

    def make_attention(self, heads: int, causal: bool, scale: float | None = None) -> nn.Module:
        module = nn.MultiheadAttention(self.channels, heads, batch_first=True)
        return own.SelfAttention(module, causal, scale)

    def make_rnn(self, units: int, bidirectional: bool) -> nn.Module:
        kind = getattr(nn, self.layer["name"].upper())
        return own.EveryStep(
            kind(self.channels, units, bidirectional=bidirectional, batch_first=True)
        )

    make_gru = make_lstm = make_rnn

    def make_swiglu(self, units: int, bias: bool) -> nn.Module:
        return own.SwiGLU(self.channels, units, bias)

    def make_fourier(self, units: int, sigma: float) -> nn.Module:
        return own.Fourier(self.channels, units, sigma)

    def make_kan(self, grid: int, order: int, range: float, **_: Any) -> nn.Module:
        return own.KAN(self.channels, self.layer["shape"][-1], grid, order, range)
