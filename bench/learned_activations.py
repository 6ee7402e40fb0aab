"""CPU seconds to train with a learned `formula`, beside the same activation as a plugin."""

from harness import argument_parser, ini, print_header, print_row, run_trellis, under

SNAKE = '"x + sin(a * x)^2 / a"'
CALLS = ["snake(learn_each=a)", f"formula({SNAKE})", f"formula({SNAKE}, learn_each=a)"]
GRIDS = {
    "16 runs, float32": under("experiment", seeds="1..16", precision="float32")
    | under("train", epochs=60),
    "1 run, float64": under("train", epochs=500),
}


def main() -> None:
    program = argument_parser(__doc__).parse_args().trellis
    print_header("activation", *GRIDS)
    for call in CALLS:
        keys = under("dataset", type="runge", points=256) | under("optimizer", type="adam")
        keys |= under("model", type="network", layers=f"repeat(2, dense(32) {call}) dense")
        keys |= under("train", record_every=1000)
        times = [run_trellis(program, ini(keys | grid)).cpu for grid in GRIDS.values()]
        print_row(call, *(f"{time:.3f}" for time in times))


if __name__ == "__main__":
    main()
