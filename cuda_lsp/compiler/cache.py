"""Results on disk, one compressed file an entry. The least recently used go first; a damaged one is a miss."""

import contextlib
import hashlib
import json
import os
import tempfile
import zlib
from pathlib import Path
from typing import Any

_FORMAT = 1  # part of every key, so an entry of another layout is never read
_MAX_BYTES = 64 * 2**20
_BLOCK = 4096  # what the smallest file takes on disk


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps([_FORMAT, *parts], sort_keys=True).encode()).hexdigest()


class Cache:
    def __init__(self, folder: Path, max_bytes: int = _MAX_BYTES) -> None:
        self._folder = folder
        self._max_bytes = max_bytes
        self._room = 0  # what may be written before the folder is listed again

    def get(self, key: str) -> Any:
        path = self._folder / key
        try:
            stored_key, value = json.loads(zlib.decompress(path.read_bytes()))  # zlib checks a checksum
            path.touch()
        except (OSError, ValueError, TypeError, zlib.error):
            return None
        return value if stored_key == key else None

    def put(self, key: str, value: object) -> None:
        data = zlib.compress(json.dumps([key, value]).encode(), 1)
        with contextlib.suppress(OSError):  # a full or read-only disk costs only speed
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                file.write(data)
            os.replace(file.name, self._folder / key)
            self._room -= max(len(data), _BLOCK)
            if self._room < 0:
                self._trim()

    def _trim(self) -> None:
        self._room = self._max_bytes // 8
        entries = [(entry.stat(), entry.path) for entry in os.scandir(self._folder)]
        total = self._room
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            total += max(status.st_size, _BLOCK)
            if total > self._max_bytes:
                with contextlib.suppress(OSError):
                    os.remove(path)
