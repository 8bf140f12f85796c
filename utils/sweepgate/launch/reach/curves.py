"""What a curve's jobs run: their script, their launcher, their recipes, and all that those reach."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product
from typing import TYPE_CHECKING

from sweepgate.base.files import digest
from sweepgate.base.findings import InputError
from sweepgate.config.runners import Runners
from sweepgate.config.tree import Tree
from sweepgate.launch.content import code_lines, meaning
from sweepgate.launch.launchers import takes_single_node
from sweepgate.launch.reach.conditions import known_values
from sweepgate.launch.reach.model_tables import NAME, entries_for, is_model_table
from sweepgate.launch.reach.names import files_named, submodules_named
from sweepgate.launch.reach.recipes import RECIPE_SETTINGS, recipe_files, selected_part
from sweepgate.launch.reach.walk import Walk
from sweepgate.launch.scripts import candidates, find_script, needs_launcher, reaches_library
from sweepgate.plan.curves import Curve

if TYPE_CHECKING:
    from sweepgate.inferencex.recipes.reader import Recipes

# Many curves share a recipe or a table.
_meaning = lru_cache(maxsize=1024)(meaning)


@dataclass(frozen=True)
class _Walks:
    """The two walks from one start. The first is quick, and finds out what the scripts do to the `given` variables."""

    tree: Tree
    own_scripts: tuple[str, ...]
    text: str
    given: tuple[tuple[str, str], ...]
    not_run: frozenset[str] = frozenset()
    shared: tuple[str, ...] = ()

    @cached_property
    def of_every_branch(self) -> Walk:
        return Walk(self.tree, self.own_scripts, self.text, not_run=self.not_run, shared=self.shared)

    @cached_property
    def of_own_branches(self) -> Walk:
        values = known_values(dict(self.given), self.of_every_branch.assignments)
        return Walk(self.tree, self.own_scripts, self.text, values, not_run=self.not_run, shared=self.shared)


@dataclass(frozen=True)
class Reach:
    """The parts of one state of a repository that can bear on a curve's measurements."""

    tree: Tree
    walks: _Walks
    model: str
    # By path, the selectors with which each recipe is named.
    recipes: dict[str, list[str]]

    @property
    def walk(self) -> Walk:
        return self.walks.of_own_branches

    def among(self, paths: set[str]) -> set[str]:
        """Those of some files and submodules that are reached. Where none is, this is much quicker than `paths`."""
        at_most = self.walks.of_every_branch
        if paths.isdisjoint(at_most.files | at_most.submodules | self.recipes.keys()):
            return set()
        return paths & self.paths

    @property
    def files(self) -> set[str]:
        """Real files only."""
        return self.walk.files | self.recipes.keys()

    @property
    def paths(self) -> set[str]:
        """The files and the submodules."""
        return self.files | self.walk.submodules

    def meaning_of(self, path: str) -> object:
        """A value that changes when the reached part of a file does, apart from comments and formatting."""
        if path in self.walk.submodules:
            return self.tree.submodules[path]
        if path not in self.files:
            return None
        whole = _meaning(path, self.walk.text_of(path))
        if path in self.recipes:
            return selected_part(whole, self.recipes[path])
        if is_model_table(path):
            return entries_for(self.model, whole, self._names_in_code)
        return whole

    def digest(self) -> str:
        """A hash of all that is reached. Another version of bash or Python may give another one for the same files."""
        meanings = {}
        for path in self.paths:
            meanings[path] = _as_text(self.meaning_of(path))
        return digest(meanings)

    @cached_property
    def _names_in_code(self) -> set[str]:
        names = set(NAME.findall(self.walk.text))
        for block in self.walk.blocks:
            names.update(NAME.findall(block.code))
        for path in self.walk.files:
            if path.endswith(".py"):
                names.update(NAME.findall(_as_text(self.tree.read(path))))
        return names


