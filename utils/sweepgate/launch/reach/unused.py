"""A quick proof that some launch scripts are used by no other file, which spares a walk from every other script."""

import os

from sweepgate.changelog.files import without_changelog
from sweepgate.config.tree import Tree
from sweepgate.launch.content import SHELL_ENDINGS, code_lines, is_shell
from sweepgate.launch.reach.names import named_in

_SINGLE_NODE_SCRIPTS = "benchmarks/single_node/"
# Files that a walk reads for names, besides shell scripts: configs, runners and recipes.
_SETTINGS_SUFFIXES = (".yaml", ".yml")
# A shell script may have any of these, or none. Other files may be large, and are not read.
_SHELL_SUFFIXES = ("", *SHELL_ENDINGS)


def are_unused_scripts(paths: set[str], tree: Tree, changelog: str) -> bool:
    """Whether all the paths are single-node scripts that no code and no setting could name, wherever it runs."""
    if not paths:
        return True
    if not all(path.startswith(_SINGLE_NODE_SCRIPTS) and path.endswith(".sh") for path in paths):
        return False
    folders = frozenset(os.path.dirname(path) for path in paths)
    names = [os.path.basename(path) for path in paths]

    for other in _files_that_may_name_a_script(tree, changelog):
        source = tree.read_once(other)
        if not (other.endswith(_SETTINGS_SUFFIXES) or is_shell(other, source)):
            continue
        about_scripts = b"\n".join(line for line in source.splitlines() if b".sh" in line)
        code = "\n".join(line for _, line in code_lines(about_scripts))
        if any(name in code for name in names):
            return False
        if paths & named_in(code, os.path.dirname(other), folders, tree.paths).files:
            return False
    return True


def _files_that_may_name_a_script(tree: Tree, changelog: str) -> set[str]:
    paths = without_changelog(tree.paths, changelog)
    candidates = {path for path in paths if os.path.splitext(path)[1] in _SHELL_SUFFIXES + _SETTINGS_SUFFIXES}
    if not tree.commit:
        return {path for path in candidates if b".sh" in tree.read_once(path)}
    # Reading a commit's file takes a git process, and most hold no such name.
    found = tree.git.ask("grep", "-lzF", "-e", ".sh", tree.commit) or ""
    naming_paths = [row.removeprefix(f"{tree.commit}:") for row in found.split("\0")]
    return candidates & {tree.from_repository(path) for path in naming_paths}
