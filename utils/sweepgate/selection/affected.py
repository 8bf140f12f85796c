"""The configs whose measurements a change can alter. It only reads, so it is safe on anyone's commit."""

from collections.abc import Callable
from functools import cache

from sweepgate.base.findings import InputError
from sweepgate.config.catalog import Catalog
from sweepgate.config.project import Project
from sweepgate.launch.content import files_named, files_used, meaning
from sweepgate.launch.scripts import find_script
from sweepgate.plan.curves import Slice
from sweepgate.plan.expand import accuracy_only_slice, expand
from sweepgate.plan.jobs import Change
from sweepgate.selection.differences import differences, written_differences


def slices_of(catalog: Catalog, key: str) -> list[Slice]:
    if key not in catalog.configs:
        return []
    return expand(catalog, [key]) or [accuracy_only_slice(catalog, key)]


def scripts_of(project: Project, key: str) -> dict[str, str]:
    """By curve id."""
    curves = [part.curve for part in slices_of(project.catalog, key)]
    found = {c.id: find_script(c, project.runners.gpu_word(c.runner), project.tree.paths) for c in curves}
    return {name: script for name, script in found.items() if script}


def affected(base: Project, head: Project, also_uses: Callable[[str], set[str]] = lambda key: set()) -> list[Change]:
    """`also_uses` gives a config's files that only a dry run can tell."""
    try:
        old_catalog = base.catalog
    except InputError:  # the change mends a broken file, so there is nothing to compare with
        return []
    touched = head.paths_changed_since(base) - {*head.master_files, head.runners_file, head.changelog_file}

    @cache
    def differs(old_path: str, new_path: str) -> bool:
        if old_path == new_path and new_path not in touched:
            return False
        return meaning(old_path, base.tree.read(old_path) or b"") != meaning(new_path, head.tree.read(new_path) or b"")

    uses = cache(lambda script: files_used(script, head.tree))
    changes = [
        Change(config_key=key, config=written_differences(old_catalog.written(key), head.catalog.written(key)))
        for key in head.catalog.faults
        if old_catalog.written(key) != head.catalog.written(key)
    ]
    for key, config in head.catalog.configs.items():
        same = old_catalog.configs.get(key) == config and base.runners == head.runners
        if same and not touched:
            continue
        slices = slices_of(head.catalog, key)
        lines = [] if same else differences(slices_of(old_catalog, key), slices)
        files = []
        if key in old_catalog.configs:
            old_scripts, scripts = scripts_of(base, key), scripts_of(head, key)
            files += [path for name, path in scripts.items() if differs(old_scripts.get(name, path), path)]
            values = {value for p in slices for value in (*p.curve.settings.values(), *(p.curve.env or {}).values())}
            used = files_named(" ".join([*values, (config.accuracy and config.accuracy.data) or ""]), "", head.tree)
            used = used.union(also_uses(key), *map(uses, scripts.values())) - set(scripts.values())
            files += [path for path in sorted(used & touched) if differs(path, path)]
        if lines or files:
            changes.append(Change(config_key=key, config=tuple(lines), files=tuple(dict.fromkeys(files))))
    return changes