class Reaches:
    """Works out the reach of curves in one state of a repository. Curves that run the same share the work."""

    def __init__(self, tree: Tree, runners: Runners) -> None:
        self._tree = tree
        self._runners = runners
        self._walks: dict[_Walks, _Walks] = {}

    def of(self, curve: Curve) -> Reach:
        launchers = self.launchers_of(curve) or self._inferencex_launchers(curve)
        launcher_words = [word for command in launchers for word in command]
        own_scripts = self._own_scripts(curve, launcher_words)
        settings = self._runners.site_of(curve.runner, curve=curve).env | curve.variables | curve.settings
        of_curve = {"FRAMEWORK": curve.framework, "IS_AGENTIC": str(curve.workload.script_variables()["IS_AGENTIC"])}

        recipes = self._recipes(settings, own_scripts)
        # A script may use the name of its engine or model as that of a function.
        lines = [curve.framework, curve.model_prefix, curve.precision, curve.spec_decoding, *launcher_words]
        for name, value in settings.items():
            # A recipe's name alone would lead to any file of that name.
            if name not in RECIPE_SETTINGS:
                lines.append(f"{name}={value}")
        if curve.accuracy and curve.accuracy.data:
            lines.append(curve.accuracy.data)
        for path, selectors in recipes.items():
            # Only what it names goes on, so that most recipes share one walk.
            words = _paths_in_recipe(path, self._tree.read_once(path), tuple(selectors))
            lines += sorted(files_named(words, path, self._tree))
            lines += sorted(submodules_named(words, frozenset(self._tree.submodules)))

        if curve.has_recipe:
            lines += self._named_by_recipes(curve)

        walks = _Walks(self._tree, own_scripts, "\n".join(lines), tuple(of_curve.items()))
        return Reach(self._tree, self._walks.setdefault(walks, walks), curve.model, recipes)

    def narrowed(self, curve: Curve, given: dict[str, str], not_run: frozenset[str] = frozenset()) -> Reach:
        """The reach of one job, which leaves out even a launcher's branches for other models.

        `given` are some of the job's variables, and `not_run` the functions of a library that sweepgate replaces.
        """
        reach = self.of(curve)
        own = tuple(path for path in reach.walks.own_scripts if path == self.script_of(curve))
        shared = tuple(path for path in reach.walks.own_scripts if path not in own)
        walks = replace(reach.walks, own_scripts=own, shared=shared, given=tuple(given.items()), not_run=not_run)
        return replace(reach, walks=self._walks.setdefault(walks, walks))

    def script_of(self, curve: Curve) -> str | None:
        return find_script(curve, self._runners.gpu_word(curve.runner), self._tree.paths)

    def launchers_of(self, curve: Curve) -> list[tuple[str, ...]]:
        """The commands of the label's `launcher`, if the curve's jobs go through it."""
        commands = set()
        for site in self._runners.sites_of(curve.runner, curve):
            if site.launcher and (curve.workers or takes_single_node(curve, site)):
                commands.add(site.launcher)
        script = self.script_of(curve)
        if commands and script and reaches_library(script, self._tree):
            return []
        return sorted(commands)

    def _named_by_recipes(self, curve: Curve) -> list[str]:
        """The files that the variants name. What the variants themselves say is compared as data."""
        paths: set[str] = set()
        for listing in curve.listings or ():
            for conc, is_eval in product(listing.concs, (False, True)):
                with suppress(InputError):  # a point that cannot be served reaches nothing
                    variant = self._srt_recipes.variant(curve, conc, is_eval=is_eval)
                    paths |= self._srt_recipes.files_named(variant.recipe)
        return sorted(paths)

    @cached_property
    def _srt_recipes(self) -> "Recipes":
        from sweepgate.inferencex.recipes.reader import Recipes  # here, so that scripts do not pay for it

        return Recipes(lambda path: self._tree.read_once(path) if path in self._tree.paths else None)

    def _inferencex_launchers(self, curve: Curve) -> list[tuple[str, ...]]:
        """A recipe cannot run without a launcher. InferenceX's workflows choose one by the start of the node's name."""
        if not needs_launcher(curve):
            return []
        nodes = self._runners.nodes(curve.runner) or (curve.runner,)
        paths = {f"runners/launch_{node.partition('_')[0]}.sh" for node in nodes}
        return [("bash", path) for path in sorted(paths & self._tree.paths)]

    def _own_scripts(self, curve: Curve, launcher_words: list[str]) -> tuple[str, ...]:
        paths = [self.script_of(curve) or ""]
        if needs_launcher(curve):
            # A launcher may hand the recipe to a script of the usual name, as for llm-d.
            paths += candidates(curve, self._runners.gpu_word(curve.runner))
        paths += sorted(files_named(" ".join(launcher_words), "", self._tree))
        return tuple(path for path in paths if path in self._tree.paths)

    def _recipes(self, settings: dict[str, str], own_scripts: tuple[str, ...]) -> dict[str, list[str]]:
        recipes: dict[str, list[str]] = {}
        for setting in RECIPE_SETTINGS:
            if setting not in settings:
                continue
            name, _, selector = settings[setting].partition(":")
            launchers = [self._tree.read_once(path) for path in own_scripts]
            paths = recipe_files(name, launchers, self._tree.paths)
            if not paths and not name.startswith("recipes/"):
                paths = files_named(name, "", self._tree)
            for path in sorted(paths):
                recipes.setdefault(path, []).append(selector)
        return recipes


@lru_cache(maxsize=1024)
def _paths_in_recipe(path: str, recipe: bytes, selectors: tuple[str, ...]) -> str:
    """The words in a recipe that can name a file or a submodule."""
    if all(selectors):
        text = _as_text(selected_part(_meaning(path, recipe), selectors)).replace("\\n", " ")
    else:
        text = "\n".join(code for _, code in code_lines(recipe))
    return " ".join(word for word in text.split() if "/" in word or "." in word)


def _as_text(value: object) -> str:
    return json.dumps(value, sort_keys=True, default=os.fsdecode)
