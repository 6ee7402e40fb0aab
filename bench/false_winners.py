"""How often `trellis compare` names a winner where there is none, and finds one where there is.

A linear model meets one with 16 hidden units on many small tables. Where the labels are coin
tosses, neither can be more accurate on new rows. Where they are XOR-like, the hidden units win.
It ends with status 1 if a design has over 7% false winners, or finds under 90% of the true ones.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import Keys, argument_parser, ini, print_header, print_row, under

SEED_COUNTS = (8, 32, 128)
# Settings tried by the linear model and by the other. Each is a selection from one grid.
BUDGETS = {
    "1 : 1": "optimizer.lr == 0.05",
    "4 : 4": "optimizer.lr > 0",
    "1 : 4": 'model.hidden != "none" || optimizer.lr == 0.05',
}
TABLES_IN_A_GRID = 20

Columns = dict[str, np.ndarray]


def coin_tosses(random: np.random.Generator) -> Columns:
    a, b, c = random.normal(size=(3, 100))
    return {"a": a, "b": b, "c": c, "y": random.choice(["heads", "tails"], 100)}


def grouped_coin_tosses(random: np.random.Generator) -> Columns:
    """Twenty groups of five rows that are alike, with one toss for each group."""
    group = np.arange(100) // 5
    a, b, c = random.normal(size=(3, 20))[:, group] + random.normal(0, 0.2, (3, 100))
    tosses = random.choice(["heads", "tails"], 20)
    return {"group": group, "a": a, "b": b, "c": c, "y": tosses[group]}


def random_walk(random: np.random.Generator) -> Columns:
    close = 100 * np.exp(np.cumsum(random.normal(0, 0.01, 181)))
    margin = 1 + np.abs(random.normal(0, 0.005, (2, 180)))
    return {
        "date": np.datetime64("2020-01-01") + np.arange(180),
        "open": close[:-1],
        "high": np.maximum(close[:-1], close[1:]) * margin[0],
        "low": np.minimum(close[:-1], close[1:]) / margin[1],
        "close": close[1:],
    }


def xor_like(random: np.random.Generator) -> Columns:
    a, b, c = random.normal(size=(3, 120))
    return {"a": a, "b": b, "c": c, "y": np.where(a * b > 0, "same", "different")}


@dataclass(frozen=True)
class Design:
    name: str
    make_table: Callable[[np.random.Generator], Columns]
    dataset: Keys
    metric: str = "test_accuracy"
    seed_counts: tuple[int, ...] = SEED_COUNTS


WINDOWS: Keys = {"type": "prices", "train_days": 40, "test_days": 20, "validation": 0.2}
DESIGNS = [
    Design("coin tosses", coin_tosses, {}),
    Design("coin tosses, 5 folds", coin_tosses, {"folds": 5}),
    Design("coin tosses, 5 folds, no validation", coin_tosses, {"folds": 5, "validation": 0}),
    Design("coin tosses, no test rows", coin_tosses, {"test": 0}, "validation_accuracy"),
    Design("coin tosses, 5 fixed folds", coin_tosses, {"folds": 5, "seed": 1}, seed_counts=(8,)),
    Design("coin tosses, 20 groups", grouped_coin_tosses, {"group": "group", "ignore": "group"}),
    Design(
        "random walk, windows 10 days apart",
        random_walk,
        WINDOWS | {"stride": 10},
        seed_counts=(8,),
    ),
    Design("XOR-like", xor_like, {}),
    Design("XOR-like, 5 folds", xor_like, {"folds": 5}, seed_counts=(8,)),
]


def train(program: Path, design: Design, tables: range, folder: Path) -> Path:
    for table in tables:
        columns = design.make_table(np.random.default_rng(table))
        rows = [columns.keys(), *zip(*columns.values(), strict=True)]
        (folder / f"{table}.csv").write_text("".join(",".join(map(str, r)) + "\n" for r in rows))
    paths = ", ".join(f"{table}.csv" for table in tables)
    keys = (
        under("experiment", seeds=f"1..{max(design.seed_counts)}", precision="float32")
        | under("dataset", **({"type": "csv", "path": paths} | design.dataset))
        | under("model", type="mlp", hidden="none, 16")
        | under("optimizer", type="adam", lr="0.01, 0.02, 0.05, 0.1")
        | under("train", epochs=100, record_every=100)
    )
    grid, results = folder / "grid.ini", folder / f"{tables.start}.h5"
    grid.write_text(ini(keys))
    subprocess.run([program, "run", grid, "-o", results], check=True, capture_output=True)
    return results


def count_winners(program: Path, design: Design, results: Path, seeds: int, budget: str) -> int:
    """Each table counts alone, so Holm's correction over the tables of a grid is left out."""
    options = ["--by=model.hidden", f"--metric={design.metric}", "--table=pairs", "--format=json"]
    options += [f"--where=seed <= {seeds}", f"--where={budget}"]
    done = subprocess.run([program, "compare", results, *options], check=True, capture_output=True)
    return sum(
        pair["p_uncorrected"] is not None
        and pair["p_uncorrected"] < 0.05
        and (design.make_table is not xor_like or pair["first"] == "16")
        for pair in json.loads(done.stdout)
    )


def winning_shares(program: Path, design: Design, tables: int) -> np.ndarray:
    """[seed count][budget]"""
    winners = np.zeros((len(design.seed_counts), len(BUDGETS)))
    for first in range(0, tables, TABLES_IN_A_GRID):
        with tempfile.TemporaryDirectory() as folder:
            some = range(first, min(first + TABLES_IN_A_GRID, tables))
            results = train(program, design, some, Path(folder))
            winners += [
                [count_winners(program, design, results, seeds, it) for it in BUDGETS.values()]
                for seeds in design.seed_counts
            ]
    return winners / tables


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--tables", type=int, default=200, help="tables of each design")
    parser.add_argument("--only", default="", help="the designs whose names hold this text")
    arguments = parser.parse_args()
    print_header("Tables", "Seeds", *(f"Winners, {budget} settings" for budget in BUDGETS))
    is_sound = True
    for design in (design for design in DESIGNS if arguments.only in design.name):
        shares = winning_shares(arguments.trellis, design, arguments.tables)
        for seeds, row in zip(design.seed_counts, shares, strict=True):
            print_row(design.name, seeds, *(f"{share:.1%}" for share in row))
        is_sound &= shares.min() >= 0.9 if design.make_table is xor_like else shares.max() <= 0.07
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
