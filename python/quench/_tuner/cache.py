"""Results that trials and searches share. Any number of processes may use one folder."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._files import write_atomically

Record = dict[str, Any]
# It changes when the keys or the meaning of a record do. One of another version is a miss.
_VERSION = 1


def default_folder() -> Path | None:
    """Beside the runtime's cache of device programs, unless that is turned off."""
    if (own := os.environ.get("QUENCH_CACHE_DIR")) is not None:
        return Path(own, "tuner").absolute() if own else None
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "quench", "tuner")


@dataclass(frozen=True)
class Cache:
    """Small records by key, and large blobs by their own hash. A damaged one is a miss."""

    folder: Path

    def record(self, key: str) -> Record | None:
        header, _, body = self._read(f"{key}.json").partition(b"\n")
        if header != _header(key, body):
            return None
        record: Record = json.loads(body)
        return record

    def store(self, key: str, record: Record) -> Record:
        body = json.dumps(record).encode()
        self._write(f"{key}.json", _header(key, body) + b"\n" + body)
        return record

    def blob(self, digest: str, suffix: str) -> Path | None:
        name = digest + suffix
        return self.folder / name if _hash(self._read(name)) == digest else None

    def store_blob(self, contents: bytes, suffix: str) -> str:
        digest = _hash(contents)
        if self.blob(digest, suffix) is None:
            self._write(digest + suffix, contents)
        return digest

    def _read(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except OSError:
            return b""

    def _write(self, name: str, contents: bytes) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.folder / name, contents)


def _header(key: str, body: bytes) -> bytes:
    return f"quench_tuner_cache {_VERSION} {_hash(key.encode() + body)}".encode()


def _hash(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()
