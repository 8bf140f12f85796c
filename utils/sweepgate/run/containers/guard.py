"""A second, idle container that hands back to the user what a script wrote as root.

GitHub's runner kills every process of a cancelled job, and the next checkout fails on a folder of root's before
sweepgate can run again. So this work is not left to a process of ours. The guard waits for its input to close, which
happens however we end. The script's container lives in the guard's pid namespace, and so ends with it.
"""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sweepgate.run.containers import DockerError

_READY = "sweepgate-guard-ready"
_CHECKOUT = "/hand-back/checkout"
_MODEL_CACHE = "/hand-back/models"
_OTHER = "/hand-back/other-"
# A folder's owner is read in here, where rootless Docker gives users other numbers. Some images have no `find`.
# An archive that root unpacks keeps its owners, hence the second `find`.
_SCRIPT = f"""
started=$(date +%s)
hand_back() {{
    trap '' TERM
    for folder in {_CHECKOUT} {_MODEL_CACHE} {_OTHER}*; do
        owner=$(stat -c %u:%g $folder) || continue
        find $folder -xdev -user 0 -exec chown -h "$owner" {{}} + || chown -hR --from=0 "$owner" $folder
        if [[ $folder == {_CHECKOUT} ]]; then
            find $folder -xdev ! -user "${{owner%:*}}" -newerct "@$started" -exec chown -h "$owner" {{}} +
        fi
    done
    exit
}}
trap hand_back TERM
echo {_READY}
exec >/dev/null 2>&1
read -r
hand_back
"""


def folders_to_hand_back(checkout: Path, model_cache: str | None, others: Sequence[str] = ()) -> list[str]:
    """The guard's mounts, or none if no guard is needed. A folder of someone else's is theirs to look after."""
    user = os.geteuid()
    if user == 0:
        return []
    targets = [(checkout, _CHECKOUT), (model_cache, _MODEL_CACHE)]
    targets += [(folder, f"{_OTHER}{number}") for number, folder in enumerate(others)]
    mounts = []
    for folder, target in targets:
        if folder and os.path.isdir(folder) and os.stat(folder).st_uid == user:
            mounts.append(f"{os.path.abspath(folder)}:{target}")
    return mounts


@contextmanager
def guarding(name: str, image: str, options: Sequence[str]) -> Iterator[list[str]]:
    """Start the guard, and yield the options of `docker run` that tie a container to it.

    Leaving the block waits until the folders are handed back.
    """
    words = ["docker", "run", "--name", name, "--rm", "--init", "--interactive", "--sig-proxy=false"]
    words += ["--user", "0", "--network", "none", "--workdir", "/", "--stop-signal", "TERM", *options]
    words += ["--entrypoint", "bash", image, "-c", _SCRIPT]

    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, errors="replace") as guard:
        assert guard.stdout
        if not any(line.strip() == _READY for line in guard.stdout):
            raise DockerError(f"no container of {image} could be started")
        yield ["--pid", f"container:{name}"]
