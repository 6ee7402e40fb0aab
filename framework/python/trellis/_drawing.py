"""Draws tables of the program with matplotlib. Colours, fonts and sizes are the user's style's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colors
from matplotlib.axes import Axes

from .errors import InputError

LINE_STYLES = ("-", "--", ":", "-.")
MOST_TICKS = 12


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def shown(value: Any) -> str:
    """As text that matplotlib neither takes for a formula nor hides from a legend."""
    text = f"{value:.4g}" if isinstance(value, float) and not value.is_integer() else str(value)
    text = text.removesuffix(".0") if isinstance(value, float) else text
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def spans_decades(values: Any, factor: float) -> bool:
    finite = np.asarray(values)[np.isfinite(values)]
    return bool(finite.size and finite.min() > 0 and finite.max() / factor >= finite.min())


def as_numbers(values: pd.Series) -> pd.Series | None:
    """A layer's width, say, is stored as text."""
    numbers = pd.to_numeric(values, errors="coerce")
    return None if numbers.isna().any() else numbers


def telling_keys(table: pd.DataFrame, given: Sequence[str], lines: pd.Series) -> list[str]:
    """`given`, and as few more axes as tell the lines apart. Those of the datasets come first."""
    firsts = table[~lines.duplicated()]
    keys = list(given)

    def told_apart(by: list[str]) -> int:
        return len(firsts[by].drop_duplicates()) if by else 1

    for key in table.columns[: table.columns.get_loc("metric")].drop("problem", errors="ignore"):
        if key not in keys and told_apart([*keys, key]) > told_apart(keys):
            keys.append(key)
    return keys


