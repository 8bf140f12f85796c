"""What a script takes from the machine of its dry run: variables, and files outside the checkout."""

import os
import re
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from sweepgate.base.files import file_digest
from sweepgate.base.redaction import is_secret
from sweepgate.config.runners import Site

# Engines and their libraries read these, though no script names them.
_READ_BY_ENGINES = re.compile(
    r"(VLLM|SGLANG|SGL|ATOM|AITER|TRTLLM|TLLM|LLAMA|GGML|LMCACHE|MOONCAKE|MORI|NIXL|FLASHINFER|AIPERF"
    r"|NCCL|RCCL|UCX|HSA|HIP|HIPBLASLT|ROCM|ROCBLAS|MIOPEN|AMD|GPU|CUDA|CUBLAS"
    r"|TORCH|TORCHINDUCTOR|PYTORCH|TRITON|OMP|MKL|KMP|OPENBLAS)_\w+"
    r"|LD_PRELOAD|LD_LIBRARY_PATH|PYTHONPATH|VIRTUAL_ENV|CONDA_PREFIX"
    r"|EXTRA_AITER_TABLE|WEKA_LOADER_OVERRIDE|SWEEPGATE_HARNESS"
)
# These say who runs a job and where, and differ from one run to the next.
_OF_THE_SESSION = re.compile(
    r"(SLURM|GITHUB|RUNNER|ACTIONS|XDG|SSH|HF_HUB|LC|BASH)_\w+|\w+_VISIBLE_DEVICES"
    r"|PATH|HOME|USER|LOGNAME|HOSTNAME|SHELL|TERM|LANG|TMPDIR|PWD|OLDPWD|SHLVL|CI|COLUMNS|HF_HOME|_"
)
# `/data/a.csv`, `~/a.csv`, `$HOME/a.csv` or `../a.csv`, but not the end of a URL or of `$FOLDER/a.csv`.
_OUTSIDE_PATH = re.compile(r"""(?<![\w.$})/-])(?:~|\$HOME|\$\{HOME\}|\.\.)?/(?!/)[^\s"':,;=$)]+""")
_HOME = re.compile(r"\$HOME|\$\{HOME\}")
# A folder that is written to, and so differs after every run.
_WORKING_FOLDER = re.compile(r"(?i)cache|logs?\b|tmp|temp|results?\b|out(put)?s?\b|profil|traces?\b")
_MOST_FILES_OF_A_FOLDER = 5000
# A server writes these, so they differ after every run.
_ENDINGS_OF_LOGS = (".log", ".jsonl", ".out", ".err", ".pid")
_NOT_FILES = ("/dev/", "/proc/", "/sys/")
# Weights take minutes to read.
_MOST_BYTES_HASHED = 64 * 2**20

# `listing_of`, or one that remembers its answers.
Lister = Callable[[Path], list[object]]


def host_variables(inherited: Mapping[str, str], words_of_code: Collection[str]) -> dict[str, str]:
    """Those of the inherited variables that an engine reads, or that the job's code names. No secret is among them."""
    variables = {}
    for name, value in inherited.items():
        if _OF_THE_SESSION.fullmatch(name) or is_secret(name, value):
            continue
        if name in words_of_code or _READ_BY_ENGINES.fullmatch(name):
            variables[name] = value
    return variables


def outside_paths_in(text: str) -> list[str]:
    return _OUTSIDE_PATH.findall(text)


def is_log(path: str) -> bool:
    return path.endswith(_ENDINGS_OF_LOGS)


def host_files(
    names: Iterable[str], given_to_server: Container[str], root: Path, site: Site, list_folder: Lister
) -> dict[str, object]:
    """The state of each of these files that this machine has. A folder counts only if the server is given it."""
    states: dict[str, object] = {}
    for name in names:
        path = on_host(name, root, site)
        if not path or is_log(name) or name.startswith(_NOT_FILES) or path.is_relative_to(root):
            continue
        if os.path.isfile(path):
            states[name] = state_of(path)
        elif name in given_to_server and len(path.parts) > 2 and not _WORKING_FOLDER.search(path.name):
            states[name] = list_folder(path)
    return {name: state for name, state in states.items() if state}


def mounted_files(site: Site, list_folder: Lister) -> dict[str, object]:
    """The mounts that take the place of the image's own code: single files, and folders among Python's packages."""
    states: dict[str, object] = {}
    for mount in site.mounts if site.runs_container else ():
        outside, inside = _sides_of(mount)
        if os.path.isfile(outside):
            states[inside] = state_of(outside)
        elif "-packages/" in inside:
            states[inside] = list_folder(outside)
    return {name: state for name, state in states.items() if state}


def local_files(path: Path | None) -> list[object]:
    """The state of a model, a tokenizer or a set of questions: a file, or those directly in a folder."""
    if not path:
        return []
    files = [path]
    with suppress(OSError, ValueError):
        files = sorted(path.iterdir())
    return [[file.name, state_of(file)] for file in files if os.path.isfile(file)]


def state_of(path: Path) -> object:
    """A small file's digest, or a large one's size and time. None if it cannot be read."""
    try:
        status = path.stat()
        return _state_when(path, status.st_size, status.st_mtime_ns)
    except OSError:
        return None


def on_host(name: str, root: Path, site: Site) -> Path | None:
    """Where a script's path lies on this machine. A container sees only what is mounted, and else the image's files."""
    path = Path(os.path.normpath(root / os.path.expanduser(_HOME.sub("~", name))))
    if not site.runs_container or path.is_relative_to(root):
        return path
    mounts = site.model_copy(update={"model_cache": None}).container_mounts(root, cache="")
    if site.mount_home:
        mounts.append(str(Path.home()))
    for mount in reversed(mounts):
        outside, inside = _sides_of(mount)
        if path.is_relative_to(inside):
            return outside / path.relative_to(inside)
    return None


def _sides_of(mount: str) -> tuple[Path, str]:
    """On the host, and in the container."""
    sides = mount.split(":")[:2]
    return Path(os.path.expanduser(sides[0])), sides[-1]


@cache
def _state_when(path: Path, size: int, modified: int) -> object:
    if size > _MOST_BYTES_HASHED:
        return [size, modified]
    return file_digest(path)


def listing_of(folder: Path) -> list[object]:
    """The size and time of each file below it. Reading them all could take long."""
    listing: list[object] = []
    for path in islice(_files_below(folder), _MOST_FILES_OF_A_FOLDER):
        with suppress(OSError):
            status = path.stat()
            listing.append([str(path.relative_to(folder)), status.st_size, status.st_mtime_ns])
    return listing


def _files_below(folder: Path) -> Iterator[Path]:
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if name not in (".git", "__pycache__"))
        for name in sorted(names):
            if not is_log(name):
                yield Path(parent, name)
