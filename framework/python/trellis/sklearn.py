"""Estimators for scikit-learn that search a grid by cross-validation and refit its best setting."""

from __future__ import annotations

import dataclasses
import functools
import numbers
import re
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ._binary import Column, Table, write_table
from ._data import table_of
from ._experiment import Sections, sections_of
from ._program import FilePath
from ._progress import Display
from .errors import InputError
from .results import Results
from .training import run

__all__ = ["DEFAULT_GRID", "GridClassifier", "GridRegressor"]

DEFAULT_GRID: Sections = {
    "model": {"type": "mlp", "hidden": [16, 64]},
    "optimizer": {"type": "adam", "lr": [0.003, 0.01, 0.03]},
    "train": {"epochs": 200, "batch": 128, "patience": 20},
}
# Measuring after every epoch would take a third of the time of a search.
RECORDED_EPOCHS = [digit * 10**power for power in range(6) for digit in (1, 2, 5)]


class _OwnResults(Results):
    """Results whose temporary file lives as long as they do, and goes with them into a pickle."""

    def __init__(self, content: bytes, plugin_path: Sequence[FilePath]) -> None:
        folder = tempfile.mkdtemp(prefix="trellis-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        super().__init__(Path(folder, "results.h5"), plugin_path)
        self.path.write_bytes(content)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path.read_bytes(), self.plugin_path)


class _RivalryCheck(Display):
    """Stops a search as soon as the program lists an axis whose values cannot compete."""

    def __init__(self, metric: str | None) -> None:
        self._metric = metric

    def note(self, line: str) -> None:
        axis = re.match(r"(\S+)  ", line)
        key = axis[1] if axis else ""
        if key.startswith("dataset.") and key not in ("dataset.fold", "dataset.cv_fold"):
            raise InputError(f"{key}: settings with different data do not compete; choose one")
        is_by_loss = (self._metric or "_loss").endswith("_loss")
        if (key.startswith("train.loss") and is_by_loss) or (
            key == "train.watch" and not self._metric
        ):
            raise InputError(
                f"{key}: settings that are judged differently do not compete; choose one value, or "
                "a `metric` that they share, such as validation_accuracy or validation_rmse"
            )


def _add_metric(sections: Sections, name: str) -> None:
    """To every list that is `train.metrics`, and as the list of the settings that have none."""
    sections.setdefault("train", {}).setdefault("metrics", None)
    for heading, keys in sections.items():
        key = "metrics" if heading.partition(".")[0] == "train" else "train.metrics"
        if key in keys:
            listed = [keys[key]] if isinstance(keys[key], str) else keys[key] or []
            keys[key] = [*listed, name]


