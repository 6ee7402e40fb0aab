"""`Results`: a results file, with the commands that read it."""

from __future__ import annotations

import json
import os
import re
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ._experiment import Where, condition_texts
from ._program import FilePath, Reply, call, full_path, full_paths
from ._progress import Progress, display_for
from .errors import RunsFailed, TrellisWarning
from .figures import Figures, Names

if TYPE_CHECKING:
    import pandas as pd
    import torch

MOST_LINES_SHOWN = 16


def load(path: FilePath, plugin_path: FilePath | Sequence[FilePath] | None = None) -> Results:
    """Opens a results file, or what a running or interrupted grid has finished so far.

    `plugin_path` names the folders with your own plugins, which predicting and training need.
    """
    results = Results(path, plugin_path)
    results.info  # noqa: B018 (a file that is not ours is refused now)
    return results


def trained_results(reply: Reply, results: Results) -> Results:
    """`results`, unless the command that was to train them has failed."""
    if reply.status == 1 and re.match(r"[\d,]+ runs? failed", reply.complaint):
        error = RunsFailed(reply.complaint)
        error.results = results
        raise error
    reply.check()
    return results


class Results(Figures):
    """The runs of a grid, in the file `path`. `trellis.run` and `trellis.load` make one.

    Each method calls the command of its name on the file as it is then. Tables are DataFrames with
    the columns of the command's CSV, and `frame.attrs["notes"]` holds its remarks.

    `where` selects runs: `{"optimizer.type": ["sgd", "adam"]}`, `"optimizer.lr < 0.1"`, or a list
    of such conditions. `metric` ranks by another metric than each run's own.
    """

    def __init__(
        self, path: FilePath, plugin_path: FilePath | Sequence[FilePath] | None = None
    ) -> None:
        self.path = full_path(path)
        self.plugin_path = full_paths(plugin_path)
        self._version: object = None
        self._cache: dict[str, Any] = {}

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __len__(self) -> int:
        return int(self.info["runs"])

    def __repr__(self) -> str:
        if not self.path.exists() and not self._parts.exists():
            return f"<trellis.Results {str(self.path)!r}: the file is gone>"
        runs, planned = self.info["runs"], self.info["planned_runs"]
        count = runs if runs == planned else f"{runs} of {planned}"
        count += " run" if planned == "1" else " runs"
        lines = [f"<trellis.Results {str(self.path)!r}: {count}, digest {self.digest}>"]
        if runs != "0":
            lines += self._call("summary", top=5).text.splitlines()
        return "\n".join(lines[:MOST_LINES_SHOWN] + ["..."] * (len(lines) > MOST_LINES_SHOWN))

    @property
    def info(self) -> dict[str, str]:
        """The file's attributes, such as its experiment and the build that wrote it."""
        if "info" not in (cache := self._current_cache()):
            rows = json.loads(self._call("info", format="json").text)
            cache["info"] = {row["name"]: row["value"] or "" for row in rows}
        return cache["info"]

    @property
    def digest(self) -> str:
        """A hash of all runs. Two files with the same digest hold the same results."""
        return self.info["digest"]

    @property
    def experiment(self) -> str:
        """The experiment, as the text of an INI file."""
        return self.info["experiment"]

    @property
    def runs(self) -> pd.DataFrame:
        """A row for each run, with its id, status, parameters and final metrics."""
        if "runs" not in (cache := self._current_cache()):
            cache["runs"] = self._table("export")
        return cache["runs"]

    def summary(
        self,
        by: Names = None,
        *,
        metric: Names = None,
        where: Where = None,
        each: Names = None,
        top: int | None = None,
    ) -> pd.DataFrame:
        """A row for each setting, best first, with the statistics of its replicates.

        `by` pools the runs that share the values of these keys. `each` ranks separately for each
        value of a key. `top` keeps so many rows of each ranking.
        """
        return self._table("summary", by=by, metric=metric, where=where, each=each, top=top)

    def compare(
        self,
        by: str | None = None,
        *,
        metric: str | None = None,
        where: Where = None,
        each: Names = None,
        target: float | None = None,
        unit: Literal["epochs", "steps", "evaluations", "seconds"] | None = None,
        table: Literal["variants", "pairs", "ranks", "tasks", "profile"] = "variants",
    ) -> pd.DataFrame:
        """Tunes each value of the key `by` over the other axes, and tests which is better.

        The verdict is in `attrs["notes"]`. With `target`, what is compared is the time until the
        metric reaches that value, counted in `unit`. The results of a race need no `by`.
        """
        options = {"metric": metric, "each": each, "target": target, "in": unit, "table": table}
        return self._table("compare", by=by, where=where, **options)

    def curves(
        self, by: Names = None, *, metric: str | None = None, where: Where = None
    ) -> pd.DataFrame:
        """Learning curves: a row for each setting, metric and epoch, with the quartiles.

        With `by`, only the best setting at each value of these keys is given.
        """
        return self._table("export", table="curves", by=by, metric=metric, where=where)

    def trajectories(self, run: str | None = None, *, where: Where = None) -> pd.DataFrame:
        """A row for each run and recorded epoch. `run` is the start of one run's id."""
        return self._table("export", table="trajectories", run=run, where=where)

    def weights(self, run: str | None = None, *, where: Where = None) -> pd.DataFrame:
        """A row for each weight, with the name of its tensor."""
        return self._table("export", table="weights", run=run, where=where)

    def predict(
        self,
        data: Any = None,
        run: str = "best",
        *,
        metric: str | None = None,
        where: Where = None,
        spread: bool = False,
        split: str | None = None,
    ) -> pd.DataFrame:
        """Answers for new rows: a DataFrame, an array or the path of a file.

        `run` is the start of an id, or `best` for the mean over the best setting's replicates. A
        classifier gives the label, and then a column `TARGET.CLASS` for each class. `spread` adds
        the deviation over the replicates. `split="test"`, in the place of `data`, answers for each
        run's own test rows.
        """
        with tempfile.TemporaryDirectory(prefix="trellis-") as folder:
            if data is None or isinstance(data, str | os.PathLike):
                file = None if data is None else full_path(data)
            else:
                from ._binary import write_table
                from ._data import samples_of, unpack_archive

                file = write_table(samples_of(unpack_archive(data)[0]).table, Path(folder))
            answers = self._table(
                "predict",
                input=file,
                run=run,
                metric=metric,
                where=where,
                spread=spread,
                split=split,
                plugin_path=self.plugin_path,
            )
        if file is not None and not isinstance(data, str | os.PathLike):
            answers = _in_given_order(answers)
        if hasattr(data, "iloc") and len(data) == len(answers):
            answers.index = data.index
        self._restore_numeric_labels(answers)
        return answers

    def generate(
        self,
        characters: int,
        prompt: str = "",
        run: str = "best",
        *,
        temperature: float = 1,
        seed: int = 1,
        where: Where = None,
    ) -> str:
        """Samples text from a model that was trained on the dataset `text`."""
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="prompt-") as file:
            print(prompt, end="", file=file, flush=True)
            return self._call(
                "predict",
                generate=characters,
                input=file.name if prompt else None,
                run=run,
                temperature=temperature,
                seed=seed,
                where=where,
                plugin_path=self.plugin_path,
            ).text

    def to_onnx(
        self,
        out: FilePath,
        run: str = "best",
        *,
        metric: str | None = None,
        where: Where = None,
        precision: Literal["float64", "float32"] = "float64",
    ) -> Path:
        """Writes an ONNX model that answers as `predict` does, and returns its path."""
        path = full_path(out)
        options = {"run": run, "metric": metric, "output": path, "precision": precision}
        self._call("export", where, format="onnx", plugin_path=self.plugin_path, **options)
        return path

    def to_torch(
        self, run: str = "best", *, metric: str | None = None, where: Where = None
    ) -> torch.nn.Module:
        """A trainable module, in float64 and evaluation mode, that answers as `predict` does.

        For one run it is a Sequential of `scale_inputs`, `layers`, `output_function` and
        `scale_outputs`. For several it is a list of those, which answers with their mean.
        """
        from ._torch import to_torch

        options = {"run": run, "metric": metric, "plugin_path": self.plugin_path}
        return to_torch(json.loads(self._call("export", where, format="network", **options).output))

    def refit(
        self,
        out: FilePath | None = None,
        *,
        metric: str | None = None,
        where: Where = None,
        threads: int | None = None,
        progress: Progress = True,
    ) -> Results:
        """Trains the best setting on the training and validation rows together, once a seed.

        The new results are `NAME.refit.h5`, beside these, unless `out` names another file.
        """
        output = full_path(out or self.path.with_suffix(".refit.h5"))
        reply = call(
            "refit",
            self.path,
            display=display_for(progress),
            output=output,
            metric=metric,
            where=condition_texts(where),
            threads=threads,
            plugin_path=self.plugin_path,
        )
        return trained_results(reply, Results(output, self.plugin_path))

    def verify(
        self,
        sample: int | Literal["all"] = 32,
        *,
        data_dir: FilePath | None = None,
        threads: int | None = None,
        progress: Progress = True,
    ) -> str:
        """Trains `sample` runs again, and raises TrellisError unless they have the same bits.

        `data_dir` finds data files that have moved. Returns the command's statement.
        """
        return self._call(
            "verify",
            display=display_for(progress),
            all=sample == "all",
            sample=None if sample == "all" else sample,
            data_dir=full_paths(data_dir),
            threads=threads,
            plugin_path=self.plugin_path,
        ).text.strip()

    def report(
        self, out: FilePath | None = None, *, metric: str | None = None, where: Where = None
    ) -> Path:
        """Writes the ranking and its plots as one HTML page, and returns its path."""
        page = full_path(out or self.path.with_suffix(".html"))
        self._call("report", output=page, metric=metric, where=where, plugin_path=self.plugin_path)
        return page

    @property
    def _parts(self) -> Path:
        return Path(f"{self.path.resolve()}.parts")

    def _current_cache(self) -> dict[str, Any]:
        """It is emptied when a run replaces the file, and stays empty while one is under way."""
        if self._parts.exists() or not self.path.exists():
            return {}
        facts = self.path.stat()
        if (version := (facts.st_ino, facts.st_mtime_ns)) != self._version:
            self._version, self._cache = version, {}
        return self._cache

    def _call(self, command: str, where: Where = None, **options: Any) -> Reply:
        reply = call(command, self.path, where=condition_texts(where), **options).check()
        for note in reply.notes:
            if note.startswith(("Warning: ", "These results are partial")):
                warnings.warn(note.removeprefix("Warning: "), TrellisWarning, stacklevel=4)
        return reply

    def _table(self, command: str, **options: Any) -> pd.DataFrame:
        from ._binary import read_frame

        reply = self._call(command, format="binary", **options)
        frame = read_frame(reply.output)
        frame.attrs["notes"] = reply.notes
        return frame

    def _restore_numeric_labels(self, answers: pd.DataFrame) -> None:
        """The program spells every class as text, even if the data gave a number or a boolean."""
        import pandas as pd

        for name in json.loads(self.info["numeric_classes"]):
            for column in {name, f"{name}.actual"} & set(answers):
                labels = pd.to_numeric(answers[column])
                if name in json.loads(self.info["boolean_columns"]):
                    labels = labels.astype("boolean" if labels.hasnans else bool)
                answers[column] = labels


def _in_given_order(answers: pd.DataFrame) -> pd.DataFrame:
    """The program answers a series oldest first. If that turns it round, it numbers the rows."""
    numbering = max((name for name in answers if name.strip("_") == "line"), key=len, default=None)
    if numbering is None or list(answers[numbering]) != list(range(len(answers), 0, -1)):
        return answers
    return answers.drop(columns=numbering)[::-1].reset_index(drop=True)
