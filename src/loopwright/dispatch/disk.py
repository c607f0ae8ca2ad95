"""The cache folder: named byte strings, each whole and private to the user, or else absent.

No operation takes a lock, and none fails: a folder that cannot be read or written is a cache
that misses.
"""

from __future__ import annotations

import hashlib
import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

#: Entries, and those still being written. Nothing else in the folder is ever touched.
_OURS = re.compile(r"[0-9a-f]{32}-[0-9a-f]{32}\.lwc(\.[0-9a-f]{16})?")
_SUFFIX = ".lwc"
_SEAL_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    if chosen := os.environ.get("LOOPWRIGHT_CACHE_DIR"):
        return Path(chosen).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("loopwright")


@dataclass(frozen=True)
class File:
    path: Path
    size: int
    last_used: int


@dataclass(frozen=True)
class DiskCache:
    """A key has up to `max_variants` entries. Past any limit, the least recently used go."""

    folder: Path
    max_bytes: int = 256 * 2**20
    max_entries: int = 4096
    max_variants: int = 8

    def read(self, key: str) -> Iterator[tuple[str, bytes]]:
        """The name and contents of each intact variant of `key`, most recently used first."""
        for file in self.files(key):
            if file.path.suffix == _SUFFIX and (contents := self._contents(file)) is not None:
                yield file.path.stem.removeprefix(f"{key}-"), contents

    def touch(self, key: str, variant: str) -> None:
        with suppress(OSError):
            _mark_used(self._path(key, variant))

    def write(self, key: str, variant: str, contents: bytes) -> None:
        path = self._path(key, variant)
        partial = path.with_name(f"{path.name}.{os.urandom(8).hex()}")
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(_seal(path, contents) + contents)
            _mark_used(partial)
            partial.replace(path)
        except OSError:
            return
        finally:
            _remove(partial)
        self._trim(key)

    def files(self, prefix: str = "") -> list[File]:
        """Most recently used first."""
        names: list[str] = []
        with suppress(OSError):
            names = os.listdir(self.folder)
        found = []
        for name in names:
            if name.startswith(prefix) and _OURS.fullmatch(name):
                with suppress(OSError):
                    status = (path := self.folder / name).lstat()
                    found.append(File(path, status.st_size, status.st_mtime_ns))
        return sorted(found, key=lambda file: (-file.last_used, file.path.name))

    def clear(self) -> tuple[list[File], list[File]]:
        """Remove every entry. Returns those that went, and those that could not."""
        outcomes = [(file, _remove(file.path)) for file in self.files()]
        removed = [file for file, gone in outcomes if gone]
        return removed, [file for file, gone in outcomes if not gone]

    def _path(self, key: str, variant: str) -> Path:
        return self.folder / f"{key}-{variant}{_SUFFIX}"

    def _contents(self, file: File) -> bytes | None:
        """An entry is code that will run, so nobody else may have been able to write it."""
        try:
            descriptor = os.open(file.path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except OSError:
            return None
        try:
            status = os.fstat(descriptor)
            if not _is_private_file(status) or status.st_size > self.max_bytes:
                return None
            data = os.read(descriptor, status.st_size)
        except OSError:
            return None
        finally:
            os.close(descriptor)
        seal, contents = data[:_SEAL_BYTES], data[_SEAL_BYTES:]
        return contents if seal == _seal(file.path, contents) else None

    def _trim(self, key: str) -> None:
        for file in self.files(key)[self.max_variants :]:
            _remove(file.path)
        total = 0
        for count, file in enumerate(self.files(), 1):
            total += file.size
            if total > self.max_bytes or count > self.max_entries:
                _remove(file.path)


def _is_private_file(status: os.stat_result) -> bool:
    shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return stat.S_ISREG(status.st_mode) and status.st_uid == os.geteuid() and not shared


def _seal(path: Path, contents: bytes) -> bytes:
    """Covers the name too, so that one entry cannot stand in for another."""
    return hashlib.sha256(path.name.encode() + contents).digest()


def _mark_used(path: Path) -> None:
    """The file system's own clock ticks too coarsely to order uses."""
    now = time.time_ns()
    os.utime(path, ns=(now, now))


def _remove(path: Path) -> bool:
    try:
        path.unlink(missing_ok=True)
    except OSError:
        return False
    return True
