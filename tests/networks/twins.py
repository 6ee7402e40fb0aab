"""Layers as Trellis spells them, each with its twin in PyTorch. Channels come last in both."""

import ast
import math

import torch
from torch import nn
from torch.nn import functional


class Wrapped(nn.Module):
    """`function(x)`, which uses the given modules and parameters."""

    def __init__(self, function, *parts):
        super().__init__()
        self.function = function
        for index, part in enumerate(parts):
            setattr(self, f"part{index}", part)

    def forward(self, x):
        return self.function(x)


def channels_first(module):
    return Wrapped(lambda x: module(x.movedim(-1, 1)).movedim(1, -1), module)


def parameter(*shape):
    return nn.Parameter(torch.zeros(shape))


class Twin(nn.Module):
    """The network that `text` describes. Each method makes a layer for inputs of `self.shape`."""

    def __init__(self, text, inputs, outputs):
        super().__init__()
        self.sample, self.outputs, self.tied = inputs[:2], outputs, []
        self.fixed, self.groups = [], []
        self.layers = self.chain(split_calls(text))

    def forward(self, x):
        return self.layers(x).flatten(1)

    @property
    def shape(self):
        return self.sample.shape[1:]

    def chain(self, calls):
        layers = []
        for call in calls:
            name, _, rest = call.partition("(")
            if name == "residual":
                layer = self.residual(rest[:-1])
            elif name == "repeat":
                count, _, inner = rest[:-1].partition(",")
                layers.append(self.chain(int(count) * split_calls(inner)))
                continue
            else:
                given = ast.parse(f"f({rest or ')'}", mode="eval").body
                named = {word.arg: literal(word.value) for word in given.keywords}
                named.pop("init", None)  # the twin is given its first weights
                scales = {key: named.pop(key, 1) for key in ("lr_scale", "decay_scale")}
                layer = getattr(self, f"make_{name}")(*map(literal, given.args), **named).double()
                self.groups.append((list(layer.parameters()), scales))
            with torch.no_grad():
                self.sample = layer.eval()(self.sample)
            layers.append(layer)
        return nn.Sequential(*layers)

    def residual(self, text):
        before = self.sample
        inner = self.chain(split_calls(text))
        self.sample = before
        return Wrapped(lambda x: x + inner(x), inner)

    def make_dense(self, units=None, bias=True, tie=None):
        if tie is None:
            layer = nn.Linear(self.shape[-1], units or self.outputs, bias)
            self.tied.append(lambda: layer.weight.T)
            return layer
        matrix = self.tied[tie - 1]
        self.tied.append(lambda: matrix().T)
        own = parameter(len(matrix())) if bias else None
        return Wrapped(lambda x: functional.linear(x, matrix(), own), own)

    def make_conv1d(self, channels, kernel, stride=1, padding=0, dilation=1, bias=True):
        kind = nn.Conv1d if len(self.shape) == 2 else nn.Conv2d
        sizes = (self.shape[-1], channels, kernel, stride, padding, dilation)
        return channels_first(kind(*sizes, bias=bias))

    make_conv2d = make_conv1d

    def make_max_pool(self, size, stride=None):
        kind = nn.MaxPool1d if len(self.shape) == 2 else nn.MaxPool2d
        return channels_first(kind(size, stride))

    def make_avg_pool(self, size, stride=None):
        kind = nn.AvgPool1d if len(self.shape) == 2 else nn.AvgPool2d
        return channels_first(kind(size, stride))

    def make_reshape(self, *shape):
        return Wrapped(lambda x: x.reshape(len(x), *shape))

    def make_flatten(self):
        return nn.Flatten()

    def make_mean(self):
        return Wrapped(lambda x: x.flatten(1, -2).mean(1))

    def make_last(self):
        return Wrapped(lambda x: x[:, -1])

    def make_layer_norm(self, eps=1e-5):
        return nn.LayerNorm(self.shape[-1], eps)

    def make_rms_norm(self, eps=None):
        return nn.RMSNorm(self.shape[-1], eps)

    def make_batch_norm(self, eps=1e-5, momentum=0.1):
        kind = nn.BatchNorm2d if len(self.shape) == 3 else nn.BatchNorm1d
        return channels_first(kind(self.shape[-1], eps, momentum))

    def make_dropout(self, p):
        return nn.Dropout(p)

    def make_embedding(self, width, count):
        layer = nn.Embedding(count, width)
        self.tied.append(lambda: layer.weight)
        return Wrapped(lambda x: layer(x.long()), layer)

    def make_positions(self):
        places = parameter(*self.shape)
        return Wrapped(lambda x: x + places, places)

    def make_attention(self, heads=1, causal=False, scale=None):
        time, width = self.shape
        layer = nn.MultiheadAttention(width, heads, batch_first=True)
        mask = torch.ones(time, time, dtype=torch.bool).triu(1) if causal else None
        if scale is None:
            return Wrapped(lambda x: layer(x, x, x, attn_mask=mask)[0], layer)

        def attend(x):
            parts = functional.linear(x, layer.in_proj_weight, layer.in_proj_bias).chunk(3, -1)
            parts = (part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in parts)
            mixed = functional.scaled_dot_product_attention(*parts, is_causal=causal, scale=scale)
            return layer.out_proj(mixed.transpose(1, 2).flatten(2))

        return Wrapped(attend, layer)

    def recurrent(self, kind, units, bidirectional):
        layer = kind(self.shape[-1], units, bidirectional=bidirectional, batch_first=True)
        return Wrapped(lambda x: layer(x)[0], layer)

    def make_rnn(self, units, bidirectional=False):
        return self.recurrent(nn.RNN, units, bidirectional)

    def make_gru(self, units, bidirectional=False):
        return self.recurrent(nn.GRU, units, bidirectional)

    def make_lstm(self, units, bidirectional=False):
        return self.recurrent(nn.LSTM, units, bidirectional)

    def make_identity(self):
        return nn.Identity()

    def make_relu(self):
        return nn.ReLU()

    def make_tanh(self):
        return nn.Tanh()

    def make_gelu(self):
        return nn.GELU()

    def make_square(self):
        return Wrapped(torch.square)

    def make_prelu(self, each=False):
        return channels_first(nn.PReLU(self.shape[-1] if each else 1))

    def with_parameter(self, formula, value, learn=None, learn_each=None):
        if not learn and not learn_each:
            return Wrapped(lambda x: formula(x, value))
        own = parameter(self.shape[-1] if learn_each else 1)
        return Wrapped(lambda x: formula(x, own), own)

    def make_scale(self, factor=1, **learned):
        return self.with_parameter(lambda x, by: by * x, factor, **learned)

    def make_snake(self, a=1, **learned):
        return self.with_parameter(lambda x, a: x + torch.sin(a * x) ** 2 / a, a, **learned)

    def make_leaky_relu(self, slope=0.01, **learned):
        return self.with_parameter(lambda x, a: torch.where(x > 0, x, a * x), slope, **learned)

    def make_elu(self, alpha=1, **learned):
        return self.with_parameter(lambda x, a: x.where(x > 0, a * x.expm1()), alpha, **learned)

    def make_swiglu(self, units, bias=True):
        gate, value = (nn.Linear(self.shape[-1], units, bias) for _ in range(2))
        return Wrapped(lambda x: functional.silu(gate(x)) * value(x), gate, value)

    def make_fourier(self, units, sigma=1):
        frequencies = torch.zeros(units, self.shape[-1], dtype=torch.float64)
        self.fixed.append(frequencies)

        def features(x):
            angle = 2 * math.pi * sigma * x @ frequencies.T
            return torch.cat([angle.cos(), angle.sin()], -1)

        return Wrapped(features)

    def make_kan(self, units=None, grid=5, order=3, range=1):
        size = (units or self.outputs, self.shape[-1])
        base, spline = parameter(*size), parameter(*size, grid + order)
        knots = torch.arange(-order, grid + order + 1).double() * 2 * range / grid - range

        def edges(x):
            splines = torch.einsum("...ik,oik->...o", b_splines(x, knots, order), spline)
            return functional.linear(functional.silu(x), base) + splines

        return Wrapped(edges, base, spline)


def b_splines(x, knots, order):
    """Each as a sum of truncated powers, which owes nothing to the recursion that Trellis uses."""
    past = (x[..., None] - knots[: -order - 1]) / (knots[1] - knots[0])
    terms = (
        (-1) ** k * math.comb(order + 1, k) * (past - k).clamp(min=0) ** order
        for k in range(order + 2)
    )
    return sum(terms) * (past < order + 1) / math.factorial(order)


def literal(node):
    if isinstance(node, ast.Name):
        return {"true": True, "false": False}.get(node.id, node.id)
    return ast.literal_eval(node)


def split_calls(text):
    calls, depth = [""], 0
    for letter in text.strip():
        depth += (letter == "(") - (letter == ")")
        if letter == " " and depth == 0:
            calls.append("")
        else:
            calls[-1] += letter
    return calls
