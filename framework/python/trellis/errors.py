"""What the package raises. The messages are those of the command line."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .results import Results


class TrellisError(Exception):
    """The work could not be done: a plugin crashed, a check did not pass or a write failed."""


class InputError(TrellisError, ValueError):
    """The experiment, the data or an argument is wrong."""


class RunsFailed(TrellisError):
    """The grid was trained, but a plugin threw an exception in some runs.

    `results` holds every run, the failed ones too. A run that diverged has not failed.
    """

    results: Results


class TrellisWarning(UserWarning):
    """The answer is incomplete or may mislead, as when the results are partial."""
