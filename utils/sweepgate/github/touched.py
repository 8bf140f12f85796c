"""The configs that a pull request touches, from which its tags and its reminder follow."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from sweepgate.base.findings import InputError
from sweepgate.changelog.change import changelog_change
from sweepgate.config.project import Project
from sweepgate.selection.affected import affected, scripts_of, slices_of


@dataclass(frozen=True)
class TouchedConfig:
    key: str
    # The config's `framework`, such as `dynamo-sglang`.
    engine: str
    # The master file, launch scripts and recipes that define it, from the project folder.
    files: frozenset[str]


def touched_configs(base: Project, head: Project) -> list[TouchedConfig]:
    """The configs that a new changelog entry names or that the change affects, in the catalog's order.

    What a broken file hides is left out. Reporting that file is the job of the sweep's step `plan`.
    """
    configs = []
    with suppress(InputError):
        catalog = head.catalog
        touched_keys = _keys_of_new_entries(base, head)
        for change in affected(base, head):
            touched_keys.add(change.config_key)

        for key, config in catalog.configs.items():
            if key in touched_keys:
                master_file = catalog.place(key).file
                scripts = scripts_of(head, key).values()
                files = frozenset([master_file, *scripts, *_recipes_of(head, key)])
                configs.append(TouchedConfig(key, config.framework, files))
    return configs


def engine_words(configs: Iterable[TouchedConfig]) -> set[str]:
    """The parts of the engines' names, so that `dynamo-sglang` counts as both `dynamo` and `sglang`."""
    words: set[str] = set()
    for config in configs:
        words.update(config.engine.split("-"))
    return words


def _recipes_of(project: Project, key: str) -> set[str]:
    paths = set()
    for part in slices_of(project.catalog, key):
        for conc in part.concs:
            for recipe in (part.curve.recipe_at(conc), part.curve.recipe_at(conc, is_eval=True)):
                if recipe:
                    path, _, _selector = recipe.partition(":")
                    paths.add(path)
    return paths


def _keys_of_new_entries(base: Project, head: Project) -> set[str]:
    keys: set[str] = set()
    with suppress(InputError):
        for entry in changelog_change(base, head).added:
            keys.update(head.catalog.match(entry.key_patterns(), wildcards="*"))
    return keys
