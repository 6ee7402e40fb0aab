"""Writes Python's values as an experiment file's, so that a string is never more than one value."""

from __future__ import annotations

import numbers
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

from ._program import full_path
from .errors import InputError

Sections = dict[str, dict[str, Any]]
Overrides = Mapping[str, Any] | Iterable[str]
Where = str | Mapping[str, Any] | Iterable[str] | None


def sections_of(experiment: Mapping[str, Any]) -> Sections:
    """By heading. A dict within a section is a variant, and `section.key` may stand outside."""
    sections: Sections = {}
    for name, content in experiment.items():
        heading = str(name).lower()
        if not isinstance(content, Mapping):
            heading, _, key = heading.partition(".")
            if not key:
                raise InputError(
                    f"{name!r}: write {{'section': {{'key': value}}}} or {{'section.key': value}}"
                )
            content = {key: content}
        if not content:
            sections.setdefault(heading, {})
        for key, value in content.items():
            key = str(key).lower()
            if isinstance(value, Mapping):
                sections.setdefault(f"{heading}.{key}", {}).update(value)
            elif key in sections.setdefault(heading, {}):
                raise InputError(f"{heading}.{key}: the key is repeated")
            else:
                sections[heading][key] = value
    return sections


def ini_text(sections: Sections) -> str:
    blocks = []
    for heading, keys in sections.items():
        if not re.fullmatch(r"[\w .+()=,-]+", heading):
            raise InputError(f"{heading!r} cannot name a section or a variant")
        lines = [" = ".join(pair) for pair in _written_keys(heading.partition(".")[0], keys)]
        blocks.append("\n".join([f"[{heading}]", *lines, ""]))
    return "\n".join(blocks)


def override_texts(overrides: Overrides | None) -> list[str]:
    """As `--set` takes them."""
    if not isinstance(overrides, Mapping):
        return [overrides] if isinstance(overrides, str) else list(overrides or [])
    return [
        f"{heading}.{key}={text}"
        for heading, keys in sections_of(overrides).items()
        for key, text in _written_keys(heading.partition(".")[0], keys)
    ]


def condition_texts(where: Where) -> list[str]:
    """As `--where` takes them."""
    if not isinstance(where, Mapping):
        return [where] if isinstance(where, str) else list(where or [])
    return [
        f"{_checked_key(key)}="
        + ",".join(f'"{_plain(each)}"' for each in _alternatives(key, value))
        for key, value in where.items()
    ]


def _alternatives(key: str, value: Any) -> list[Any]:
    def is_network(each: Any) -> bool:
        return isinstance(each, tuple) and key.endswith("hidden") and _are_widths(list(each))

    values = value if _is_list(value) and not is_network(value) else [value]
    return [_one_value(list(each)) if is_network(each) else each for each in values]


def _checked_key(key: object) -> str:
    if not isinstance(key, str) or not re.fullmatch(r"[\w.]+", key):
        raise InputError(f"{key!r} cannot name a key")
    return key


def _written_keys(section: str, keys: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in keys.items():
        if value is not None:
            try:
                yield _checked_key(key), _value_text(section, key, value)
            except InputError as error:
                raise InputError(f"{section}.{key} = {value!r}: {error}") from None


def _is_list(value: object) -> bool:
    is_scalar = isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not is_scalar


def _value_text(section: str, key: str, value: Any) -> str:
    if not _is_list(value):
        return _one_value(value)
    if isinstance(value, range) and len(value) > 2:
        return f"{value[0]}..{value[-1]}" + (f" step {value.step}" if value.step != 1 else "")
    items = sorted(value) if isinstance(value, Set) else list(value)
    if not items:
        raise InputError("the list is empty")
    if section == "report":  # it has no axes, and separates all lists by commas
        return ", ".join(map(_one_value, items))
    if key == "zip":
        groups = items if _is_list(items[0]) else [items]
        return ", ".join(" ".join(map(_checked_key, group)) for group in groups)
    if isinstance(value, tuple) and key.endswith("hidden") and _are_widths(items):
        return _one_value(items)  # scikit-learn's way to write one network
    return f"list({', '.join(_one_value(item) for item in items)})"


def _are_widths(items: list[Any]) -> bool:
    return all(isinstance(item, numbers.Integral) for item in items)


def _plain(value: Any) -> str:
    if isinstance(value, os.PathLike):
        return os.fspath(full_path(value))
    if _is_list(value):  # one value of an axis: a network's widths, or its layers
        items = list(value)
        return ("x" if _are_widths(items) else " ").join(map(_plain, items)) or "none"
    if hasattr(value, "item"):  # NumPy's and PyTorch's scalars
        value = value.item()
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    if isinstance(value, str | int | float):
        return str(value)
    raise InputError("a value is a number, a flag, a string, a path or a list of those")


def _one_value(value: Any) -> str:
    text = _plain(value)
    if isinstance(value, os.PathLike):
        if re.search(r'["\r\n]', text):
            raise InputError("a path with a double quote or a line break cannot be used; rename it")
        return '"' + text.replace("${", '${"$"}{') + '"'
    text = re.sub(r"\s*[\r\n]\s*", " ", text).strip()
    if text.count('"') % 2 == 0 and _stands_alone(re.sub(r'"[^"]*"', "_", text)):
        return text
    if '"' in text:
        raise InputError("double quotes must be paired, and enclose any , ; or #")
    return f'"{text}"'


def _stands_alone(text: str) -> bool:
    """Whether text without quotes is read as one whole value."""
    if not text or re.search(r"[;#]|\\$|^list\(", text):
        return False
    depth = 0
    for sign in text:
        depth += (sign in "({") - (sign in ")}")
        if depth < 0 or (depth == 0 and sign == ","):
            return False
    return depth == 0
