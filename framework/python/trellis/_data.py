"""Turns arrays and data frames into the one table that the program reads."""

from __future__ import annotations

import dataclasses
import numbers
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._binary import Column, Table, word_cells
from .errors import InputError

# Up to so many different whole numbers, the program asks whether a target holds classes.
FEW_CLASSES = 20


def table_of(data: Any) -> Table:
    """Of a data frame, columns by name, or an array with a sample along its first axis."""
    if hasattr(data, "toarray"):  # SciPy's sparse matrices
        data = data.toarray()
    elif hasattr(data, "detach"):  # PyTorch's tensors
        data = data.detach().cpu().numpy()
    elif hasattr(data, "to_pandas"):  # Arrow's and Polars' tables
        data = data.to_pandas()
    has_fields = getattr(getattr(data, "dtype", None), "names", None)
    if has_fields or isinstance(data, Mapping) or hasattr(data, "iloc"):
        return _table_of_frame(data)
    try:
        array = data if isinstance(data, np.ndarray) else np.asarray(data)
    except ValueError as error:
        raise InputError(f"the samples must all have one shape: {error}") from None
    if array.ndim == 0:
        raise InputError(f"the data is an array, a DataFrame or (X, y), not {type(data).__name__}")
    _require_cells(array.shape)
    if array.dtype.kind not in "biuf" and not isinstance(data, np.ndarray):
        array = np.asarray(data, object)  # so that numbers beside words stay numbers
    if np.ma.is_masked(array):
        array = np.ma.filled(array.astype(float if array.dtype.kind in "biuf" else object), np.nan)
    array = np.asarray(array).reshape(len(array), -1)
    if array.dtype.kind in "biuf":
        return Table(
            [Column(holds_flags=array.dtype.kind == "b") for _ in range(array.shape[1])], [array]
        )
    table = _table_of_frame(array)
    for column in table.columns:
        column.name = ""
    return table


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _require_cells(shape: tuple[int, ...]) -> None:
    if 0 in shape:
        raise InputError(f"the data is empty: its shape is {shape}")


def _table_of_frame(data: Any) -> Table:
    import pandas as pd

    try:
        frame = pd.DataFrame(dict(data) if isinstance(data, Mapping) else data)
    except ValueError as error:
        raise InputError(f"the data is not a table: {error}") from None
    _require_cells(frame.shape)
    names = [column_name(label) for label in frame.columns]
    if isinstance(data, pd.Series) and data.name is None:
        names = [""]
    name, uses = Counter(names).most_common(1)[0]
    if uses > 1:
        raise InputError(f"the data has {uses} columns named {name!r}; rename them")
    table = Table([Column(name) for name in names], [])
    for column, (_, values) in zip(table.columns, frame.items(), strict=True):
        table.blocks.append(_cells_of(values, column)[:, None])
    return table


def column_name(label: object) -> str:
    return ".".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _cells_of(values: Any, column: Column) -> np.ndarray:
    """Fills in the column's words and its kind."""
    kind = values.dtype.kind
    column.holds_flags = kind == "b"
    if kind == "c":
        raise InputError(f"column {column.name!r} holds complex numbers")
    # Longer integers are ids, whose last digits a float64 would lose.
    is_exact = kind not in "iu" or not ((values > 2**53) | (values < -(2**53))).any()
    if kind in "biuf" and is_exact:
        is_plain = isinstance(values.dtype, np.dtype)
        return values.to_numpy() if is_plain else values.to_numpy(float, na_value=np.nan)
    column.holds_categories = values.dtype.name == "category"
    try:
        codes, distinct = values.factorize()
    except TypeError:
        raise InputError(f"column {column.name!r} holds lists or other containers") from None
    distinct = np.asarray(distinct, object)
    column.holds_flags = all(isinstance(value, bool | np.bool_) for value in distinct)
    is_word = np.array([not (is_exact and _is_number(value)) for value in distinct], bool)
    column.words = [
        word.decode(errors="replace") if isinstance(word, bytes) else str(word)
        for word in distinct[is_word]
    ]
    cells = word_cells(np.cumsum(is_word) - 1)
    cells[~is_word] = distinct[~is_word]
    return np.append(cells, np.nan)[codes]


