"""The project folder: the one that holds a repository's configs, scripts and changelog.

It is the repository's root, until a repository follows InferenceX and moves all but `.github/` into a subfolder.
"""

import posixpath
from collections.abc import Callable, Iterable
from pathlib import Path

SUBFOLDER = "inferencex-e2e"
# With this file, and only then, the subfolder is the project folder.
MARK = f"{SUBFOLDER}/configs/runners.yaml"


def project_folder(has_file: Callable[[str], bool]) -> str:
    """Its path from the repository's root, which is empty for the root itself."""
    return SUBFOLDER if has_file(MARK) else ""


def project_folder_on_disk(root: Path) -> str:
    folder = project_folder(lambda path: (root / path).is_file())
    # A clone or submodule of that name is another project, whose files no commit of this one holds.
    if folder and (root / folder / ".git").exists():
        return ""
    return folder


def in_repository(folder: str, path: str) -> str:
    """A path from the project folder, as one from the repository's root."""
    if not folder:
        return path
    return posixpath.normpath(posixpath.join(folder, path))


def from_repository(folder: str, path: str) -> str:
    """A path from the repository's root, as one from the project folder. Outside that, it starts with `../`."""
    if not folder:
        return path
    if path.startswith(f"{folder}/"):
        return path.removeprefix(f"{folder}/")
    return f"../{path}"


def those_inside(folder: str, paths: Iterable[str]) -> list[str]:
    """Of some paths from the repository's root, those in the project folder, each as a path from there."""
    if not folder:
        return list(paths)
    prefix = f"{folder}/"
    return [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]


def stays_at_root(path: str) -> bool:
    """Whether a file works only at the repository's root, so that a move leaves it behind without losing it."""
    return path.startswith(".github/") or path == ".gitmodules"


def other_config_folders(folder: str) -> tuple[str, ...]:
    """Where the other layout has its configs, from the repository's root."""
    if folder:
        return ("configs", ".github/configs")
    return (f"{SUBFOLDER}/configs",)
