"""Runs a launch script with its verbs recording, to learn what it would do. This is no sandbox."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sweepgate.base.findings import Finding, InputError, Place
from sweepgate.base.redaction import secrets_in
from sweepgate.launch.command import Launch

_HARNESS = Path(__file__).with_suffix(".sh")
_TIME_LIMIT = 10
_SHELL_OWNED = frozenset({"_", "PWD", "OLDPWD", "SHLVL", "SHELLOPTS", "BASHOPTS", "BASH_ENV"})
# Shown by name, so that a record is the same on every machine and holds no secret.
_BY_NAME = ("PATH", "HOME", "HF_TOKEN", "HF_HUB_CACHE")


class Recording(NamedTuple):
    launch: Launch
    client: tuple[str, ...]
    client_place: Place
    setup_places: tuple[Place, ...]
    # The repository's files that the script sources or names, itself included.
    uses: frozenset[str]


class _Record(NamedTuple):
    kind: str
    place: Place
    words: list[str]


def dry_run(root: Path, script: str, variables: Mapping[str, str], host: Mapping[str, str] | None = None) -> Recording:
    """`host` is the environment that the script will inherit, if any. Raises InputError for a guard or a fault."""
    root = root.resolve()
    inherited = {
        name: value for name, value in (host or {}).items() if name.isidentifier() and name not in _SHELL_OWNED
    }
    given = inherited | {name: f"${name}" for name in (*_BY_NAME, *secrets_in(inherited))} | dict(variables)
    records, code, stderr = _execute(root, script, given)

    def of(*kinds: str) -> list[_Record]:
        return [record for record in records if record.kind in kinds]

    if lost := re.search(r"^(\S+): line (\d+): (.*/sweepgate\.sh): No such file", stderr, re.M):
        place = Place(os.path.normpath(lost[1]), int(lost[2]))
        raise InputError(place.error("script-syntax", f"there is no {lost[3]}", "Correct the number of `../`."))
    if faults := [_fault(record) for record in of("guard", "program")]:
        raise InputError(*dict.fromkeys(faults))
    if code or not of("serve"):
        raise InputError(_failure(script, code, stderr))
    if of("background"):
        message = "`serve` runs in the background, so the script ends and sweepgate loses the server"
        raise InputError(of("serve")[0].place.error("script-syntax", message, "Remove the `&`."))
    final = {record.words[0]: record.words[1] for record in of("inherited")}
    env = {name: value for name, value in final.items() if value != _portable(given[name], root)}
    env |= {record.words[0]: record.words[1] for record in of("export") if record.words[0] not in _SHELL_OWNED}
    steps = of("overlay", "runtime_patch", "setup")
    launch = Launch(
        command=tuple(of("serve")[0].words),
        env=dict(sorted(env.items())),
        unset=tuple(sorted(given.keys() - final.keys())),
        setup=tuple((step.kind, *step.words) for step in steps),
        setup_reads={record.words[0]: record.words[1] for record in of("reads")},
    )
    words = [word for record in (*of("uses", "serve"), *steps) for word in record.words] + list(env.values())
    return Recording(
        launch,
        client=tuple(word for record in of("client") for word in record.words),
        client_place=of("client")[-1].place if of("client") else Place(script),
        setup_places=tuple(step.place for step in steps),
        uses=frozenset({script, *_files_named(words, root)}),
    )


def _execute(root: Path, script: str, env: dict[str, str]) -> tuple[list[_Record], int, str]:
    with tempfile.TemporaryDirectory() as scratch:
        records = Path(scratch, "records")
        records.touch()
        # No fork is needed to list the inherited variables if they are named.
        command = [
            "bash",
            "-c",
            f'source {shlex.quote(str(_HARNESS))}; source "$0"; _sg_after_script $?',
            f"./{script}",
            str(records),
            " ".join(env),
        ]
        bash = subprocess.Popen(
            command,
            executable=_bash(),
            cwd=root,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        try:
            _, stderr = bash.communicate(timeout=_TIME_LIMIT)
        except subprocess.TimeoutExpired:
            message = f"the dry run did not end within {_TIME_LIMIT} seconds"
            raise InputError(Place(script, 1).error("script-syntax", message, "Move waiting into `setup`.")) from None
        finally:
            if bash.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(bash.pid, signal.SIGKILL)
                bash.wait()
        return (
            list(_parse(records.read_bytes(), root)),
            bash.returncode,
            _portable(stderr.decode(errors="replace"), root),
        )


@cache
def _bash() -> str:
    return shutil.which("bash") or "/bin/bash"


def _parse(data: bytes, root: Path) -> Iterator[_Record]:
    fields = iter(_portable(data.decode(errors="replace"), root).split("\0")[:-1])
    for kind in fields:
        place = Place(os.path.normpath(next(fields)), int(next(fields)))
        yield _Record(kind, place, [next(fields) for _ in range(int(next(fields)))])


def _portable(text: str, root: Path) -> str:
    return text.replace(f"{root}/", "./")


def _files_named(words: list[str], root: Path) -> Iterator[str]:
    for part in {part for word in words for part in re.split(r"[=:\s\"']", word) if 0 < len(part) < 250}:
        path = os.path.normpath(part.removeprefix("/workspace/"))
        if not path.startswith(("/", "..")) and os.path.isfile(root / path):
            yield path


def _fault(record: _Record) -> Finding:
    if record.kind == "guard":
        return record.place.error("guard", record.words[0], "Take the point out of the search space.")
    message = f"`{record.words[0]}` is run outside a verb, so a dry run cannot account for it"
    return record.place.error("script-syntax", message, "Put `setup` in front, or move it into a function for `setup`.")


def _failure(script: str, code: int, stderr: str) -> Finding:
    if "\r" in stderr or "\\r" in stderr:
        return Place(script, 1).error("script-syntax", "the script has Windows line ends", "Save it with LF line ends.")
    if match := re.search(r"^(\S+): line (\d+): (.*)", stderr, re.M):
        return Place(os.path.normpath(match[1]), int(match[2])).error("script-syntax", match[3], "Correct this line.")
    if match := re.search(r"^sweepgate: (.*)", stderr, re.M):
        return Place(script, 1).error(
            "script-syntax", match[1], "Correct the script, or the variable that it is given."
        )
    said = f": {stderr.strip().splitlines()[-1]}" if stderr.strip() else ""
    message = f"the script exits with {code} before `serve`{said}" if code else "the script never calls `serve`"
    return Place(script, 1).error(
        "script-syntax", message, "End it with `serve COMMAND...`; refuse points with `guard`."
    )
