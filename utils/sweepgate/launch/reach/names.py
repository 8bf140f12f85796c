"""The files, folders and submodules of a repository that a text names."""

import ast
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from sweepgate.config.tree import Tree

# `../patches/fix.py`, the `/lib.sh` of `"$(dirname "$0")/lib.sh"`, or any other word. A `*` is a computed part.
_PATH = re.compile(r"[\w.+/*-]+")
# The end of a file's name, but not of `0.85`.
_EXTENSION = re.compile(r"[\w*]\.[A-Za-z]\w*$")
_VARIABLE = re.compile(r"\$\{[^{}]*\}|\$\w+")
_CURRENT_FOLDER = re.compile(r"\$\(pwd\)|\$\{?PWD\b\}?")
_CHANGE_OF_FOLDER = re.compile(r"\b(?:cd|pushd)\s+([^\n;&|]+)")
_PYTHON_MODULE = re.compile(r"\s-m\s+([\w.]+)")


class Named(NamedTuple):
    files: frozenset[str]
    folders: frozenset[str]
    # Names that fit several files. They mean a file only in a folder that the job's code names.
    loose: frozenset[str]


class _Index(NamedTuple):
    files: frozenset[str]
    folders: frozenset[str]
    # Files and folders, by the last part of their paths.
    by_name: dict[str, list[str]]


@lru_cache(maxsize=8)
def _index(paths: frozenset[str]) -> _Index:
    folders = set()
    for path in paths:
        folder = os.path.dirname(path)
        while folder and folder not in folders:
            folders.add(folder)
            folder = os.path.dirname(folder)
    by_name: dict[str, list[str]] = {}
    for path in paths | folders:
        by_name.setdefault(os.path.basename(path), []).append(path)
    return _Index(paths, frozenset(folders), by_name)


@lru_cache(maxsize=4096)
def _names_in(text: str) -> frozenset[str]:
    """The words that could be paths. One that starts with a computed folder starts with `/`."""
    text = _CURRENT_FOLDER.sub(".", text).replace('"', "")
    names = set()
    # A default, as in `${TABLE:-tables/a.csv}`, is a name of its own.
    for word in _PATH.findall(f"{_VARIABLE.sub('*', text)} {' '.join(re.findall(r':[-=]([^{}$]*)', text))}"):
        if "/" not in word and "." not in word:
            continue
        folder, slash, name = word.rstrip("./").rpartition("/")
        if "*" in folder:
            _, slash_after, known_folder = folder.rpartition("*")[2].partition("/")
            folder = slash_after + known_folder
        names.add(folder + slash + name)
        # `${FOLDER}lib.sh`, where the variable ends in a slash, and `${ROOT}tools/fix.py`.
        if word.startswith("*") and word.count("*") == 1:
            names.add("/" + word[1:].lstrip("/"))
    return frozenset(names)


@lru_cache(maxsize=8192)
def named_in(text: str, near: str, entered: frozenset[str], paths: frozenset[str]) -> Named:
    """What a text names. `near` is the folder of its file, and `entered` are those that the file changes to."""
    index = _index(paths)
    files: set[str] = set()
    folders: set[str] = set()
    loose = set()
    for name in _names_in(text):
        has_extension = _EXTENSION.search(name) is not None
        if "*" in name:
            if has_extension:
                files |= _computed(name, {near, *entered}, paths)
            continue
        found = _find(name, near, entered, index)
        folders |= found & index.folders
        files |= found & index.files
        if not found and has_extension and os.path.basename(name) in index.by_name:
            loose.add(_ending_of(name))

    for module in _PYTHON_MODULE.findall(text):
        files |= _module_files(module, ["", near, *entered], paths)
    return Named(frozenset(files), frozenset(folders), frozenset(loose))


def files_named(text: str, near: str, tree: Tree) -> set[str]:
    """The repository's files whose names appear in a text. `near` is the path of the file that holds the text."""
    return set(named_in(text, os.path.dirname(near), frozenset(), tree.paths).files)


def variables_read(code: bytes) -> set[str]:
    """Any word of a script may be a variable, as in `$((CONC * 2))` or the `os.environ["CONC"]` of inline Python."""
    return set(re.findall(r"\w+", code.decode(errors="replace")))


def folders_entered(code: str, near: str, paths: frozenset[str]) -> frozenset[str]:
    """The repository's folders that a script changes to, by their names or through a variable that holds one."""
    index = _index(paths)
    entered: set[str] = set()
    for target in _CHANGE_OF_FOLDER.findall(code):
        for variable in re.findall(r"""^"?\$\{?(\w+)\}?"?\s*$""", target):
            target = " ".join(re.findall(rf"\b{variable}=(.*)", code))
        for name in _names_in(target) | {target.strip("\"' ")}:
            entered |= _find(name, near, frozenset(), index) & index.folders
    return frozenset(entered)


