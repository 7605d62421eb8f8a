"""A compiled model in memory."""

import builtins
import os
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from ._errors import InputError
from ._files import StrPath, write_atomically


@dataclass(frozen=True, repr=False)
class Artifact:
    """The contents of a `.qm` file, which `Session` and the C runtime run.

    Attributes:
        bytes: The contents. `bytes(artifact)` gives them too.
        summary: What `quench compile --json` prints: the keys of `inspect`, and `accuracy` if there
            was calibration data.
        notes: The choices that the compiler made, such as the size of an open dimension.
    """

    __module__ = "quench"

    bytes: builtins.bytes
    _: KW_ONLY
    summary: dict[str, Any] = field(default_factory=dict, compare=False)
    notes: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.bytes, builtins.bytes):
            raise InputError(
                f"an Artifact is made from bytes, not from a {type(self.bytes).__name__}; "
                "Session and the functions take a path as it is"
            )

    def save(self, path: StrPath) -> None:
        """Writes the file by rename, so that a failure leaves an existing one as it was."""
        write_atomically(path, self.bytes)

    def __bytes__(self) -> builtins.bytes:
        return self.bytes

    def __repr__(self) -> str:
        facts = [f"{len(self.bytes):,} bytes"]
        if self.summary:
            facts.append(f"{len(self.summary['ops'])} ops")
        if self.summary.get("accuracy"):
            figures = [output["sqnr_db"] for output in self.summary["accuracy"]["outputs"]]
            # JSON has null for a figure that is not finite.
            if finite := [figure for figure in figures if figure is not None]:
                facts.append(f"SQNR {min(finite):.1f} dB")
        return f"<quench.Artifact: {', '.join(facts)}>"


ArtifactSource = Artifact | bytes | bytearray | memoryview | StrPath


def path_or_bytes(artifact: object) -> str | bytes:
    if isinstance(artifact, str | os.PathLike):
        return os.fsdecode(artifact)
    if isinstance(artifact, Artifact | bytes | bytearray | memoryview):
        return bytes(artifact)
    raise InputError(
        "the artifact must be a path, bytes or what quench.compile gives, "
        f"but is a {type(artifact).__name__}"
    )
