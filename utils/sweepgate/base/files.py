"""Writing files so that a crash or a full disk leaves the old content or the new, never half."""

import errno
import hashlib
import json
import os
import re
import shutil
from pathlib import Path


def write_atomically(path: Path, content: str | bytes) -> None:
    if path.exists() and not path.is_file() and not path.is_dir():  # such as /dev/stdout
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        if path.is_file():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def require_writable(path: Path) -> None:
    """For a file that holds the outcome of long work: fail before that work."""
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "this is a folder; name a file", str(path))
    if not path.exists():
        write_atomically(path, "")
        path.unlink()


def write_json(path: Path, value: object) -> None:
    write_atomically(path, json.dumps(value, indent=2, allow_nan=False) + "\n")


def digest(value: object) -> str:
    """The SHA-256 of a value as compact, key-sorted ASCII JSON."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def file_digest(path: Path) -> str:
    """Empty for a file that is not there."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_name(identifier: str) -> str:
    """A name that is safe for a file or an artifact, and differs for different ids."""
    name = re.sub(r"[^A-Za-z0-9.+-]", "_", identifier).lstrip(".-")[:150]
    return f"{name}-{digest(identifier)[:6]}"
