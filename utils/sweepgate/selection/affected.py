"""The configs whose measurements a change can alter. It only reads, so it is safe on anyone's commit."""

import shlex
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from sweepgate.base.findings import faults_of
from sweepgate.changelog.files import without_changelog
from sweepgate.config.catalog import Catalog
from sweepgate.config.project import Project
from sweepgate.config.unsupported import unsupported_recipes
from sweepgate.launch.content import meaning
from sweepgate.launch.reach.curves import Reach, Reaches
from sweepgate.launch.reach.unused import are_unused_scripts
from sweepgate.launch.scripts import find_script
from sweepgate.plan.curves import Curve, Slice
from sweepgate.plan.expand import accuracy_only_slice, expand
from sweepgate.plan.jobs import Change
from sweepgate.selection.differences import differences, written_differences

if TYPE_CHECKING:
    from sweepgate.selection.recipe_changes import RecipeComparison


def slices_of(catalog: Catalog, key: str) -> list[Slice]:
    """All that a config can measure or evaluate. A config that is missing or faulty has nothing."""
    if key not in catalog.configs:
        return []
    if key in catalog.unsupported:
        return expand(catalog, [key])
    return expand(catalog, [key]) or [accuracy_only_slice(catalog, key)]


def scripts_of(project: Project, key: str) -> dict[str, str]:
    """The launch script of each of the config's curves that has one, by the curve's id."""
    scripts = {}
    for part in slices_of(project.catalog, key):
        gpu = project.runners.gpu_word(part.curve.runner)
        script = find_script(part.curve, gpu, project.tree.paths)
        if script:
            scripts[part.curve.id] = script
    return scripts


def affected(base: Project, head: Project, also_uses: Callable[[str], set[str]] = lambda key: set()) -> list[Change]:
    """A change for each config of the head that differs from the base, in itself or in what it runs.

    Comments and formatting are no difference. `also_uses` gives, for a config key, the files that only a dry run finds.
    """
    if faults_of(lambda: base.catalog):  # the change mends a broken file, so there is nothing to compare with
        return []
    comparison = _Comparison(base, head, also_uses)
    changes = _changes_to_faulty_configs(base.catalog, head.catalog)
    for key in head.catalog.configs:
        change = comparison.change_to(key)
        if change:
            changes.append(change)
    return changes


def _changes_to_faulty_configs(base: Catalog, head: Catalog) -> list[Change]:
    changes = []
    for key in head.faults:
        old = base.written(key)
        new = head.written(key)
        if old != new:
            changes.append(Change(config_key=key, config=written_differences(old, new)))
    return changes


