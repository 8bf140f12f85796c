"""The image cache for pyxis. Run on the node as `python -m ... IMAGE FOLDER`; it prints the file to start."""

import fcntl
import re
import subprocess
import sys
from pathlib import Path

from sweepgate.base.files import file_name

# `sha256:` and 64 hexadecimal digits, as at the end of `vllm/vllm-openai@sha256:9f86...`.
_DIGEST = re.compile(r"sha256:([0-9a-f]{64})")


def enroot_uri(image: str) -> str:
    """The image as enroot spells it, with `#` after a registry's name: `docker://nvcr.io#nvidia/vllm:1`."""
    reference = image.removeprefix("docker://")
    first, slash, rest = reference.partition("/")
    is_host_name = "." in first or ":" in first
    if slash and is_host_name and "#" not in first:
        return f"docker://{first}#{rest}"
    return f"docker://{reference}"


def cached_image(image: str, cache: Path) -> Path:
    """The image's file, which is imported unless the cache has it.

    The file is named by the image's digest, so a tag that has moved is never served from the cache.
    """
    if image.startswith("/"):
        return Path(image)
    uri = enroot_uri(image)
    digest = _digest_of(uri)
    if digest:
        path = cache / f"sha256-{digest}.sqsh"
    else:
        print(f"the digest of {image} is not known, so it is cached by its name", flush=True)
        path = cache / f"{file_name(uri)}.sqsh"

    cache.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if path.exists():
            return path
        # The file gets its name only when it is whole, so an import that is cut short leaves nothing to be found.
        partial = path.with_suffix(".partial")
        partial.unlink(missing_ok=True)
        subprocess.run(["enroot", "import", "--output", partial, uri], check=True)
        if _digest_of(uri) != digest:
            raise OSError(f"{image} moved during its import")
        partial.replace(path)
    return path


def _digest_of(uri: str) -> str | None:
    """The digest in the image's name, or else the registry's. None with an older enroot, which cannot ask for it."""
    text = uri
    if "sha256:" not in uri:
        text = subprocess.run(["enroot", "digest", uri], capture_output=True, text=True).stdout
    match = _DIGEST.search(text)
    if not match:
        return None
    return match[1]


if __name__ == "__main__":
    try:
        print(cached_image(sys.argv[1], Path(sys.argv[2]).expanduser()))
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"image import failed: {error}")
