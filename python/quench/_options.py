"""Turns keywords into a command's flags.

No list of options is kept here. The executable describes its own, and the way that its help writes
an option's value, such as `DATA` or `INPUT=FILE.npy`, tells which Python values stand for it.
"""

import functools
import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _executable
from ._errors import OptionError
from ._samples import as_numbers
from ._scratch import Scratch
from ._text import nearest

# The package passes these itself.
_RESERVED = ("--dry-run", "--help", "--json", "--output")


@dataclass(frozen=True)
class Option:
    flag: str
    keyword: str
    value: str
    """As the help writes it. Empty for a switch."""
    help: str
    repeats: bool

    def refusal(self, expected: str, value: object) -> OptionError:
        found = repr(value) if len(repr(value)) < 80 else f"a {type(value).__name__}"
        return OptionError(f"{self.keyword}: expected {expected}, but got {found}", self.keyword)


@functools.cache
def table(command: str = "compile") -> dict[str, Option]:
    """By keyword."""
    options = [
        Option(
            each["name"],
            each["name"].removeprefix("--").replace("-", "_"),
            each["value"] or "",
            each["help"],
            each["repeats"],
        )
        for each in _executable.run([command, "--help"]).report["options"]
        if each["name"].startswith("--") and each["name"] not in _RESERVED
    ]
    return {option.keyword: option for option in options}


def find(command: str, keyword: str) -> Option:
    options = table(command)
    if keyword not in options:
        hint = nearest(keyword, options)
        raise OptionError(f"{command} has no option '{keyword}'{hint}", keyword)
    return options[keyword]


def to_arguments(command: str, options: Mapping[str, object], scratch: Scratch) -> list[str]:
    """An option whose value is None is left out."""
    given = [(find(command, keyword), value) for keyword, value in options.items()]
    # A mistake in another option should not cost the user a generator of samples.
    given.sort(key=lambda pair: pair[0].value == "DATA")
    arguments = []
    for option, value in given:
        if value is None:
            continue
        if not option.value:
            if not isinstance(value, bool | np.bool_):
                raise option.refusal("True or False", value)
            arguments += [option.flag] if value else []
        else:
            arguments += [f"{option.flag}={word}" for word in words_for(option, value, scratch)]
    return arguments


def words_for(option: Option, value: object, scratch: Scratch) -> list[str]:
    """The value of each use of the flag."""
    if option.value == "DATA":
        return [scratch.data(option.keyword, value)]
    if _is_scalar(value):
        return [_scalar(option, value)]
    if isinstance(value, Mapping) and ("=" in option.value or option.value == "INDEX,..."):
        form = option.value.rpartition("=")[2]
        pairs = [f"{key}={_word(option, form, each, scratch)}" for key, each in value.items()]
        return pairs if option.repeats or not pairs else [",".join(pairs)]
    if option.repeats:
        items = _items(option, value)
        if "=" in option.value and not all(isinstance(item, str) for item in items):
            raise option.refusal(f"a dict, for {option.flag} {option.value}", value)
        return [_scalar(option, item) for item in items]
    word = _word(option, option.value, value, scratch)
    if not word:
        raise option.refusal("at least one value", value)
    return [word]


def _word(option: Option, form: str, value: object, scratch: Scratch) -> str:
    if form == "FILE.npy" and not isinstance(value, str | os.PathLike):
        path = scratch.path(f"{option.keyword}.npy")
        np.save(path, as_numbers(value, option.keyword))
        return str(path)
    if _is_scalar(value):
        return _scalar(option, value)
    if form.endswith(",..."):
        return ",".join(_scalar(option, item) for item in _items(option, value))
    if re.match(r"[A-Z\d]+x[A-Z\d]", form):
        return "x".join(_size(option, item) for item in _items(option, value))
    if re.fullmatch(r"\d+\.\.\d+", form):
        return _size(option, value)
    if option.keyword == "labels":
        return _labels(option, value, scratch)
    if _reads_json(option) and isinstance(value, Mapping | list | tuple):
        try:
            document = json.dumps(value, default=lambda each: each.tolist())
        except (AttributeError, TypeError, ValueError):
            raise option.refusal("a path, or what JSON can hold", value) from None
        return scratch.file(f"{option.keyword}.json", document.encode())
    raise option.refusal(f"one value, for {option.flag} {option.value}", value)


def _reads_json(option: Option) -> bool:
    is_json = re.fullmatch(r"FILE(\.json|\|[A-Z]+)?", option.value) is not None
    return is_json and not option.keyword.startswith("save_")


def _is_scalar(value: object) -> bool:
    return isinstance(value, str | os.PathLike | int | float | np.generic)


def _scalar(option: Option, value: object) -> str:
    if isinstance(value, str | os.PathLike):
        word = os.fsdecode(value)
    elif isinstance(value, bool | np.bool_) and "=" in option.value:
        word = str(value).lower()
    elif isinstance(value, float | np.floating):
        word = repr(float(value)).removesuffix(".0")
    elif isinstance(value, int | np.integer) and not isinstance(value, bool):
        word = str(int(value))
    else:
        word = ""
    if not word or "\0" in word:
        raise option.refusal(f"a value for {option.flag} {option.value}", value)
    return word


def _items(option: Option, value: object) -> list[Any]:
    if hasattr(value, "__array__"):
        return list(np.ravel(np.asarray(value)))
    # A set has no order to keep.
    if not isinstance(value, Iterable) or isinstance(value, Mapping | bytes | set | frozenset):
        raise option.refusal(f"a list, for {option.flag} {option.value}", value)
    return list(value)


def _size(option: Option, value: object) -> str:
    """A number, a range, or the least and the greatest as a pair."""
    if _is_scalar(value):
        return _scalar(option, value)
    if isinstance(value, range) and value and value.step == 1:
        return f"{value[0]}..{value[-1]}"
    if isinstance(value, tuple | list) and len(value) == 2:
        return "..".join(_scalar(option, end) for end in value)
    raise option.refusal("a size, a (least, greatest) pair or a range with a step of 1", value)


def _labels(option: Option, value: object, scratch: Scratch) -> str:
    labels = np.asarray(value if hasattr(value, "__array__") else _items(option, value))
    if labels.dtype.kind in "UO":
        quoted = ('"' + str(label).replace('"', '""') + '"\n' for label in labels.ravel())
        return scratch.file("labels.txt", "".join(quoted).encode())
    path = scratch.path("labels.npy")
    np.save(path, as_numbers(labels, option.keyword))
    return str(path)