def _find(name: str, near: str, entered: frozenset[str], index: _Index) -> set[str]:
    """The paths that a name most likely stands for.

    A name is often built from variables, and then only its end can be read. So it is tried in the folders that the
    script enters, beside the script, from the repository's root, and last as the end of any path, which counts if just
    one path ends that way.
    """
    same_name = index.by_name.get(os.path.basename(name), [])
    if not same_name:
        return set()
    ending = _ending_of(name)
    in_entered = {_joined(folder, name) for folder in entered}.intersection(same_name)
    if in_entered and not name.startswith("/"):
        # The name may also stand before the `cd`.
        return in_entered | {ending}.intersection(same_name)
    if _joined(near, name) in same_name:
        return {_joined(near, name)}
    if in_entered:
        return in_entered
    if ending in same_name:
        return {ending}

    # A container may see the repository in any folder, such as `/infmax-workspace`.
    below_mount = ending.partition("/")[2]
    if name.startswith("/") and "/" in below_mount and below_mount in same_name:
        return {below_mount}
    same_ending = [path for path in same_name if path.endswith(f"/{ending}")]
    # A word with neither an extension nor a folder, such as the `/health` of an address, says too little.
    if len(same_ending) == 1 and ("/" in ending or _EXTENSION.search(ending)):
        return set(same_ending)
    return set()


def _ending_of(name: str) -> str:
    after_dots = name.rpartition("./")[2]
    return after_dots.removeprefix("/workspace/").lstrip("/")


def _joined(folder: str, name: str) -> str:
    return os.path.normpath(os.path.join(folder, name.lstrip("/")))


def _computed(name: str, folders: set[str], paths: frozenset[str]) -> set[str]:
    """Every file that a name such as `/server_*.sh` can stand for."""
    folder, pattern = os.path.split(name)
    if pattern.startswith("*"):
        # With nothing but an extension to go by, a result or a launcher's choice of a script would match far too much.
        if not (pattern.endswith(".sh") and name.startswith(("/", "."))) or pattern.count("*") > 1:
            return set()
        wanted = {_joined(start, folder) for start in folders}
    else:
        wanted = {_joined(start, folder) for start in folders} | {_ending_of(f"{folder}/").rstrip("/")}
    found = set()
    for path in paths:
        parent, _, file_name = path.rpartition("/")
        if parent in wanted and fnmatchcase(file_name, pattern):
            found.add(path)
    return found


@lru_cache(maxsize=8192)
def submodules_named(text: str, submodules: frozenset[str]) -> frozenset[str]:
    """The submodules whose folder, or a path inside it, the text names."""
    named = set()
    for folder in submodules:
        name = os.path.basename(folder)
        if name not in text:
            continue
        whole_path = rf"(?<![\w.]){re.escape(folder)}(?![\w.-])"
        from_nearby = rf"(\.\./|\)/){re.escape(name)}(?![\w.-])"
        if re.search(f"{whole_path}|{from_nearby}", text):
            named.add(folder)
    return frozenset(named)


@lru_cache(maxsize=512)
def imported_by(path: str, source: bytes, paths: frozenset[str]) -> frozenset[str]:
    """The repository's modules that a Python file imports."""
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return frozenset()
    found: set[str] = set()
    for name, level in _imports(module):
        if level:
            package = os.path.normpath(os.path.join(path, *[".."] * level))
            found |= _module_files(name, [package], paths)
        else:
            found |= _module_files(name, [os.path.dirname(path), ""], paths)
    return frozenset(found)


def _imports(module: ast.Module) -> Iterator[tuple[str, int]]:
    """Each dotted name that may be a module, with the number of dots in front of it."""
    statements: list[ast.AST] = [module]
    for node in statements:
        for part in ("body", "orelse", "handlers", "finalbody", "cases"):  # expressions hold no imports
            statements += getattr(node, part, ())
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield alias.name, 0
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield f"{node.module or ''}.{alias.name}".lstrip("."), node.level


def _module_files(dotted_name: str, folders: list[str], paths: frozenset[str]) -> set[str]:
    """The files of a module and of the packages above it."""
    files = set()
    for stem in folders:
        for part in dotted_name.split("."):
            stem = _joined(stem, part)
            files |= {f"{stem}.py", f"{stem}/__init__.py"}
        files.add(f"{stem}/__main__.py")
    return files & paths
