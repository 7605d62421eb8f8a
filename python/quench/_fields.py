"""Reads the values of a JSON file, and refuses a wrong one by its key."""

import json
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._errors import InputError
from ._text import nearest

# A string, which may hold what looks like a comment, or a comment. Either may lack its end.
_STRING_OR_COMMENT = re.compile(r'"(?:\\.|[^"\\])*+"?|(//[^\r\n]*|/\*.*?\*/)|/\*.*', re.DOTALL)


@dataclass(frozen=True)
class Field:
    """A value, and the key that leads to it, such as `metrics.sqnr_db.at_least`."""

    value: Any
    key: str = ""

    def refusal(self, reason: object) -> InputError:
        return InputError(f"{self.key}: {reason}" if self.key else str(reason))

    def expected(self, what: str) -> InputError:
        found = json.dumps(self.value, default=lambda each: f"a {type(each).__name__}")
        return self.refusal(f"expected {what}, but got {found[:80]}")

    def child(self, name: str, value: object = None) -> "Field":
        return Field(value, f"{self.key}.{name}" if self.key else name)

    def members(self, known: Collection[str] | None = None) -> dict[str, "Field"]:
        """Of an object. One whose value is null counts as absent."""
        if not isinstance(self.value, Mapping) or not all(isinstance(k, str) for k in self.value):
            raise self.expected("an object")
        for name in self.value:
            if known is not None and name not in known:
                raise self.child(name).refusal(f"is not a key here{nearest(name, known)}")
        return {
            name: self.child(name, value) for name, value in self.value.items() if value is not None
        }

    def member(self, name: str) -> "Field":
        if (found := self.members().get(name)) is None:
            raise self.child(name).refusal("is missing")
        return found

    def items(self, *, may_be_empty: bool = False) -> list["Field"]:
        if not isinstance(self.value, list | tuple) or not (self.value or may_be_empty):
            raise self.expected("a list" if may_be_empty else "a list that is not empty")
        return [Field(value, f"{self.key}[{index}]") for index, value in enumerate(self.value)]

    def text(self) -> str:
        if not isinstance(self.value, str) or not self.value or "\0" in self.value:
            raise self.expected("a string")
        return self.value

    def choice(self, words: Collection[str]) -> str:
        if not isinstance(self.value, str) or self.value not in words:
            raise self.expected(f"one of {', '.join(words)}")
        return self.value

    def flag(self) -> bool:
        if not isinstance(self.value, bool):
            raise self.expected("true or false")
        return self.value

    def number(self) -> float:
        value = self.value
        # The bound also keeps out NaN, and integers that no float holds.
        if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e300:
            raise self.expected("a number")
        return value

    def positive(self) -> float:
        if self.number() <= 0:
            raise self.expected("a number above zero")
        return self.number()

    def integer(self, least: int, most: float = math.inf) -> int:
        if type(self.value) not in (int, float) or self.value % 1 != 0:
            raise self.expected("a whole number")
        if not least <= self.value <= most:
            raise self.expected(f"{least}..{most}" if most < math.inf else f"at least {least}")
        return int(self.value)

    def check_version(self, kind: str, own: int) -> None:
        """Before a file's other keys are read, since a later version may have more."""
        if (version := self.integer(1)) > own:
            raise InputError(
                f"is {kind} of version {version}, but this Quench reads version {own}; "
                "upgrade Quench"
            )


def _without_comments(source: str) -> str:
    """Everything else keeps its line and column."""
    return _STRING_OR_COMMENT.sub(
        lambda match: re.sub(r"[^\n]", " ", match[1]) if match[1] else match[0], source
    )


def read_json(path: Path) -> Field:
    """Takes comments, as the command does. A key that is given twice is an error."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for name, value in pairs:
            if name in members:
                raise InputError(f"the key '{name}' is given twice")
            members[name] = value
        return members

    try:
        contents = path.read_bytes()
        # This takes a byte-order mark and UTF-16 too.
        source = contents.decode(json.detect_encoding(contents))
        return Field(json.loads(_without_comments(source), object_pairs_hook=without_repeats))
    except OSError as error:
        raise InputError(error.strerror) from None
    except InputError:
        raise
    except json.JSONDecodeError as error:
        if source.startswith("version https://git-lfs"):
            raise InputError(
                "is a Git LFS pointer, not JSON; fetch the file with git lfs pull"
            ) from None
        if source.lstrip().lower().startswith(("<!doctype html", "<html")):
            raise InputError(
                "is a web page, not JSON; download the file itself, not the page that shows it"
            ) from None
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"is not JSON: {error.msg} at {place}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"is not JSON: {error}") from None
