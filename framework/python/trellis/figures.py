"""The figures of `Results`. The program computes their numbers, and matplotlib draws them."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from ._experiment import Where
from .errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Names = str | Sequence[str] | None
Statistic = Literal["median", "mean"]
MOST_CURVES = 10


def listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or [])


class Figures(abc.ABC):
    """Each method draws into `ax`, or else into a new figure, and returns the axes.

    `log_x` and `log_y` are chosen from the values unless they are given. Further keywords go to
    matplotlib's `plot`, or for a heat map to `pcolormesh`.
    """

    @abc.abstractmethod
    def _table(self, command: str, **options: Any) -> pd.DataFrame: ...

    def best(
        self, by: Names = None, *, metric: str | None = None, where: Where = None
    ) -> pd.DataFrame:
        """The best setting of each dataset, or at each value of the keys `by`, with its quartiles.

        A test metric never chooses: the same quantity on the validation rows does.
        """
        return self._table("export", table="best", by=by, metric=metric, where=where)

    def plot_curves(
        self,
        by: Names = None,
        *,
        metric: Names = None,
        where: Where = None,
        ax: Axes | None = None,
        statistic: Statistic = "median",
        band: bool = True,
        log_x: bool = False,
        log_y: bool | None = None,
        **style: Any,
    ) -> Axes:
        """Learning curves of the best setting at each value of `by`, with their quartiles as bands.

        Without `by`, it draws every setting if there are at most ten, and else the best. `metric`
        is one recorded metric or several; by default it is the one that ranks.
        """
        from . import _drawing

        ranked = self._table("summary", where=where, top=MOST_CURVES + 1)
        ranking = ranked["metric"].iloc[0]
        only_best = ranking if not by and len(ranked) > MOST_CURVES else None
        table = self._table("export", table="curves", by=by, metric=only_best, where=where)
        metrics = listed(metric) or [ranking]
        recorded = list(table["metric"].unique())
        if absent := [name for name in metrics if name not in recorded]:
            raise InputError(f"there is no curve of {absent[0]}, only of {', '.join(recorded)}")
        table = table[table["metric"].isin(metrics)]
        ax = _drawing.axes_or_new(ax)
        if log_x:
            ax.set_xscale("log", nonpositive="mask")
        spreads = _drawing.Spreads(ax, table, statistic, log_y)
        _drawing.draw_curves(spreads, ax, table, listed(by), metrics, band, style)
        return ax

    def plot_sensitivity(
        self,
        key: str,
        by: Names = None,
        *,
        metric: str | None = None,
        where: Where = None,
        ax: Axes | None = None,
        statistic: Statistic = "median",
        log_x: bool | None = None,
        log_y: bool | None = None,
        **style: Any,
    ) -> Axes:
        """The final metric of the best setting at each value of `key`, with its quartiles.

        Each value of `by` gets a line. A cross at the edge marks a value whose runs failed.
        """
        from . import _drawing

        table = self.best([key, *listed(by)], metric=metric, where=where)
        ax = _drawing.axes_or_new(ax)
        spreads = _drawing.Spreads(ax, table, statistic, log_y)
        _drawing.draw_sensitivity(spreads, ax, table, key, listed(by), log_x, style)
        return ax

    def plot_heat_map(
        self,
        x: str,
        y: str,
        *,
        metric: str | None = None,
        where: Where = None,
        ax: Axes | None = None,
        statistic: Statistic = "median",
        colorbar: bool = True,
        **style: Any,
    ) -> Axes:
        """The final metric of the best setting at each pair of values of two keys.

        A cell whose runs failed is blank, with a cross.
        """
        from . import _drawing

        table = self.best([x, y], metric=metric, where=where)
        ax = _drawing.axes_or_new(ax)
        _drawing.draw_heat_map(ax, table, (x, y), statistic, colorbar, style)
        return ax

    def plot_profile(
        self,
        by: str | None = None,
        *,
        metric: str | None = None,
        where: Where = None,
        ax: Axes | None = None,
        **style: Any,
    ) -> Axes:
        """The performance profile of a race, or of the values of `by` over several datasets.

        For each tuned method, it shows the share of tasks on which that method is within a factor
        of the best.
        """
        from . import _drawing

        table = self._table("compare", table="profile", by=by, metric=metric, where=where)
        ax = _drawing.axes_or_new(ax)
        _drawing.draw_profile(ax, table, listed(by), style)
        return ax
