"""A table with text and missing cells, and experiments on it."""

import numpy as np
from grids import ini

HEADER = "age,soil,rain,label,kind,height,tall"
SOILS, LABELS, KINDS = ["clay", "sand", "tørv"], ["None", "a b"], ["fir", "oak", "yew, old"]
# Of the four features. The last rows lack a number, lack a text, and have an unknown text.
NEW_ROWS = [
    [12.5, "sand", 1.7e9, "a b"],
    [80.0, "tørv", 1.7e9 + 300, "None"],
    [3.0, "clay", 1.7e9 - 250, "a b"],
    [np.nan, "clay", 1.7e9, "a b"],
    [40.0, "NA", 1.7e9, ""],
    [40.0, "loam", 1.7e9, "a b"],
]


def write_tables(folder):
    draw = np.random.default_rng(2)
    lines = [HEADER]
    for row in range(60):
        age, rain, soil = draw.uniform(1, 90), draw.normal(0, 200), row % 3
        kind, height = KINDS[(soil + (age > 60)) % 3], 1000 + age * 30 + rain
        cells = [age if row % 11 else "", SOILS[soil], 1.7e9 + rain, LABELS[row % 2]]
        lines.append(",".join(map(str, [*cells, f'"{kind}"', height, 2 + 5 * (age > 45)])))
    (folder / "trees.csv").write_text("\n".join(lines) + "\n")
    rows = [",".join(map(str, row)) for row in [HEADER.split(",")[:4], *NEW_ROWS]]
    (folder / "new.csv").write_text("\n".join(rows) + "\n")


def on_table(target, train=None, model=None, **dataset):
    return ini(
        experiment={"seeds": "1..3"},
        dataset={"type": "csv", "path": "trees.csv", "features": "age soil rain label"}
        | ({"target": target} if target else {})
        | dataset,
        model={"type": "mlp", "hidden": (3, 6)} | (model or {}),
        optimizer={"type": "adam", "lr": 0.05},
        train={"epochs": 30} | (train or {}),
    )


def write_series(trellis, model, **dataset):
    """Results with a history of 4, and the rows of their table, whose numbers are exact floats."""
    draw = np.random.default_rng(3)
    rows = [[*(draw.integers(99, size=2) / 4).tolist(), SOILS[day % 3]] for day in range(50)]
    lines = ["level,flow,soil", *(",".join(map(str, row)) for row in rows)]
    trellis.write("series.csv", "\n".join(lines) + "\n")
    text = ini(
        experiment={"seeds": "1..2"},
        dataset={"type": "csv", "path": "series.csv", "target": "level", "history": 4} | dataset,
        model={"type": "network"} | model,
        optimizer={"type": "adam", "lr": 0.05},
        train={"epochs": 5},
    )
    return trellis.run(text), rows
