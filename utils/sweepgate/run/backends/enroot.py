"""The image cache for pyxis. Run on the node as `python -m ... IMAGE FOLDER`; it prints the file to start."""

import fcntl
import re
import subprocess
import sys
from pathlib import Path

from sweepgate.base.files import file_name


def enroot_uri(image: str) -> str:
    """enroot puts `#` after a registry's name."""
    host, slash, rest = image.removeprefix("docker://").partition("/")
    return f"docker://{host}{'#' if slash and '#' not in host and re.search('[.:]', host) else slash}{rest}"


def _digest(uri: str) -> str | None:
    """An older enroot cannot tell it."""
    said = uri if "sha256:" in uri else subprocess.run(["enroot", "digest", uri], capture_output=True, text=True).stdout
    match = re.search(r"sha256:([0-9a-f]{64})", said)
    return match and match[1]


def cached_image(image: str, cache: Path) -> Path:
    """Named by the image's digest, so a tag that has moved is never served from the cache."""
    if image.startswith("/"):
        return Path(image)
    uri = enroot_uri(image)
    digest = _digest(uri)
    if not digest:
        print(f"the digest of {image} is not known, so it is cached by its name", flush=True)
    path = cache / f"{f'sha256-{digest}' if digest else file_name(uri)}.sqsh"
    cache.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            draft = path.with_suffix(".partial")
            draft.unlink(missing_ok=True)
            subprocess.run(["enroot", "import", "--output", draft, uri], check=True)
            if _digest(uri) != digest:
                raise OSError(f"{image} moved during its import")
            draft.replace(path)
    return path


if __name__ == "__main__":
    try:
        print(cached_image(sys.argv[1], Path(sys.argv[2]).expanduser()))
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"image import failed: {error}")
