"""Runs a program so that neither it nor its children outlive an interruption."""

import contextlib
import contextvars
import math
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

_STOP: contextvars.ContextVar[threading.Event | None] = contextvars.ContextVar("stop", default=None)
_POLL_SECONDS = 0.1


@contextlib.contextmanager
def interrupted_by(stop: threading.Event) -> Iterator[None]:
    """Ctrl-C reaches only the main thread. In another, this event stands in for it."""
    token = _STOP.set(stop)
    try:
        yield
    finally:
        _STOP.reset(token)


def run(
    command: Sequence[str | os.PathLike[str]],
    name: str,
    timeout: float | None,
    *,
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    stdout: int = subprocess.PIPE,
    stderr: IO[bytes] | int = subprocess.PIPE,
    cwd: Path | None = None,
) -> subprocess.CompletedProcess[str]:
    """Runs any program to its end, and kills it and its children if interrupted or out of time."""
    stop, start = _STOP.get(), time.monotonic()
    with subprocess.Popen(
        command,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        cwd=cwd,
        encoding="utf-8",
        errors="backslashreplace",
    ) as child:
        try:
            while stop is None or not stop.is_set():
                left = math.inf if timeout is None else start + timeout - time.monotonic()
                if left <= 0:
                    raise TimeoutError(f"{name} took over {timeout:g} s")
                with contextlib.suppress(subprocess.TimeoutExpired):
                    said = child.communicate(timeout=min(left, _POLL_SECONDS))
                    return subprocess.CompletedProcess(command, child.returncode, *said)
            raise KeyboardInterrupt
        finally:
            # It must be gone before its temporary files are.
            if child.poll() is None:
                _kill_tree(child.pid)
            child.wait()


def _kill_tree(root: int) -> None:
    """In a process group of their own they would lose the terminal, and our group's signals."""
    found: set[int] = set()
    newest = {root}
    try:
        while newest:
            found |= newest
            # Once stopped, they start no more children.
            _send(signal.SIGSTOP, newest)
            newest = {each for each, parent in _parents() if parent in found} - found
    finally:
        _send(signal.SIGKILL, found)


def _send(number: signal.Signals, processes: set[int]) -> None:
    for process in processes:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(process, number)


def _parents() -> Iterator[tuple[int, int]]:
    """Each process with its parent."""
    for folder in Path("/proc").glob("[0-9]*"):
        # It may have ended meanwhile.
        with contextlib.suppress(OSError, IndexError):
            after_name = (folder / "stat").read_bytes().rpartition(b")")[2]
            yield int(folder.name), int(after_name.split()[1])
