"""Networks to test, with odd sizes, and the experiment that trains one."""

import random

import h5py
import numpy as np

ROWS, INPUTS, OUTPUTS, BATCH, TOKENS = 23, 42, 3, 10, 7
SEQUENCE, PICTURE = "reshape(14, 3)", "reshape(7, 6, 1)"

EACH_LAYER = [
    "dense",
    "dense(5, bias=false) tanh dense(19) relu dense",
    "dense(5) tanh dense(1) dense",
    "dense(3) identity dense(19) identity dense(1) dense",
    "dense(2) dense(17, bias=false) tanh dense(1, bias=false) dense",
    "dense(5) tanh dense(tie=1) relu dense(tie=2, bias=false) dense",
    "dense(9) relu residual(dense(9) relu) residual(tanh) repeat(2, dense(4) gelu) dense",
    f"{SEQUENCE} dense(5) relu flatten dense",
    f"{SEQUENCE} conv1d(5, 3) relu conv1d(19, 4, stride=2, padding=2) flatten dense",
    f"{SEQUENCE} conv1d(1, 1) conv1d(4, 3, stride=3, padding=1, dilation=2, bias=false) last dense",
    f"{PICTURE} conv2d(5, 3, padding=1) tanh conv2d(17, 2, stride=2, dilation=2) flatten dense",
    f"{PICTURE} conv2d(4, 2) conv2d(3, 5, stride=2) flatten",
    f"{PICTURE} conv2d(4, 2) relu max_pool(2) mean dense",
    f"{PICTURE} conv2d(18, 1) relu max_pool(3, 1) avg_pool(2, 1) flatten dense",
    f"{SEQUENCE} dense(1) relu max_pool(3, stride=2) avg_pool(2) flatten dense",
    # At the first step every window is a tie, and the gradient shows which element won.
    f"{SEQUENCE} dense(2, init=zeros) max_pool(3, 2) flatten dense",
    f"{PICTURE} conv2d(2, 2, init=zeros) max_pool(2) flatten dense",
    "dense(19) layer_norm tanh dense(6) rms_norm dense",
    f"{SEQUENCE} layer_norm(0.01) dense(17) rms_norm(eps=0.1) mean dense",
    "dense(7) batch_norm tanh dense(18) batch_norm(0.01, momentum=0.3) dense",
    f"{PICTURE} batch_norm conv2d(3, 2) tanh batch_norm flatten dense",
    "dense(7) dropout(0) dense",
    # The terms of a sum share its gradient, and a map's gradient multiplies an activation's slopes.
    "dense(6) tanh residual(dense(6) tanh) residual(dense(6)) tanh layer_norm dense",
    f"{SEQUENCE} dense(5) tanh positions gelu rms_norm rnn(4) mean dense",
    f"embedding(5, count={TOKENS}) positions mean dense",
    f"embedding(18, {TOKENS + 2}) tanh mean dense(tie=1) dense",
    f"{SEQUENCE} dense(6) attention(2) residual(attention(3, causal=true)) mean dense",
    f"{SEQUENCE} attention(scale=300) last dense",
    f"{SEQUENCE} dense(34) attention(2, causal=true, scale=0.5) flatten dense",
    f"{SEQUENCE} rnn(5) rnn(1, bidirectional=true) flatten dense",
    f"{SEQUENCE} gru(5, bidirectional=true) gru(17) last dense",
    f"{SEQUENCE} lstm(3, bidirectional=true) lstm(18) mean dense",
    "reshape(1, 42) gru(3) flatten",
    # An odd number of steps, whose states do not follow those of the sample before.
    "reshape(7, 6) gru(4) prelu(each=true) rnn(3) rms_norm lstm(2) batch_norm flatten dense",
    f"{SEQUENCE} dense(5) prelu(each=true) dense(4) prelu flatten dense",
    "dense(5) square scale(0.3) snake(2) leaky_relu(0.2) dense",
    "dense(19) snake(a=1.5, learn_each=a) dense(4) elu(learn=alpha) scale(learn=factor) dense",
    "swiglu(7) swiglu(17, bias=false) dense",
    "dense(3) fourier(5, sigma=0.2) dense",
    "kan(5, range=2) kan(grid=3, order=2)",
]