class _GridEstimator(BaseEstimator):
    """Parameters:
        grid: An experiment as `trellis.run` takes it, without the data. Sections that it lacks come
            from `DEFAULT_GRID`, and so do the types of the model and the optimizer.
        cv: The number of folds. They are stratified by class.
        seeds: How many seeds each setting is trained with. The refitted networks are averaged.
        metric: The metric that chooses the best setting; by default `validation_loss`. Any metric
            plugin will do, as in `validation_auc`.
        random_state: The first seed.
        threads: By default, every core trains.
        plugin_path: Folders with your own plugins.

    Attributes:
        results_: The runs of the search, as `trellis.Results`.
        refit_: The runs of the best setting on all rows, which `predict` uses.
        cv_results_: The summary of the search, best first.
        best_params_: The values that the best setting has on the grid's axes.
        best_score_: Its median of the metric. For a loss, lower is better.

    `X` may have missing cells, and as a DataFrame columns of text or categories. A category that
    `fit` has not seen counts as missing. The estimator and its pickle hold no training data.
    """

    results_: Results
    refit_: Results

    def __init__(
        self,
        grid: Mapping[str, Any] | None = None,
        *,
        cv: int = 5,
        seeds: int = 1,
        metric: str | None = None,
        random_state: Any = 1,
        threads: int | None = None,
        plugin_path: FilePath | Sequence[FilePath] | None = None,
    ) -> None:
        self.grid = grid
        self.cv = cv
        self.seeds = seeds
        self.metric = metric
        self.random_state = random_state
        self.threads = threads
        self.plugin_path = plugin_path

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "refit_")

    def _inputs(self, X: Any, is_training: bool) -> Any:
        """As an array, or as a frame whose columns are named by their places."""
        is_mixed = isinstance(X, pd.DataFrame) and any(
            dtype.kind not in "biuf" for dtype in X.infer_objects().dtypes
        )
        if is_training:
            self.categories_: dict[int, pd.Index] = {}
        if not is_mixed and not self.categories_:
            return validate_data(
                self,
                X,
                reset=is_training,
                accept_sparse="csr",
                ensure_all_finite="allow-nan",
                ensure_min_samples=2 if is_training else 1,
            )
        validate_data(self, X, reset=is_training, skip_check_array=True)
        columns = {}
        for place, (_, values) in enumerate(pd.DataFrame(X).infer_objects().items()):
            if is_training and values.dtype.kind not in "biuf":
                self.categories_[place] = pd.Index(values.dropna().astype(object).unique())
            if place in self.categories_:
                known = values.astype(object).where(values.isin(self.categories_[place]))
                values = known.astype("category")
            columns[f"x{place + 1}"] = values.reset_index(drop=True)
        return pd.DataFrame(columns)

    def _experiment(self) -> Sections:
        sections = sections_of(self.grid or {})
        for name, defaults in DEFAULT_GRID.items():
            if any(heading.startswith(f"{name}.") for heading in sections):
                continue
            keys = sections.setdefault(name, dict(defaults))
            if "type" in defaults:
                keys.setdefault("type", defaults["type"])
        first = self.random_state
        if not isinstance(first, numbers.Integral):
            first = check_random_state(first).randint(2**31)
        seeds = range(int(first), int(first) + self.seeds)
        own = sections.get("experiment", {})
        sections["experiment"] = {"seeds": seeds, "precision": "float32"} | own
        if not any(
            key.endswith(("record_at", "record_every"))
            for keys in sections.values()
            for key in keys
        ):
            sections.setdefault("train", {})["record_at"] = RECORDED_EPOCHS
        return sections

    def _search(self, sections: Sections, out: Path) -> Results:
        """Refuses a search without one best setting before it trains, not after."""
        train = functools.partial(
            run,
            sections,
            out=out,
            threads=self.threads,
            plugin_path=self.plugin_path,
            progress=_RivalryCheck(self.metric),
        )
        if self.metric is None:
            return train()
        split, _, name = self.metric.partition("_")
        if split == "test":
            raise InputError(f"metric={self.metric!r}: test rows must not choose the setting")
        # The program checks a figure's metric against those that the grid measures.
        sections["report.search"] = {"metric": self.metric}
        try:
            return train()
        except InputError as error:
            if not (found := re.match(r"metric = [^:]*: (.*)", str(error))):
                raise
            if split not in ("train", "validation") or name == "loss":
                raise InputError(f"metric={self.metric!r}: {found[1]}") from None
        _add_metric(sections, name)
        return train()

    def _fit(self, inputs: Any, targets: Table, task: str, groups: Any) -> None:
        if not isinstance(self.cv, numbers.Integral) or self.cv < 2:
            raise InputError(f"cv is the number of folds, at least 2, and not {self.cv!r}")
        table = table_of(inputs)
        width = len(table.columns)
        names = [f"x{place + 1}" for place in range(width)]
        table.columns = [
            dataclasses.replace(c, name=n) for c, n in zip(table.columns, names, strict=True)
        ]
        dataset: dict[str, Any] = {
            "type": "csv",
            "features": range(1, width + 1),
            "target": [column.name for column in targets.columns],
            "task": task,
        }
        table = Table(table.columns + targets.columns, table.blocks + targets.blocks)
        if groups is not None:
            table.columns.append(Column("group"))
            table.blocks.append(pd.factorize(column_or_1d(groups))[0][:, None])
            dataset["group"] = "group"
        sections = self._experiment()
        sections["dataset"] = (
            {"cv": self.cv, "test": 0, "missing": "mean"} | sections.get("dataset", {}) | dataset
        )
        # As a file of its own, the data is not kept in the results, and so stays out of a pickle.
        with tempfile.TemporaryDirectory(prefix="trellis-") as folder:
            sections["dataset"]["path"] = write_table(table, Path(folder))
            search = self._search(sections, Path(folder, "search.h5"))
            refit = search.refit(metric=self.metric, threads=self.threads, progress=False)
            self.results_, self.refit_ = (
                _OwnResults(each.path.read_bytes(), each.plugin_path) for each in (search, refit)
            )
        self.cv_results_ = self.results_.summary(metric=self.metric)
        if (self.cv_results_["rank"] == 1).sum() > 1:
            raise InputError("settings with different losses or data do not compete; choose one")
        best = self.cv_results_[:1].to_dict("records")[0]
        axes = self.cv_results_.loc[:, "rank":"metric"].columns[1:-1]
        # A single layer's width is stored as text, as `32x32` is.
        self.best_params_ = {
            key: int(best[key]) if key == "model.hidden" and best[key].isdigit() else best[key]
            for key in axes
            if not pd.isna(best[key])
        }
        self.best_score_ = best["median"]

    def _answers(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        answers = self.refit_.predict(self._inputs(X, is_training=False))
        if "note" in answers:
            raise InputError(answers["note"].dropna().iloc[0])
        return answers


def _checked_targets(y: Any, dtype: type | None) -> np.ndarray:
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None")
    if isinstance(y, pd.Series | pd.DataFrame | pd.api.extensions.ExtensionArray) and dtype is None:
        # scikit-learn would make floats of pandas' own booleans and integers.
        labels = pd.DataFrame(y)
        if labels.notna().all(axis=None):
            y = labels.astype(object).infer_objects().to_numpy().reshape(y.shape)
    return check_array(y, ensure_2d=False, dtype=dtype, input_name="y")


def _gives_probabilities(estimator: GridClassifier) -> bool:
    losses = (
        keys.get("loss", keys.get("train.loss"))
        for keys in sections_of(estimator.grid or {}).values()
    )
    return all(loss is None or np.all(np.asarray(loss) == "cross_entropy") for loss in losses)


class GridClassifier(ClassifierMixin, _GridEstimator):
    __doc__ = f"""Tunes a classifier over a grid, as `GridSearchCV` does with `MLPClassifier`.

    {_GridEstimator.__doc__}"""

    def fit(self, X: Any, y: Any, groups: Any = None) -> GridClassifier:
        """Rows with the same value of `groups` stay in one fold."""
        inputs = self._inputs(X, is_training=True)
        y = column_or_1d(_checked_targets(y, dtype=None), warn=True)
        check_consistent_length(inputs, y, groups)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError("y has only one class")
        targets = Table([Column("y", holds_categories=True)], [labels[:, None]])
        self._fit(inputs, targets, "classification", groups)
        self.classes_ = classes
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row."""
        labels = self._answers(X)["y"].to_numpy(int)
        return self.classes_[labels]

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """[row, class], with the classes in the order of `classes_`."""
        answers = self._answers(X)
        shares = answers[[f"y.{index}" for index in range(len(self.classes_))]].to_numpy()
        return shares / shares.sum(axis=1, keepdims=True)  # in float32 they sum to 1 only roughly


class GridRegressor(RegressorMixin, _GridEstimator):
    __doc__ = f"""Tunes a regressor over a grid, as `GridSearchCV` does with `MLPRegressor`.

    {_GridEstimator.__doc__}"""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> GridRegressor:
        """`y` has one column or several. Rows with the same value of `groups` stay in one fold."""
        inputs = self._inputs(X, is_training=True)
        y = _checked_targets(y, dtype=float)
        check_consistent_length(inputs, y, groups)
        self.target_shape_ = y.shape[1:]
        block = y.reshape(len(y), -1)
        columns = [Column(f"y{place + 1}") for place in range(block.shape[1])]
        self._fit(inputs, Table(columns, [block]), "regression", groups)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """In the shape that `y` had."""
        answers = self._answers(X)
        # A target of only two values is answered with the nearer one, and then with the output.
        outputs = answers[["y1.output"]] if "y1.output" in answers else answers
        return outputs.to_numpy(copy=True).reshape(-1, *self.target_shape_)
