"""The work folder, which keeps every costly result under a name made from what went into it."""

import functools
import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

KEY_DIGITS = 16


def digest(path: Path) -> str:
    """Of a file's contents, or of the names and contents in a folder."""
    if path.is_dir():
        return key([(entry.name, entry) for entry in sorted(path.iterdir())])
    status = path.stat()
    return _file_digest(path.resolve(), status.st_size, status.st_mtime_ns)


@functools.cache
def _file_digest(path: Path, _size: int, _modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def key(ingredients: Sequence[object]) -> str:
    """Ingredients are what JSON can hold, and paths, which stand for their contents."""
    return hashlib.sha256(json.dumps(ingredients, default=digest).encode()).hexdigest()[:KEY_DIGITS]


class Work:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def folder(self, kind: str, ingredients: Sequence[object], fill: Callable[[Path], Any]) -> Path:
        """The folder that `fill` made from these ingredients, now or in an earlier run."""
        kept = self.root / "kept" / kind / key(ingredients)
        if kept.is_dir():
            return kept
        kept.parent.mkdir(parents=True, exist_ok=True)
        unfinished = Path(tempfile.mkdtemp(prefix="unfinished-", dir=kept.parent))
        try:
            fill(unfinished)
            # Another run may have finished the same work meanwhile.
            if not kept.is_dir():
                unfinished.rename(kept)
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)
        return kept

    def file(self, name: str, ingredients: Sequence[object], write: Callable[[Path], Any]) -> Path:
        """As `folder`, for a file with this name. `write` may put others beside it."""
        return self.folder(Path(name).stem, ingredients, lambda folder: write(folder / name)) / name

    def link(self, name: str, target: Path) -> Path:
        """Gives a kept file a name that people can find."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.resolve() != target:
            path.unlink(missing_ok=True)
            path.symlink_to(target)
        return path