class _Comparison:
    """Compares configs between two states. Many configs share their files, so each file is read and compared once."""

    def __init__(self, base: Project, head: Project, also_uses: Callable[[str], set[str]]) -> None:
        self._base = base
        self._head = head
        self._also_uses = also_uses
        # Configs and runners are compared as data, and the changelog alters no measurement.
        not_used_by_scripts = {*head.master_files, head.runners_file}
        self._touched_paths = (
            without_changelog(head.paths_changed_since(base), head.changelog_file) - not_used_by_scripts
        )
        for folder in {*base.tree.submodules, *head.tree.submodules}:
            # Asked apart, because a setting can make git's own list of changes pass over a submodule.
            if base.tree.submodules.get(folder) != head.tree.submodules.get(folder):
                self._touched_paths.add(folder)
        self._removed_paths = self._touched_paths - head.tree.paths - head.tree.submodules.keys()
        self._base_reaches = Reaches(base.tree, base.runners)
        self._head_reaches = Reaches(head.tree, head.runners)
        self._differs_by_paths: dict[tuple[str, str], bool] = {}
        # Most changes edit only launch scripts that nothing else uses. Then no other curve's files need to be walked.
        is_only_scripts = are_unused_scripts(self._touched_paths, head.tree, head.changelog_file)
        self._needs_walks = bool(self._removed_paths) or not is_only_scripts

    def change_to(self, key: str) -> Change | None:
        """What differs for a config that the head has and that has no fault, or None if nothing does."""
        config = self._head.catalog.configs[key]
        old_config = self._base.catalog.configs.get(key)
        same_config = old_config == config and self._base.runners == self._head.runners
        if same_config and not self._touched_paths:
            return None

        slices = slices_of(self._head.catalog, key)
        if not slices and not slices_of(self._base.catalog, key):
            return self._change_to_unsupported(key)
        old_slices = slices if same_config else slices_of(self._base.catalog, key)
        lines = []
        if not same_config:
            lines = differences(old_slices, slices)
        files = []
        if old_config:  # all of a new config is new, so its files need no mention
            lines += self._other_launchers(slices)
            files = self._edited_files(key, old_slices, slices)
            if any(part.curve.has_recipe for part in slices):
                files = list(dict.fromkeys(self._recipes.edited_files(old_slices, slices) + files))
        if not lines and not files:
            return None
        return Change(config_key=key, config=tuple(lines), files=tuple(files))

    def _change_to_unsupported(self, key: str) -> Change | None:
        """A config of which nothing is run has no curves, so it and its recipes are compared as they are written."""
        old = self._base.catalog.written(key)
        new = self._head.catalog.written(key)
        if old != new:
            return Change(config_key=key, config=written_differences(old, new))
        recipes = unsupported_recipes(new, self._head.catalog.configs[key])
        edited = tuple(path for path in recipes if self._differs(path, path))
        return Change(config_key=key, files=edited) if edited else None

    @cached_property
    def _recipes(self) -> "RecipeComparison":
        from sweepgate.selection.recipe_changes import RecipeComparison  # here, so that scripts do not pay for it

        return RecipeComparison(self._base.tree, self._head.tree, self._touched_paths)

    def _other_launchers(self, slices: list[Slice]) -> list[str]:
        """A sentence if the config's jobs go through another command than before.

        A label's first launcher only writes down how its jobs were started already.
        """
        if self._base.runners == self._head.runners:
            return []
        for part in slices:
            old = self._base_reaches.launchers_of(part.curve)
            new = self._head_reaches.launchers_of(part.curve)
            if old and new and old != new:
                commands = ", ".join(shlex.join(command) for command in new)
                return [f"Change the launcher to {commands}"]
        return []

    def _edited_files(self, key: str, old_slices: list[Slice], slices: list[Slice]) -> list[str]:
        """The config's launch scripts whose meaning changed, and then its other such files, each once."""
        old_curves = {part.curve.id: part.curve for part in old_slices}
        curves = {part.curve.id: part.curve for part in slices}
        scripts = []
        others: set[str] = set()
        only_recorded = self._also_uses(key) & self._touched_paths
        for curve in curves.values():
            old_curve = old_curves.get(curve.id, curve)
            script = self._head_reaches.script_of(curve)
            # A curve may have moved to another script, which is no change if that says the same.
            old_script = self._base_reaches.script_of(old_curve) or script
            if script and old_script and self._differs(old_script, script):
                scripts.append(script)
            if self._needs_walks:
                reach = self._head_reaches.of(curve)
                others |= self._edited_parts(old_curve, reach) - {script, old_script}
                only_recorded -= reach.among(only_recorded)

        for path in only_recorded:
            if self._differs(path, path):
                others.add(path)
        return list(dict.fromkeys([*scripts, *sorted(others)]))

    def _edited_parts(self, old_curve: Curve, reach: Reach) -> set[str]:
        """The files and submodules of which the curve reaches a part that changed."""
        suspects = {path for path in reach.among(self._touched_paths) if self._differs(path, path)}
        if not suspects and not self._removed_paths:
            return set()

        old_reach = self._base_reaches.of(old_curve)
        suspects |= old_reach.among(self._removed_paths)
        return {path for path in suspects if old_reach.meaning_of(path) != reach.meaning_of(path)}

    def _differs(self, old_path: str, new_path: str) -> bool:
        """Whether the whole of a file or submodule means something else than before."""
        if old_path == new_path and new_path not in self._touched_paths:
            return False
        paths = (old_path, new_path)
        if paths not in self._differs_by_paths:
            self._differs_by_paths[paths] = _meaning_in(self._base, old_path) != _meaning_in(self._head, new_path)
        return self._differs_by_paths[paths]


def _meaning_in(project: Project, path: str) -> object:
    """A missing file means the same as an empty one."""
    if path in project.tree.submodules:
        return project.tree.submodules[path]
    return meaning(path, project.tree.read(path) or b"")
