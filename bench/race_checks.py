#!/usr/bin/env python3
"""Checks `trellis race` on its own suite, and measures its CPU time.

Adam under another name must tie with Adam, also where its rate is rescaled or its default is off,
and a rule that throws gradients away must lose. It needs the plugins of tests/race. With --tables
it prints the two tables of docs/optimizers.md instead.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Timed, argument_parser, childrens_seconds, print_header, print_row, timed

TIE = "no difference found"
CHECKS = {
    "adam_copy": ("a copy of Adam", TIE),
    "adam_in_hundredths": ("its rate and its default times 100", TIE),
    "adam_copy(factor=100)": ("its default 100 times too large", TIE),
    "adam_copy(factor=0.01)": ("its default 100 times too small", TIE),
    "adam_copy(factor=1.33)": ("every try midway between two of Adam's", TIE),
    "adam_copy(factor=7.5)": ("the same, from another first round", TIE),
    "adam_copy(every=4)": ("uses one gradient in four", "worse"),
}
OPTIMIZERS = (
    "sgd sgd(momentum=0.9) adam adamw nadam radam adamax adagrad adadelta rmsprop lion lamb "
    "adabelief ademamix prodigy schedule_free_adamw(schedule=none) muon"
)
ACTIVATIONS = "leaky_relu elu selu gelu silu mish softplus sigmoid tanh sin"


def race(program: Path, folder: Path, *words: str) -> Timed:
    command = [str(program.resolve()), "race", *words]
    done = timed(
        lambda: subprocess.run(command, cwd=folder, capture_output=True, text=True),
        childrens_seconds,
    )
    if done.result.returncode != 0:
        sys.exit(done.result.stderr)
    return done


def check(program: Path, folder: Path, plugins: Path, options: list[str]) -> bool:
    options = [*options, f"--plugin-path={plugins.resolve()}", "--format=json"]
    first = race(program, folder, "adam_copy", *options)
    again = race(program, folder, "adam", *options)
    print(f"A first race takes {first.cpu:.0f} s of CPU time, and the next {again.cpu:.0f} s.\n")
    print_header("Entrant", "It is", "Ahead", "Behind", "p", "Against `adam`")
    are_right = True
    for entrant, (meaning, expected) in CHECKS.items():
        done = race(program, folder, entrant, "--against=adam", *options)
        (duel,) = json.loads(done.result.stdout)["rivals"]
        counts = duel["tasks_ahead"], duel["tasks_behind"]
        print_row(f"`{entrant}`", meaning, *counts, f"{duel['p_holm']:.2g}", duel["outcome"])
        are_right &= duel["outcome"] == expected
    return are_right


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--quick", action="store_true", help="make quick races")
    parser.add_argument("--tables", action="store_true", help="race the built-in plugins")
    parser.add_argument("--plugins", type=Path, help="by default tests/race of the build")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the results")
    arguments = parser.parse_args()
    program, options = arguments.trellis, ["--quick"] * arguments.quick
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        if arguments.tables:
            for entrant, rivals in [("soap", OPTIMIZERS), ("relu", ACTIVATIONS)]:
                words = [entrant, "--against", rivals, "--table=tasks", "--format=markdown"]
                print(race(program, folder, *words, *options).result.stdout)
        elif not check(
            program, folder, arguments.plugins or program.parent / "../tests/race", options
        ):
            sys.exit("a verdict is wrong")


if __name__ == "__main__":
    main()
