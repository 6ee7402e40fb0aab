#!/usr/bin/env python3
"""Times a record of `sharpness` in gradients: the CPU time that it adds, over that of a step.

Each network trains alone on full batches in float64, so that a step is one such gradient.
"""

from pathlib import Path

from harness import Keys, argument_parser, ini, print_header, print_row, run_trellis, under

EPOCHS, EVERY = 2000, 100
NETWORKS: dict[str, Keys] = {
    "1-100-1 tanh, gradient descent": under("dataset", type="runge", points=200)
    | under("model", hidden=100)
    | under("optimizer", type="sgd", lr=0.1),
    "2-32-32-1 relu, Adam": under("dataset", type="spirals")
    | under("model", hidden="32x32", activation="relu")
    | under("optimizer", type="adam", lr=0.01),
}


def seconds(program: Path, keys: Keys, record: str) -> tuple[float, float]:
    """Of measuring, and of training."""
    keys = keys | {"model.type": "mlp"}
    keys |= under("train", epochs=EPOCHS, record_every=EVERY, record=record)
    metrics = run_trellis(program, ini(keys)).result["metrics"]
    return metrics["seconds"][0] - metrics["training_seconds"][0], metrics["training_seconds"][0]


def main() -> None:
    program = argument_parser(__doc__).parse_args().trellis
    print_header("Network", "Gradients a record")
    for name, keys in NETWORKS.items():
        plain, _ = seconds(program, keys, "none")
        measuring, training = seconds(program, keys, "sharpness")
        print_row(name, f"{(measuring - plain) / (EPOCHS // EVERY + 1) / (training / EPOCHS):.0f}")


if __name__ == "__main__":
    main()
