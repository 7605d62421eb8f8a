"""Times an artifact, on this machine or through a command that reaches a device."""

import json
import math
import os
import platform
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from .. import _executable, _processes
from .._errors import Error
from .._fields import Field
from .sources import Source


@dataclass(frozen=True)
class Timing:
    threads: int
    seconds: float
    command: tuple[str, ...]
    """The prefix and the runner, or nothing to time here."""
    folder: Path
    files: tuple[Source, ...]
    """Those here that the command names, such as a script that picks the board."""

    def identity(self) -> list[object]:
        """What a time holds for, besides the artifact."""
        machine = [platform.node(), os.cpu_count(), os.environ.get("QUENCH_ISA")]
        return [self.threads, self.seconds, self.command, self.files, machine]

    def measure(self, artifact: Path, timeout: float | None) -> float:
        flags = [f"--threads={self.threads}", f"--seconds={self.seconds}"]
        if not self.command:
            outcome = _executable.run(["bench", artifact, *flags], timeout=timeout)
            return float(outcome.report["p50_ms"])
        command = [
            *self.command,
            "-",
            *(word for flag in flags for word in flag.split("=")),
            "--json",
        ]
        with artifact.open("rb") as file:
            done = _processes.run(
                command, shlex.join(command), timeout, stdin=file, cwd=self.folder
            )
        said = done.stdout
        try:
            # A remote shell may print a greeting first.
            time = float(json.JSONDecoder().raw_decode(said, said.index("{"))[0]["p50_ms"])
        except (KeyError, TypeError, ValueError):
            time = math.nan
        if done.returncode != 0 or not math.isfinite(time):
            words = (done.stderr or said).strip()
            raise Error(f"{shlex.join(command)} gave no time (status {done.returncode}): {words}")
        return time


def read_timing(section: Field, folder: Path) -> Timing:
    members = section.members(("threads", "seconds", "prefix", "runner"))
    command: list[str] = []
    if prefix := members.get("prefix"):
        if isinstance(prefix.value, str):
            raise prefix.expected('a list of words, such as ["ssh", "board"]')
        command = [word.text() for word in prefix.items()]
        if not shutil.which(folder / command[0] if "/" in command[0] else command[0]):
            raise prefix.refusal(f"there is no program '{command[0]}'")
    if prefix or "runner" in members:
        command.append(members.get("runner", Field("quench-replay")).text())
    # Unlike the methods of Path, these take any word.
    paths = [folder / word for word in command]
    files = [path for path in paths if os.path.isfile(path) and os.access(path, os.R_OK)]  # noqa: PTH113
    return Timing(
        members.get("threads", Field(1)).integer(0, 1024),
        members.get("seconds", Field(1)).positive(),
        tuple(command),
        folder,
        tuple(map(Source.of, files)),
    )
