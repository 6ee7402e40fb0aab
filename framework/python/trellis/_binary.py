"""The binary tables that pass between Python and the program: see `text/binary_table.hpp`."""

from __future__ import annotations

import dataclasses
import hashlib
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import InputError

if TYPE_CHECKING:
    import pandas as pd

SIGNATURE = b"\x89TRELLIS"
SIZES = struct.Struct("<3Q")
# The upper half of a float64 whose lower half is the index of a word.
WORD_TAG = 0x7FF8_0001
CELLS_A_PIECE = 1 << 19


@dataclasses.dataclass
class Column:
    name: str = ""
    words: list[str] = dataclasses.field(default_factory=list)
    holds_categories: bool = False
    holds_flags: bool = False

    @property
    def kind(self) -> str:
        if self.holds_flags:
            return "flag_categories" if self.holds_categories else "flags"
        return "categories" if self.holds_categories else "plain"


@dataclasses.dataclass
class Table:
    """`blocks` stand side by side. Each is [row, column], so that an array needs no copy."""

    columns: list[Column]
    blocks: list[np.ndarray]

    @property
    def rows(self) -> int:
        return len(self.blocks[0])


def word_cells(indices: np.ndarray) -> np.ndarray:
    """Cells that hold these words, and are missing where an index is negative."""
    cells = (indices.astype(np.uint64) | np.uint64(WORD_TAG << 32)).view(np.float64)
    cells[indices < 0] = np.nan
    return cells


def _cell_type(table: Table) -> Any:
    """The smallest that holds every cell exactly."""

    def fits(block: np.ndarray, low: int, high: int) -> bool:
        return block.dtype.kind in "biu" and low <= int(block.min()) and int(block.max()) <= high

    if all(fits(block, 0, 255) for block in table.blocks):
        return np.uint8
    if all(
        block.itemsize <= 4 and block.dtype.kind == "f" or fits(block, -(2**24), 2**24)
        for block in table.blocks
    ):
        return np.float32
    return np.float64


def _pieces(table: Table) -> Iterator[Any]:
    cell_type = _cell_type(table)
    yield SIGNATURE
    step = CELLS_A_PIECE // len(table.columns) + 1
    for first in range(0, table.rows, step):
        piece = np.empty((min(step, table.rows - first), len(table.columns)), cell_type)
        blocks = [block[first : first + step] for block in table.blocks]
        yield np.concatenate(blocks, axis=1, out=piece, casting="unsafe")
    for column in table.columns:
        texts = "\0".join([column.name, column.kind, str(len(column.words)), *column.words, ""])
        if texts.count("\0") != len(column.words) + 3:
            raise InputError(f"column {column.name!r} holds a NUL character")
        yield texts.encode(errors="backslashreplace")
    yield SIZES.pack(table.rows, len(table.columns), np.dtype(cell_type).itemsize)


def write_table(table: Table, folder: Path) -> Path:
    """Into a file that is named after its content."""
    digest = hashlib.sha256()
    draft = folder / "draft"
    with draft.open("wb") as file, ThreadPoolExecutor(1) as helper:
        hashed = helper.submit(digest.update, b"")
        for piece in _pieces(table):
            hashed.result()
            hashed = helper.submit(digest.update, piece)
            file.write(piece)
    return draft.rename(folder / f"data-{digest.hexdigest()[:16]}.table")


def read_frame(content: bytes) -> pd.DataFrame:
    """A table that the program wrote."""
    import pandas as pd

    rows, width, _ = SIZES.unpack(content[-SIZES.size :])
    cells = np.frombuffer(content, np.float64, rows * width, len(SIGNATURE)).reshape(rows, width)
    texts = (
        content[len(SIGNATURE) + cells.nbytes : -SIZES.size].decode(errors="replace").split("\0")
    )
    names, columns, place = [], [], 0
    for values in cells.T.copy():
        name, kind, count = texts[place : place + 3]
        words = texts[place + 3 : (place := place + 3 + int(count))]
        if words:
            bits = values.view(np.int64)
            is_word = bits >> 32 == WORD_TAG
            numbers = values
            values = np.array([*words, None], object)[np.where(is_word, bits & 0xFFFF_FFFF, -1)]
            values[~np.isnan(numbers)] = numbers[~np.isnan(numbers)]
        elif kind == "whole":
            values = values.astype(np.int64)
        names.append(name)
        columns.append(values)
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    frame.columns = names
    return frame
