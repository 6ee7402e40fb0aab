"""For each layer, a network in which that layer does much of the work."""

from network_stacks import Call, Stack


def stack_with(layer: str, is_large: bool, precision: str) -> Stack:
    """64 runs of a narrow network, or one of a wide one."""
    steps, width, runs = (32, 64, 1) if is_large else (8, 8, 64)
    arguments: dict[str, tuple] = dict.fromkeys(("dense", "swiglu", "kan", "fourier"), (width,))
    arguments |= dict.fromkeys(("rnn", "gru", "lstm"), (width, False))
    arguments |= dict.fromkeys(("conv1d", "conv2d"), (width // 2, 3, 1, 1))
    arguments |= dict.fromkeys(("max_pool", "avg_pool"), (2,))
    arguments |= {"attention": (2, False), "dropout": (0.1,), "reshape": (steps // 2, 2 * width)}
    arguments["residual"] = (("relu", ()),)
    if layer == "embedding":
        return Stack(
            (("embedding", (width, 50)), ("mean", ())), steps, 2, 32, precision, runs, 50, 2
        )
    shape = (steps // 4, 4, 1) if layer == "conv2d" else (steps, 1)
    calls: list[Call] = [("reshape", shape), ("dense", (width,)), (layer, arguments.get(layer, ()))]
    ending: list[Call] = [] if layer in ("mean", "last", "flatten") else [("mean", ())]
    return Stack((*calls, *ending), steps, 2, 32, precision, runs, batches=2)
