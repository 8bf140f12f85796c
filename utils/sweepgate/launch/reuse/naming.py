"""The files of a checkout that a text names, itself or by their folder. Files that git ignores are among them.

This errs towards more than `launch/reach` does, because a file that is missed here means a wrong reuse.
"""

import ast
import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from sweepgate.config.tree import Tree
from sweepgate.inferencex.recipes.programs import PROJECT
from sweepgate.launch.reach.names import folders_entered, imported_by, named_in, submodules_named

_WORD = re.compile(r"[\w.+/@-]+")
# The end of `patches/*.patch` or `"patches/$NAME.py"`, which may be any file of that folder.
_COMPUTED_FILE = re.compile(r"(?<=\w)/[\w.-]*[*$][^\s/\"']*(?=[\s\"']|$)")
# Where a word with no slash, such as `kernels`, may be a folder: after these commands, or as a value.
_MAY_NAME_FOLDERS = re.compile(r"(?:\b(?:cd|pushd|cp|rsync|ln|make|cmake|install|tar|find|ls) |=)[^\n;&|]*")
# A folder of these serves many configs. A job has picked its own from it, or has it in its key as data.
_OF_OTHER_CONFIGS = re.compile(r"(benchmarks/(single|multi)_node|runners)/.*\.sh|(.*/)?[\w.-]*recipes/.*\.ya?ml")
# These count if they are named, and not for lying in a folder that is.
_DOCS_AND_TESTS = re.compile(r".*\.md|(.*/)?test_\w+\.py")
# No job reads these, though messages point to them.
_NEVER_READ = re.compile(
    r"\.github/workflows/.*|perf-changelog(\.yaml|(\.d)?/.*)|(.*/)?README[\w.]*"
    r"|(\.github/)?configs/(.*-master\.yaml|runners\.yaml|sweepgate\.yaml|ci-priority\.yaml|.*\.md)"
)
_NOT_ENTERED = frozenset({".git", ".cache", ".venv", ".tools", "node_modules", "runs", "__pycache__"})


class Naming:
    def __init__(self, root: Path, tree: Tree) -> None:
        self._root = root
        self._tree = tree
        self._files_in = cache(self._list_folder)
        self._is_file = cache(lambda path: os.path.isfile(root / path))

    def in_shell(self, code: str, path: str) -> frozenset[str]:
        """`path` is that of the script."""
        words = {word for word in _WORD.findall(code) if "/" in word or "." in word}
        for arguments in _MAY_NAME_FOLDERS.findall(code):
            words.update(_WORD.findall(arguments))
        return self._named(code, words, path)

    def in_words(self, texts: Iterable[str], workspace: str) -> frozenset[str]:
        """Of a recording or a site. A container sees the checkout at `workspace`."""
        text = "\n".join(texts).replace(f"{workspace}/", "./")
        return self._named(text, set(_WORD.findall(text)), path="")

    def in_python(self, source: bytes, path: str) -> frozenset[str]:
        strings = _strings_in(source)
        text = "\n".join(strings)
        words = {word for word in _WORD.findall(text) if "/" in word or "." in word}
        words.update(string for string in strings if _WORD.fullmatch(string))
        return imported_by(path, source, self._tree.paths) | self._named(text, words, path)

    def in_data(self, text: str, path: str) -> frozenset[str]:
        """An engine's config may name a chat template, and a list of requirements another list."""
        words = {word for word in _WORD.findall(text) if "/" in word or "." in word}
        return self._named("", words, path)

    def _named(self, code: str, words: set[str], path: str) -> frozenset[str]:
        """`words` are tried as they stand. In `code`, a name may also be built from variables."""
        near = os.path.dirname(path)
        paths = self._tree.paths
        entered = folders_entered(code, near, paths)
        named = named_in(code, near, entered, paths)
        files = set(named.files)
        folders = set(named.folders | named_in(_COMPUTED_FILE.sub("/", code), near, entered, paths).folders)

        for word in words:
            if word.startswith(f"{PROJECT}/"):  # a recipe's other name for the checkout
                word = word.replace(PROJECT, "/workspace", 1)
            for start in {"", near, *entered}:
                # A word that starts with a slash may be the end of `"$(dirname "$0")/local.sh"`.
                candidate = os.path.normpath(os.path.join(start, word.removeprefix("/workspace").lstrip("/")))
                if candidate.startswith("..") or candidate == ".":
                    continue
                if self._is_file(candidate):
                    files.add(candidate)
                elif not word.startswith("/") or word.startswith("/workspace/"):
                    folders.add(candidate)

        for folder in folders:
            # A script names the folders above it only to find its way.
            if folder not in ("benchmarks", ".github") and not path.startswith(f"{folder}/"):
                files |= self._files_in(folder)
        used = {file for file in files if not _NEVER_READ.fullmatch(file) and not self._is_in_submodule(file)}
        return frozenset(used) | submodules_named(code, frozenset(self._tree.submodules))

    def _is_in_submodule(self, path: str) -> bool:
        return any(f"{path}/".startswith(f"{folder}/") for folder in self._tree.submodules)

    def _list_folder(self, folder: str) -> frozenset[str]:
        if not _NOT_ENTERED.isdisjoint(folder.split("/")):
            return frozenset()
        files = set()
        for parent, subfolders, names in os.walk(self._root / folder):
            if _is_run_folder(subfolders, names):
                subfolders.clear()
                continue
            subfolders[:] = [name for name in subfolders if name not in _NOT_ENTERED]
            for name in names:
                files.add(os.path.relpath(os.path.join(parent, name), self._root))
        own = [path for path in files if not _OF_OTHER_CONFIGS.fullmatch(path)]
        return frozenset(path for path in own if not _DOCS_AND_TESTS.fullmatch(path))


def _is_run_folder(subfolders: list[str], names: list[str]) -> bool:
    """One may lie in a folder that a script names, such as `results`. So may a workflow's plan."""
    return ".lock" in names or ("plan.json" in names and ("points" in subfolders or "decision.json" in names))


def _strings_in(source: bytes) -> list[str]:
    """Those of a Python program, without its docstrings."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError):
        return [source.decode(errors="replace")]
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    strings = []
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            strings.append(node.value)
    return strings
