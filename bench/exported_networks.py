"""CPU seconds of `trellis export` and `to_torch` on large networks, and of onnxruntime beside
`predict` on 2,000 rows. It needs onnxruntime, PyTorch and the Python package."""

import functools
import os
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np
import onnxruntime
import torch
import trellis
from harness import argument_parser, childrens_seconds, ini, print_header, print_row, timed, under

ROWS, INPUTS = 2000, 784
NETWORKS = {
    "dense": "repeat(4, dense(1700) gelu) dense",
    "convolutions": "reshape(28, 28, 1) repeat(2, conv2d(16, 3) batch_norm relu max_pool(2)) "
    "flatten dense",
    "transformer": "reshape(28, 28) dense(64) positions repeat(4, "
    "residual(layer_norm attention(4)) residual(layer_norm dense(256) gelu dense(64))) mean dense",
    "lstm": "reshape(196, 4) lstm(64, bidirectional=true) last dense",
}


def seconds(*words: object) -> float:
    command = [os.environ["TRELLIS_PROGRAM"], *map(str, words)]
    run = functools.partial(subprocess.run, command, capture_output=True, check=True)
    return timed(run, childrens_seconds).cpu


def runtime_seconds(model: Path, inputs: np.ndarray) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    batches = np.split(inputs, 20)
    return timed(lambda: [session.run(None, {"inputs": rows}) for rows in batches]).cpu


def measure(name: str, folder: Path, inputs: np.ndarray) -> None:
    grid, results, model = (folder / f"{name}.{end}" for end in ("ini", "h5", "onnx"))
    keys = under("dataset", type="hdf5", path="few.h5") | under("train", epochs=0)
    keys |= under("model", type="network", layers=NETWORKS[name]) | under("optimizer", type="sgd")
    grid.write_text(ini(keys))
    seconds("run", grid, "-o", results)
    times = [seconds("export", results, "-o", model)]
    before = childrens_seconds()
    module = timed(trellis.load(results).to_torch)
    times.append(module.cpu + childrens_seconds() - before)
    times.append(seconds("predict", results, "--input", folder / "all.h5"))
    times.append(runtime_seconds(model, inputs))
    seconds("export", results, "-o", model, "--precision=float32")
    times.append(runtime_seconds(model, inputs.astype(np.float32)))
    weights = sum(tensor.numel() for tensor in module.result.parameters())
    print_row(name, f"{weights:,}", *(f"{time:.2f}" for time in times))


def main() -> None:
    os.environ["TRELLIS_PROGRAM"] = str(argument_parser(__doc__).parse_args().trellis)
    torch.set_num_threads(1)
    inputs = np.random.default_rng(1).normal(size=(ROWS, INPUTS))
    print_header("network", "weights", "export", "to_torch", "predict", "float64", "float32")
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in (("few", 20), ("all", ROWS)):
            with h5py.File(Path(folder, f"{name}.h5"), "w") as file:
                file["x"], file["y"] = inputs[:rows], inputs[:rows, :3]
        for name in NETWORKS:
            measure(name, Path(folder), inputs)


if __name__ == "__main__":
    main()
