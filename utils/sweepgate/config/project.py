"""Where a repository keeps its files. Each is read when first needed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from sweepgate.base.findings import Finding, InputError, Place, did_you_mean, each, usage_error
from sweepgate.base.git import Git
from sweepgate.config.catalog import Catalog
from sweepgate.config.document import Document, parse
from sweepgate.config.model import validate, validate_document
from sweepgate.config.runner_sections import with_sections_of
from sweepgate.config.runners import Runners
from sweepgate.config.tree import Tree, read_file
from sweepgate.inferencex.layout import folder as layout

if TYPE_CHECKING:
    from sweepgate.config.own import Own
    from sweepgate.config.settings import Settings

CHANGELOG = "perf-changelog.yaml"
_SETTINGS_UNDER_GITHUB = ".github/configs/sweepgate.yaml"
_INFERENCEX_THRESHOLDS = ("infx/evals/thresholds.yaml", "utils/evals/thresholds.yaml", "utils/evals/thresholds.json")


def fragment_folder(changelog: str) -> str:
    """The folder whose files count as entries of a changelog: `perf-changelog.d` for `perf-changelog.yaml`."""
    stem, _, _ = changelog.rpartition(".")
    return f"{stem or changelog}.d"


def load_document(path: str | Path) -> Document:
    """Read a file that was named on the command line, and so must exist."""
    data = read_file(Path(path))
    if data is None:
        siblings = [str(sibling) for sibling in Path(path).parent.glob("*.*")]
        remedy = did_you_mean(str(path), siblings, "Check the path; it is relative to the current folder.")
        raise InputError(Place(str(path)).error("missing-file", "no such file", remedy))
    return parse(str(path), data)


def catalog_of(documents: Iterable[Document], runners: Runners | None, own: "Own | None" = None) -> Catalog:
    """The configs of some master files. Without runners, nothing is checked against hardware."""
    catalog = Catalog(runners or Runners(), own)
    add_file = partial(catalog.add, check_hardware=runners is not None)
    each(add_file, documents)
    return catalog


@dataclass(frozen=True)
class Project:
    """A benchmark repository in one state: at a commit, or as the work tree has it."""

    tree: Tree
    changelog_file: str = CHANGELOG

    @classmethod
    def here(cls) -> "Project":
        """The work tree of the repository that holds the current folder."""
        return cls(Tree(Git.around(Path.cwd())))

    @property
    def git(self) -> Git:
        return self.tree.git

    @property
    def root(self) -> Path:
        """The project folder on disk. Every path of a project is relative to it."""
        return self.tree.root

    def home_of(self, folder: str) -> Path:
        """Where a folder of results lies, such as `runs`.

        That is the repository's root, which is the same for every commit, unless it has moved with the project.
        """
        has_moved = (self.root / folder).is_dir() and not (self.git.root / folder).exists()
        return self.root if has_moved else self.git.root

    def at(self, ref: str | None) -> "Project":
        """The same repository at a ref. None is the work tree."""
        if ref is None:
            return self._at_commit(None)
        return self._at_commit(self.git.commit(ref))

    def fork_point(self, base_ref: str | None = None) -> "Project":
        """The repository where this state branched from a ref, or from the default branch.

        A change is compared with that, so that what the base has gained since does not count as part of the change.
        """
        head = self.tree.commit or self.git.find_commit("HEAD")
        if not head and not base_ref:  # before the first commit, everything is new
            return self._at_commit(self.git.empty_tree())

        if not base_ref:
            base_ref = self.git.default_branch()
        if not head:
            head = self.git.commit("HEAD")  # which refuses, and says why
        return self._at_commit(self.git.merge_base(base_ref, head))

    def document(self, path: str) -> Document:
        """A YAML file of the repository. A missing file reads as an empty one."""
        return parse(path, self.tree.read(path) or b"")

    @cached_property
    def config_folder(self) -> str:
        if self.tree.folder or self._masters_in("configs"):
            return "configs"
        return ".github/configs"

    @property
    def master_files(self) -> list[str]:
        return self._masters_in(self.config_folder)

    @property
    def runners_file(self) -> str:
        return f"{self.config_folder}/runners.yaml"

    @property
    def settings_file(self) -> str:
        beside_configs = f"{self.config_folder}/sweepgate.yaml"
        if beside_configs in self.tree.paths:
            return beside_configs
        under_github = self.tree.from_repository(_SETTINGS_UNDER_GITHUB)
        if self.tree.folder and _SETTINGS_UNDER_GITHUB not in self.tree.repository_paths:
            return beside_configs
        return under_github

    @property
    def fragment_files(self) -> list[str]:
        """The files that count as entries appended to the changelog."""
        paths = self.tree.listing(fragment_folder(self.changelog_file))
        return [path for path in paths if path.endswith((".yaml", ".yml"))]

    @cached_property
    def runners(self) -> Runners:
        """With the entries that the settings have for it, and InferenceX's launcher if the project has that."""
        runners = validate_document(Runners, self.document(self.runners_file))
        if self._settings_name("hardware") or self._settings_name("launch"):
            runners = with_sections_of(parse(self.settings_file, self._settings_text), runners, self.runners_file)
        if not runners.default_launcher and self.tree.listing("infx/launch"):
            # Here, so that the older layout does not pay for it.
            from sweepgate.inferencex.layout.launcher import COMMAND

            runners = runners.model_copy(update={"default_launcher": COMMAND})
        return runners

    @cached_property
    def settings(self) -> "Settings":
        """Settings that have no `accuracy` take it from InferenceX's thresholds file, if the repository has one."""
        from sweepgate.config.settings import Gates, Settings  # here, so that the matrix scripts do not pay for it

        settings = validate_document(Settings, self.document(self.settings_file))
        if "accuracy" in settings.model_fields_set:
            return settings
        for path in _INFERENCEX_THRESHOLDS:
            if path in self.tree.paths:
                gates = validate_document(Gates, self.document(path))
                return settings.model_copy(update={"accuracy": gates})
        return settings

    @cached_property
    def own(self) -> "Own | None":
        """The `own` section of the settings. It is read alone, so that a fault in another section blocks no plan."""
        if not self._settings_name("own"):
            return None
        document = parse(self.settings_file, self._settings_text)
        if not isinstance(document.root, dict) or document.root.get("own") is None:
            return None
        if "own" in document.duplicates:
            raise InputError(*document.duplicates["own"])

        from sweepgate.config.own import Own  # here, so that a repository that declares nothing does not pay for it

        return validate(Own, document.root["own"], document, "own")

    @cached_property
    def catalog(self) -> Catalog:
        documents = each(self.document, self.master_files)
        return catalog_of(documents, self.runners, self.own)

    def require_configs(self) -> None:
        if self.master_files:
            return
        folders = "configs/" if self.tree.folder else "configs/ or .github/configs/"
        remedy = "Run this inside a benchmark repository, or set one up with `sweepgate init`."
        error = usage_error(f"found no *-master.yaml in {folders} of {self.root}", remedy)
        raise InputError(*error.findings, *self.unread_configs())

    def unread_configs(self) -> list[Finding]:
        """A warning for each master file that lies where the other layout has them."""
        if self.tree.folder:
            message = f"this file is not read, because the project is in {self.tree.folder}/"
            remedy = f"Move its configs to {self.tree.in_repository(self.config_folder)}/, or remove it."
        else:
            message = f"this file is not read, because there is no {layout.MARK}"
            remedy = "Move the runner file and the rest of the project there too, or move these configs back."
        warnings = []
        for folder in layout.other_config_folders(self.tree.folder):
            for path in self._masters_in(self.tree.from_repository(folder)):
                warnings.append(Place(path).warning("unread-file", message, remedy))
        return warnings

    def differs_from(self, commit: str | None) -> bool:
        """Whether the work tree has edits, or new configs or scripts, that the commit lacks."""
        if not commit:
            return True
        if self.git.edited(commit):
            return True
        folders = [self.tree.in_repository(folder) for folder in ("benchmarks", self.config_folder)]
        return bool(self.git.untracked(*folders))

    def paths_changed_since(self, base: "Project") -> set[str]:
        """The files that were added, edited or removed since `base`, which must be at a commit."""
        changed = self.tree.changed_since(base.tree)
        # The settings may lie outside the project folder, under `.github/`.
        has_subfolder = bool(self.tree.folder or base.tree.folder)
        if has_subfolder and self.tree.read(self.settings_file) != base.tree.read(base.settings_file):
            changed.add(self.settings_file)
        return changed

    @cached_property
    def _settings_text(self) -> bytes:
        return self.tree.read(self.settings_file) or b""

    def _settings_name(self, word: str) -> bool:
        """Whether the settings have the word anywhere, which is much quicker to tell than to parse them."""
        text = self._settings_text.replace(b"\0", b"")  # UTF-16 has NULs between the letters
        return bool(re.search(rf"\b{word}\b".encode(), text))

    def _at_commit(self, commit: str | None) -> "Project":
        return Project(Tree(self.git, commit), self.changelog_file)

    def _masters_in(self, folder: str) -> list[str]:
        return [path for path in self.tree.listing(folder) if path.endswith("-master.yaml")]