def random_stack(seed):
    """Layers that fit each other, from a picture or a sequence down to the outputs."""
    draw = random.Random(seed)
    units = lambda: draw.choice([1, 2, 3, 5, 8, 13, 16, 21])  # noqa: E731
    flag = lambda: draw.choice(["true", "false"])  # noqa: E731
    axes = draw.choice([[7, 6], [14], [14], [21], []])
    channels = INPUTS // int(np.prod(axes))
    layers = [f"reshape({', '.join(map(str, [*axes, channels]))})"]
    for _ in range(draw.randint(3, 7)):
        kinds = ["dense", "activation", "activation", "norm", "residual", "swiglu"]
        kinds += ["conv", "conv", "pool"] * bool(axes) + ["recurrent", "attention"] * (
            len(axes) == 1
        )
        kind = draw.choice(kinds)
        if kind in ("dense", "swiglu"):
            channels = units()
            layers.append(f"{kind}({channels}, bias={flag()})")
        elif kind == "activation":
            layers.append(draw.choice(["relu", "tanh", "gelu", "prelu", "snake(learn_each=a)"]))
        elif kind == "norm":
            layers.append(f"{draw.choice(['layer', 'rms', 'batch'])}_norm(0.1)")
        elif kind == "residual":
            layers.append(f"residual(dense({units()}) tanh dense({channels}))")
        elif kind == "recurrent":
            size, both = units(), flag()
            channels = size * (2 if both == "true" else 1)
            layers.append(f"{draw.choice(['rnn', 'gru', 'lstm'])}({size}, bidirectional={both})")
        elif kind == "attention":
            heads = draw.choice([count for count in (1, 2, 3, 4) if channels % count == 0])
            layers.append(f"attention({heads}, causal={flag()})")
        else:
            size, stride = draw.randint(1, 3), draw.randint(1, 2)
            padding, dilation = (
                (draw.randint(0, 2), draw.randint(1, 2)) if kind == "conv" else (0, 1)
            )
            left = [(n + 2 * padding - dilation * (size - 1) - 1) // stride + 1 for n in axes]
            if min(left) >= 1:
                axes = left
                if kind == "conv":
                    channels = units()
                    sizes = f"{channels}, {size}, {stride}, {padding}, {dilation}"
                    layers.append(f"conv{len(axes)}d({sizes})")
                else:
                    layers.append(f"{draw.choice(['max', 'avg'])}_pool({size}, {stride})")
    endings = ["flatten", "mean", "last"][: [1, 3, 2][len(axes)]]
    return " ".join([*layers, draw.choice(endings), "dense"])


def write_data(folder, layers, rows=ROWS, columns=INPUTS):
    draw = np.random.default_rng(1)
    inputs = draw.normal(size=(rows, columns))
    if "embedding" in layers:
        inputs = draw.integers(TOKENS, size=inputs.shape).astype(float)
    targets = draw.normal(size=(rows, OUTPUTS))
    with h5py.File(folder / "data.h5", "w") as file:
        file["x"], file["y"] = inputs, targets
    return inputs, targets


def experiment(
    layers, seeds="1", epochs=3, optimizer="type = sgd\nlr = 0.02\nmomentum = 0.9", train=""
):
    return f"""
[experiment]
seeds = {seeds}
[dataset]
type = hdf5
path = data.h5
validation = 0
test = 0
scale = none
[model]
type = network
layers = {layers}
[optimizer]
{optimizer}
[train]
epochs = {epochs}
{train or f"batch = {BATCH}"}
"""
