"""Where a repository keeps its files. Each is read when first needed."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sweepgate.base.findings import InputError, Place, did_you_mean, each, usage_error
from sweepgate.base.git import Git
from sweepgate.config.catalog import Catalog
from sweepgate.config.document import Document, parse
from sweepgate.config.model import validate_document
from sweepgate.config.runners import Runners
from sweepgate.config.tree import Tree, read_file

if TYPE_CHECKING:
    from sweepgate.config.settings import Settings


CHANGELOG = "perf-changelog.yaml"


def fragment_folder(changelog: str) -> str:
    return f"{changelog.rpartition('.')[0] or changelog}.d"


_INFERENCEX_THRESHOLDS = ("utils/evals/thresholds.yaml", "utils/evals/thresholds.json")


def load_document(path: str | Path) -> Document:
    """A file named on the command line."""
    data = read_file(Path(path))
    if data is None:
        siblings = map(str, Path(path).parent.glob("*.*"))
        remedy = did_you_mean(str(path), siblings, "Check the path; it is relative to the current folder.")
        raise InputError(Place(str(path)).error("missing-file", "no such file", remedy))
    return parse(str(path), data)


def catalog_of(documents: Iterable[Document], runners: Runners | None) -> Catalog:
    """Without runners, nothing is checked against hardware."""
    catalog = Catalog(runners or Runners())
    each(lambda document: catalog.add(document, check_hardware=runners is not None), documents)
    return catalog


@dataclass(frozen=True)
class Project:
    tree: Tree
    changelog_file: str = CHANGELOG

    @classmethod
    def here(cls) -> "Project":
        """The work tree of the repository that holds the current folder."""
        return cls(Tree(Git.around(Path.cwd())))

    @property
    def git(self) -> Git:
        return self.tree.git

    def at(self, ref: str | None) -> "Project":
        """The same repository at a ref; None is the work tree."""
        return Project(Tree(self.git, None if ref is None else self.git.commit(ref)), self.changelog_file)

    def fork_point(self, base_ref: str | None = None) -> "Project":
        """Where this state branched from a ref, or the default branch. What that gained since is no part of it."""
        head = self.tree.commit or self.git.find_commit("HEAD")
        if not head and not base_ref:  # before the first commit, everything is new
            return Project(Tree(self.git, self.git.empty_tree()), self.changelog_file)
        fork = self.git.merge_base(base_ref or self.git.default_branch(), head or self.git.commit("HEAD"))
        return Project(Tree(self.git, fork), self.changelog_file)

    def document(self, path: str) -> Document:
        """A missing file reads as an empty one."""
        return parse(path, self.tree.read(path) or b"")

    @cached_property
    def config_folder(self) -> str:
        return "configs" if self._masters_in("configs") else ".github/configs"

    @property
    def master_files(self) -> list[str]:
        return self._masters_in(self.config_folder)

    @property
    def runners_file(self) -> str:
        return f"{self.config_folder}/runners.yaml"

    @property
    def settings_file(self) -> str:
        beside_configs = f"{self.config_folder}/sweepgate.yaml"
        return beside_configs if beside_configs in self.tree.paths else ".github/configs/sweepgate.yaml"

    @cached_property
    def runners(self) -> Runners:
        return validate_document(Runners, self.document(self.runners_file))

    @cached_property
    def settings(self) -> "Settings":
        from sweepgate.config.settings import Gates, Settings  # the matrix scripts do not pay for it

        settings = validate_document(Settings, self.document(self.settings_file))
        inherited = [path for path in _INFERENCEX_THRESHOLDS if path in self.tree.paths]
        if inherited and "accuracy" not in settings.model_fields_set:
            return settings.model_copy(update={"accuracy": validate_document(Gates, self.document(inherited[0]))})
        return settings

    @cached_property
    def catalog(self) -> Catalog:
        return catalog_of(each(self.document, self.master_files), self.runners)

    def require_configs(self) -> None:
        if not self.master_files:
            message = f"found no *-master.yaml in configs/ or .github/configs/ of {self.git.root}"
            raise usage_error(message, "Run this inside a benchmark repository, or set one up with `sweepgate init`.")

    @property
    def fragment_files(self) -> list[str]:
        return [
            path for path in self.tree.listing(fragment_folder(self.changelog_file)) if path.endswith((".yaml", ".yml"))
        ]

    def _masters_in(self, folder: str) -> list[str]:
        return [path for path in self.tree.listing(folder) if path.endswith("-master.yaml")]

    def differs_from(self, commit: str | None) -> bool:
        """Whether the work tree has edits, or new configs or scripts, that the commit lacks."""
        return not commit or bool(self.git.edited(commit) or self.git.untracked("benchmarks", self.config_folder))

    def paths_changed_since(self, base: "Project") -> set[str]:
        assert base.tree.commit
        if self.tree.commit:
            return set(self.git.changed(base.tree.commit, self.tree.commit))
        return {*self.git.edited(base.tree.commit), *self.git.untracked()}
