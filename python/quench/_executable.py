"""Runs the bundled `quench` executable as a child process, and reads what it says."""

import functools
import json
import logging
import os
import re
import signal
import subprocess
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any, TypeVar

from . import _processes
from ._errors import CrashError, GoalError, InputError, QuenchWarning
from ._files import sha256_of

_GOAL_NOT_MET = 1
_BAD_INPUT = 2
# Not resolved: in a build tree the sources are links, and bin/ lies beside the links.
_PACKAGE = Path(__file__).parent
_LOG = logging.getLogger("quench")

T = TypeVar("T")


@dataclass(frozen=True)
class Outcome:
    """What a command that finished has said."""

    report: dict[str, Any]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    shortfall: str | None
    """The goal that was not met, if any."""

    def announce(self) -> None:
        """Logs the notes, and issues the warnings at the line that called the package."""
        for note in self.notes:
            _LOG.info("%s", note)
        for warning in self.warnings:
            warnings.warn(warning, QuenchWarning, stacklevel=_depth_of_caller())

    def deliver(self, result: T) -> T:
        """Announces, and gives the result unless a goal was not met."""
        self.announce()
        if self.shortfall is not None:
            raise GoalError(self.shortfall, result)
        return result


def path() -> Path:
    return _PACKAGE / "bin" / "quench"


@functools.cache
def version() -> str:
    return _finish(["--version"], None).stdout.split()[-1]


@functools.cache
def fingerprint() -> str:
    """The SHA-256 of the executable, which tells apart even two builds of one version."""
    return sha256_of(path())


def run(
    arguments: Sequence[str | os.PathLike[str]],
    *,
    timeout: float | None = None,
    reword: Callable[[str], str] = str,
) -> Outcome:
    """Runs a command with --json. Any exception meanwhile, such as Ctrl-C, kills it.

    Each message passes through `reword`. A command that fails has its notes and warnings attached
    to the exception, since they often explain it.
    """
    done = _finish([*arguments, "--json"], timeout)
    said = _sort_messages(reword(done.stderr))
    errors = "\n".join(said["error"])
    if done.returncode == -signal.SIGINT:
        raise KeyboardInterrupt
    if done.returncode == 0 or (done.returncode == _GOAL_NOT_MET and errors):
        return Outcome(
            json.loads(done.stdout),
            (*said[""], *said["note"]),
            tuple(said["warning"]),
            errors if done.returncode else None,
        )
    if done.returncode != _BAD_INPUT:
        raise CrashError(f"quench {arguments[0]} {_fate(done.returncode)}\n{done.stderr}".strip())
    error = InputError(errors or done.stderr)
    for level in ("note", "warning"):
        for message in said[level]:
            error.add_note(f"{level}: {message}")
    raise error


def _finish(
    arguments: Sequence[str | os.PathLike[str]], timeout: float | None
) -> subprocess.CompletedProcess[str]:
    return _processes.run([path(), *arguments], f"quench {arguments[0]}", timeout)


def _sort_messages(messages: str) -> dict[str, list[str]]:
    """By level. Text before the first level, as from a plugin, has the level ""."""
    said: dict[str, list[str]] = {"": [], "note": [], "warning": [], "error": []}
    pieces = ["", *re.split(r"^(note|warning|error): ", messages, flags=re.MULTILINE)]
    for level, words in zip(pieces[::2], pieces[1::2], strict=True):
        if message := re.sub(r"\nSee quench [a-z ]*--help\.$", "", words.rstrip()):
            said[level].append(message)
    return said


def _fate(status: int) -> str:
    if status > 0:
        return f"ended with status {status}"
    hint = "; it may have run out of memory" if -status == signal.SIGKILL else ""
    return f"was ended by signal {-status} ({signal.strsignal(-status)}){hint}"


def _depth_of_caller() -> int:
    """The `stacklevel` of the first frame outside the package, for the caller of this."""
    depth = 1
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and Path(frame.f_code.co_filename).is_relative_to(_PACKAGE):
        depth += 1
        frame = frame.f_back
    return depth