def groups_of(table: pd.DataFrame, keys: list[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each with its label, in the table's order."""
    if not keys:
        yield "", table
        return
    for _, rows in table.groupby(keys, sort=False, dropna=False):
        yield ", ".join(shown(rows[key].iloc[0]) for key in keys if rows[key].notna().any()), rows


def add_legend(ax: Axes, keys: Sequence[str]) -> None:
    if ax.get_legend_handles_labels()[1]:
        ax.legend(title=shown(", ".join(keys)))


class Spreads:
    """Draws statistics with their quartiles. A failure is infinite, and is drawn at the edge."""

    def __init__(self, ax: Axes, table: pd.DataFrame, statistic: str, log_y: bool | None) -> None:
        if statistic not in ("median", "mean"):
            raise InputError(f"the statistic is 'median' or 'mean', not {statistic!r}")
        self._ax = ax
        self._statistic = statistic
        if log_y or (log_y is None and spans_decades(table[statistic], 30)):
            ax.set_yscale("log")
        values = table[[statistic, "q1", "q3"]].to_numpy(float)
        values = values[np.isfinite(values) & ((values > 0) | (ax.get_yscale() != "log"))]
        self._edges = (values.min(), values.max()) if values.size else (1, 1)
        ax.set_ylabel(shown(", ".join(table["metric"].unique())))

    def line(self, x: Any, rows: pd.DataFrame, band: bool, **style: Any) -> Any:
        centre = rows[self._statistic].to_numpy(float)
        (line,) = self._ax.plot(x, np.where(np.isfinite(centre), centre, np.nan), **style)
        low, high = (rows[name].clip(*self._edges) for name in ("q1", "q3"))
        if band and (line.get_linestyle() == "None" or len(rows) == 1):
            self._ax.vlines(x, low, high, color=line.get_color())
        elif band:
            self._ax.fill_between(x, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
        return line

    def mark_failures(self, x: Any, rows: pd.DataFrame, colour: Any) -> None:
        centre = rows[self._statistic].to_numpy(float)
        if (failed := np.isinf(centre)).any():
            heights = np.where(centre[failed] > 0, 0.97, 0.03)
            place = self._ax.get_xaxis_transform()
            self._ax.plot(np.asarray(x)[failed], heights, "x", color=colour, transform=place)


def draw_curves(
    spreads: Spreads,
    ax: Axes,
    table: pd.DataFrame,
    by: list[str],
    metrics: list[str],
    band: bool,
    style: dict[str, Any],
) -> None:
    axes = list(table.columns[: table.columns.get_loc("metric")])
    tick = table.columns[len(axes) + 1]
    settings = table.groupby(axes, dropna=False).ngroup() if axes else pd.Series(0, table.index)
    keys = telling_keys(table, by, settings)
    for label, rows in groups_of(table, keys):
        own: dict[str, Any] = {}
        for index, metric in enumerate(metrics):
            curve = rows[rows["metric"] == metric]
            own["label"] = label
            if len(metrics) > 1:
                own["label"] = ", ".join(filter(None, [label, shown(metric)]))
                own |= {"linestyle": LINE_STYLES[index % 4]} if keys else {}
            line = spreads.line(curve[tick], curve, band, **merged(own, style))
            own |= {"color": line.get_color()} if keys else {}
    ax.set_xlabel(tick)
    add_legend(ax, keys)


def merged(own: dict[str, Any], style: dict[str, Any]) -> dict[str, Any]:
    """The user's keywords win, under any of their names, such as `ls`."""
    from matplotlib import cbook, lines

    return own | cbook.normalize_kwargs(style, lines.Line2D)


def draw_sensitivity(
    spreads: Spreads,
    ax: Axes,
    table: pd.DataFrame,
    key: str,
    by: list[str],
    log_x: bool | None,
    style: dict[str, Any],
) -> None:
    # If the key chooses the dataset, a line goes across the problems.
    if table.groupby("problem")[key].nunique().max() == 1:
        lines = table.groupby([key, *by]).cumcount().astype(str)
        others = table.drop(columns=key)[table[key] == table[key].iloc[0]]
    else:
        lines = table["problem"].astype(str)
        others = table.drop(columns=key)
    lines = pd.concat([lines, table[by]], axis=1).astype(str).agg("|".join, axis=1)
    keys = telling_keys(others, by, lines[others.index])
    groups = list(groups_of(table, keys))
    numbers = as_numbers(table[key])
    names = list(table[key].unique())
    for index, (label, rows) in enumerate(groups):
        own = {"label": label, "marker": "o"}
        if numbers is None:
            x = rows[key].map(names.index) + (index - (len(groups) - 1) / 2) * 0.5 / len(groups)
            own["linestyle"] = "none"
        else:
            x = numbers[rows.index].sort_values()
        line = spreads.line(x, rows.loc[x.index], True, **merged(own, style))
        spreads.mark_failures(x, rows.loc[x.index], line.get_color())
    if numbers is None:
        ax.set_xticks(range(len(names)), map(shown, names))
        ax.set_xlim(-0.5, len(names) - 0.5)
    else:
        if log_x or (log_x is None and is_geometric(np.unique(numbers))):
            ax.set_xscale("log")
        if numbers.nunique() <= 8:
            ax.set_xticks(numbers.unique(), map(shown, numbers.unique().tolist()))
            ax.set_xticks([], minor=True)
    ax.set_xlabel(shown(key))
    add_legend(ax, keys)


def is_geometric(values: np.ndarray) -> bool:
    """Whether sorted values are spaced more evenly on a log scale."""
    if len(values) < 3 or values[0] <= 0:
        return False
    unevenness = [np.std(gaps / np.mean(gaps)) for gaps in np.diff([np.log(values), values])]
    return bool(unevenness[0] < unevenness[1])


def draw_heat_map(
    ax: Axes,
    table: pd.DataFrame,
    keys: tuple[str, str],
    statistic: str,
    colorbar: bool,
    style: dict[str, Any],
) -> None:
    if table.duplicated(list(keys)).any():
        raise InputError("a heat map shows one dataset and loss; choose one with `where`")
    places = []
    for key, axis in zip(keys, (ax.xaxis, ax.yaxis), strict=True):
        numbers = as_numbers(table[key])
        codes, names = pd.factorize(
            table[key] if numbers is None else numbers, sort=numbers is not None
        )
        step = -(-len(names) // MOST_TICKS) if numbers is not None else 1
        axis.set_ticks(range(0, len(names), step), [shown(name) for name in names.tolist()[::step]])
        axis.set_label_text(shown(key))
        places.append(codes)
    across, down = places
    values = np.full((down.max() + 1, across.max() + 1), np.nan)
    values[down, across] = table[statistic]
    if not {"norm", "vmin", "vmax"} & set(style) and spans_decades(values, 30):
        style = style | {"norm": "log"}
    style = {"rasterized": values.size > 2500, **style}
    ax.grid(False)
    mesh = ax.pcolormesh(
        *(np.arange(length + 1) - 0.5 for length in values.shape[::-1]),
        np.ma.masked_invalid(values),
        **style,
    )
    if (failed := np.isinf(values)).any() and max(values.shape) <= 50:
        ax.plot(*np.nonzero(failed)[::-1], "x", color="0.5")
    if max(values.shape) <= 8:
        for row, column in zip(*np.nonzero(np.isfinite(values)), strict=True):
            fill = colors.to_rgb(tuple(mesh.to_rgba(values[row, column])))
            ink = "black" if np.dot(fill, (0.299, 0.587, 0.114)) > 0.5 else "white"
            text = f"{values[row, column]:.3g}"
            ax.text(column, row, text, color=ink, ha="center", va="center", fontsize="small")
    if colorbar and np.isfinite(values).any():
        ax.figure.colorbar(mesh, ax=ax, label=shown(", ".join(table["metric"].unique())))


def draw_profile(ax: Axes, table: pd.DataFrame, by: list[str], style: dict[str, Any]) -> None:
    factors = table["factor"][np.isfinite(table["factor"])].to_numpy()
    end = factors.max(initial=1.5) ** 1.1
    for label, steps in groups_of(table, ["method"]):
        steps = steps[np.isfinite(steps["factor"])]
        shares = [0, *steps["share"]]
        own = {"label": label, "drawstyle": "steps-post"}
        ax.plot([1, *steps["factor"], end], [*shares, shares[-1]], **merged(own, style))
    ax.set_xscale("log")
    ax.set(xlim=(1, end), ylim=(0, 1.02), xlabel="factor from the best", ylabel="share of tasks")
    add_legend(ax, by)
