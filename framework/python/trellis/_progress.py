"""Shows the program's notes and progress in a terminal, a notebook or a log."""

from __future__ import annotations

import html
import shutil
import sys
import time
from collections.abc import Callable
from typing import Any

Progress = bool | Callable[[float], object]


class Display:
    """Shows nothing."""

    def note(self, line: str) -> None:
        pass

    def progress(self, share: float, words: str) -> None:
        pass

    def close(self) -> None:
        pass


class Callback(Display):
    def __init__(self, function: Callable[[float], object]) -> None:
        self._function = function

    def progress(self, share: float, words: str) -> None:
        self._function(share)


class Log(Display):
    """A line of progress now and then, ever more rarely."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._next_line = 2.0

    def note(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)

    def progress(self, share: float, words: str) -> None:
        if (elapsed := time.monotonic() - self._start) >= self._next_line:
            self.note(words)
            self._next_line = elapsed + min(elapsed, 60)


class Terminal(Display):
    def note(self, line: str) -> None:
        self._draw(line + "\n")

    def progress(self, share: float, words: str) -> None:
        # A line that wrapped could not be drawn over.
        self._draw(f"[{'#' * int(24 * share):24}] {words}"[: shutil.get_terminal_size()[0] - 1])

    def close(self) -> None:
        self._draw("")

    def _draw(self, text: str) -> None:
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


class Notebook(Display):
    def __init__(self) -> None:
        self._bar: Any = None

    def note(self, line: str) -> None:
        print(line, flush=True)  # a notebook shows standard error as an alarm

    def progress(self, share: float, words: str) -> None:
        from IPython.display import display

        markup = f'<progress value="{share}"></progress> {html.escape(words)}'
        content = {"text/html": markup, "text/plain": words}
        if self._bar is None:
            self._bar = display(content, raw=True, display_id=True)
        else:
            self._bar.update(content, raw=True)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.update({"text/plain": ""}, raw=True)


def display_for(progress: Progress | Display) -> Display:
    if isinstance(progress, Display):
        return progress
    if callable(progress):
        return Callback(progress)
    if not progress or sys.stderr is None:
        return Display()
    if "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        return Notebook()
    return Terminal() if sys.stderr.isatty() else Log()
