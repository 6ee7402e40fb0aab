#!/usr/bin/env python3
"""Trains the studies of docs/studies.md, prints their figures, and takes their pictures again.

A picture is the top of the study's report, as Chromium shows it. Results that are already in the
folder are not trained again, and their time is then the one that they store.
"""

import base64
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
from harness import argument_parser, print_header, print_row

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests/analysis"))
from browser import Browser  # noqa: E402

FINDINGS_BOX = """(() => {
  const boxes = [...document.querySelectorAll("#findings figure")].map((figure) =>
    figure.getBoundingClientRect());
  const [x, y] = ["left", "top"].map((side) => Math.min(...boxes.map((box) => box[side])));
  const [right, bottom] = ["right", "bottom"].map((side) =>
    Math.max(...boxes.map((box) => box[side])));
  return {x, y, width: right - x, height: bottom - y};
})()"""


def column(file: h5py.File, name: str) -> np.ndarray:
    values = file[name][()]
    if values.dtype.kind == "S":
        return np.array([row.tobytes().rstrip(b"\0").decode() for row in values])
    return values


def span(values: np.ndarray, digits: int = 3) -> str:
    return f"{np.min(values):.{digits}g} to {np.max(values):.{digits}g}"


def mnist1d(file: h5py.File) -> str:
    labels, permuted = (
        column(file, f"parameters/{key}") for key in ("model.label", "dataset.permuted")
    )
    accuracy = 100 * column(file, "metrics/test_accuracy")
    medians = (
        f"{label}{' permuted' * (flag == 'true')} "
        f"{np.median(accuracy[(labels == label) & (permuted == flag)]):.1f}"
        for flag in ("false", "true")
        for label in dict.fromkeys(labels)
    )
    return "median test accuracy, %: " + ", ".join(medians)


def double_descent(file: h5py.File) -> str:
    widths = column(file, "parameters/variables.width")
    errors = 100 * column(file, "metrics/test_error_rate")
    means = (f"{width:g}: {errors[widths == width].mean():.1f}" for width in np.unique(widths))
    return "mean test error, %, at width " + ", ".join(means)


def grokking(file: h5py.File) -> str:
    train, test = (column(file, f"trajectories/{split}_accuracy") for split in ("train", "test"))
    memorised = np.argmax(train > 0.99, axis=1)
    return (
        f"training accuracy passes 99% at step {span(memorised)}, with a test accuracy of "
        f"{span(100 * test[np.arange(len(test)), memorised], 2)}%; that passes 50% at step "
        f"{span(np.argmax(test > 0.5, axis=1))} and 99% at {span(np.argmax(test > 0.99, axis=1))}"
    )


def edge_of_stability(file: h5py.File) -> str:
    rates = column(file, "parameters/optimizer.lr")[:, None]
    ratios = column(file, "trajectories/sharpness") * rates / 2
    late = ratios[:, column(file, "trajectories/epoch") >= 16_000]
    return (
        f"sharpness × lr / 2 is {span(ratios[:, 0])} at first, and {span(late)} from step 16,000 "
        f"(median {np.median(late):.3f})"
    )


def superposition(file: h5py.File) -> str:
    is_sparse = column(file, "parameters/dataset.probability") < 1
    features = column(file, "weights/values").reshape(len(is_sparse), -1)[:, :10].reshape(-1, 2, 5)
    norms = np.linalg.norm(features, axis=1)
    angles = np.sort(np.degrees(np.arctan2(features[:, 1], features[:, 0])))
    gaps = np.diff(angles, append=angles[:, :1] + 360)
    is_pentagon = is_sparse & (norms > 1).all(1) & (np.abs(gaps - 72) < 10).all(1)
    return (
        f"a pentagon in {is_pentagon.sum()} of {is_sparse.sum()} seeds, with norms "
        f"{norms[is_pentagon].mean():.3f} ± {norms[is_pentagon].std():.3f}; with dense features "
        f"the squared norms sum to {(norms[~is_sparse] ** 2).sum(1).mean():.2f}"
    )


def plasticity(file: h5py.File) -> str:
    has_finished = column(file, "status") == "finished"
    errors = column(file, "trajectories/batch_loss")[has_finished]
    steps = column(file, "trajectories/epoch")
    first, last = (errors[:, window].mean(1) for window in (steps == 20_000, steps > 900_000))
    return (
        f"mean error ± standard error of {len(errors)} finished runs: "
        f"{first.mean():.2f} ± {first.std() / len(first) ** 0.5:.2f} in the first 20,000 steps, "
        f"{last.mean():.2f} ± {last.std() / len(last) ** 0.5:.2f} in the last 100,000"
    )


def adding(file: h5py.File) -> str:
    cells, losses = column(file, "parameters/variables.cell"), column(file, "metrics/test_loss")
    return "test loss: " + ", ".join(
        f"{cell} {span(losses[cells == cell])}" for cell in np.unique(cells)
    )


def fractal(file: h5py.File) -> str:
    first = column(file, "trajectories/train_loss")[0, 0]
    is_finite = column(file, "status") != "diverged"
    trains = is_finite & (column(file, "metrics/batch_loss") < first)
    rates = column(file, "parameters/variables.output_rate")
    edge = min(rate for rate in np.unique(rates) if trains[rates == rate].mean() < 0.5)
    return (
        f"the first loss is {first:.4f}; {100 * (1 - trains.mean()):.1f}% diverge, and "
        f"{100 * (1 - is_finite.mean()):.1f}% are not finite; "
        f"most do from an output rate of {edge:.0f}"
    )


STUDIES: dict[str, Callable[[h5py.File], str]] = {
    study.__name__: study
    for study in (
        *(mnist1d, double_descent, grokking, edge_of_stability),
        *(superposition, plasticity, adding, fractal),
    )
}


def take_picture(browser: Browser, page: Path, picture: Path) -> None:
    browser.open(page, width=1440, height=1600)
    browser.value("""document.querySelectorAll("figure button").forEach((each) => each.remove())""")
    box = browser.value(FINDINGS_BOX) | {"scale": 1}
    shot = browser.call("Page.captureScreenshot", format="webp", quality=90, clip=box)
    picture.write_bytes(base64.b64decode(shot["data"]))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("names", nargs="*", help=f"only these of {', '.join(STUDIES)}")
    parser.add_argument("--results", type=Path, default=ROOT / "results", help="their folder")
    parser.add_argument("--pictures", type=Path, default=ROOT / "docs/studies", help="their folder")
    arguments = parser.parse_args()
    arguments.pictures.mkdir(exist_ok=True)

    def trellis(*words: object) -> None:
        subprocess.run([arguments.trellis, *map(str, words)], check=True, stdout=subprocess.DEVNULL)

    print_header("Study", "CPU seconds of training", "Measured")
    with tempfile.TemporaryDirectory() as folder:
        browser = Browser(shutil.which("chromium"), Path(folder, "profile"))
        for name in arguments.names or STUDIES:
            results, page = arguments.results / f"{name}.h5", arguments.results / f"{name}.html"
            trellis("run", ROOT / f"experiments/{name}.ini", "-o", results)
            with h5py.File(results) as file:
                print_row(name, f"{file['metrics/seconds'][()].sum():.1f}", STUDIES[name](file))
            trellis("report", results, "-o", page)
            take_picture(browser, page, arguments.pictures / f"{name}.webp")
        browser.close()


if __name__ == "__main__":
    main()