def _is_number(value: Any) -> bool:
    if isinstance(value, numbers.Integral):
        return abs(int(value)) <= 2**53
    return isinstance(value, numbers.Number | np.bool_) and not isinstance(value, complex)


@dataclasses.dataclass
class Samples:
    """A table with the places of its targets, if the data says which they are."""

    table: Table
    targets: list[int]

    def has_class_numbers(self, place: int) -> bool:
        """Whether a column holds the integers 0 to K - 1, as labels usually do."""
        for block in self.table.blocks:
            if place < block.shape[1]:
                values = block[:, place]
                if values.dtype.kind not in "iu" or not 0 < int(values.max()) < FEW_CLASSES:
                    return False
                return np.array_equal(np.unique(values), np.arange(int(values.max()) + 1))
            place -= block.shape[1]
        return False

    def place_of(self, label: Any) -> int | None:
        """Of the column with this name, or else at this index."""
        names = [column.name for column in self.table.columns]
        if column_name(label) in names:
            return names.index(column_name(label))
        if isinstance(label, numbers.Integral) and -len(names) <= int(label) < len(names):
            return int(label) % len(names)
        return None

    def reference(self, place: int) -> str:
        """The column's name, or its number if an experiment file would misread the name."""
        name = self.table.columns[place].name
        if re.fullmatch(r"[^\W\d][\w ()/%.-]*(?<! )", name) and not re.search(r"\.\.|^\w+\(", name):
            return name
        number = str(place + 1)
        while any(column.name.strip(" _.") == number for column in self.table.columns):
            number += "0" if "." in number else ".0"
        return number


def samples_of(data: Any) -> Samples:
    if not isinstance(data, tuple):
        return Samples(table_of(data), [])
    if len(data) != 2:
        raise InputError(
            f"a tuple of data is (X, y), and this one has {_counted(len(data), 'item')}"
        )
    inputs, targets = map(table_of, data)
    if inputs.rows != targets.rows:
        raise InputError(f"X has {_counted(inputs.rows, 'row')} and y has {targets.rows}")
    for index, column in enumerate(inputs.columns, 1):
        column.name = column.name or f"x{index}"
    taken = {column.name for column in inputs.columns}
    for index, column in enumerate(targets.columns, 1):
        column.name = column.name or ("y" if len(targets.columns) == 1 else f"y{index}")
        while column.name in taken:
            column.name += ".target"
    table = Table(inputs.columns + targets.columns, inputs.blocks + targets.blocks)
    return Samples(table, list(range(len(inputs.columns), len(table.columns))))


def unpack_archive(data: Any) -> tuple[Any, Any]:
    """The training and test data among named arrays, such as those of an .npz or a MATLAB file."""
    if not isinstance(data, Mapping):
        return data, None
    arrays = {name: data[name] for name in data if not str(name).startswith("__")}
    if all(np.ndim(array) == 1 for array in arrays.values()):
        return arrays, None
    if len(arrays) == 1:
        return next(iter(arrays.values())), None

    def pair(split: str) -> tuple[Any, ...]:
        return tuple(
            array
            for stems in ("x|data|inputs?|features|images", "y|targets?|labels?")
            for name, array in arrays.items()
            if re.fullmatch(f"(?i){split}_?({stems})|({stems})_?{split}", str(name))
        )

    found = pair("(train)?")
    if len(found) != 2 and len(arrays) == 2:
        found = tuple(sorted(arrays.values(), key=np.size, reverse=True))
    if len(found) != 2:
        raise InputError(f"which of {', '.join(map(str, arrays))} are X and y? Give data=(X, y)")
    inputs, targets = found
    if np.shape(targets) == (1, np.shape(inputs)[0]):  # MATLAB has no vectors
        targets = np.ravel(targets)
    return (inputs, targets), pair("test") if len(pair("test")) == 2 else None
