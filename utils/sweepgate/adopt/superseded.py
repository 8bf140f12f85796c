"""Finds the files of an InferenceX fork that sweepgate's take the place of."""

import re

from sweepgate.adopt.templates import DROP_IN_SCRIPTS, REQUIRED_FILES, template
from sweepgate.config.project import Project
from sweepgate.launch.content import code_lines

# InferenceX's planner, as in `python3 utils/process_changelog.py --base-ref main`.
_PLANNER_SCRIPT = re.compile(r"(process_changelog|generate_sweep_configs)\.py")


def superseded_scripts(project: Project) -> list[str]:
    """The scripts that stand where the drop-in ones go, and are not those."""
    names = []
    for name in DROP_IN_SCRIPTS:
        path = project.git.root / name
        if path.exists() and path.read_bytes() != template(name):
            names.append(name)
    return names


def superseded_workflows(project: Project) -> list[str]:
    """The workflows that run InferenceX's planner, and those that make no sense without them."""
    workflows = _other_workflows(project)
    planning = {path for path, code in workflows.items() if _runs_planner(code)}
    return sorted(_with_dependants(planning, _callers(workflows)))


def _other_workflows(project: Project) -> dict[str, str]:
    """The text without comments of each workflow that is not sweepgate's own, by path."""
    workflows = {}
    for path in project.tree.listing(".github/workflows"):
        if path in REQUIRED_FILES:
            continue
        content = project.tree.read(path) or b""
        lines = [code for _, code in code_lines(content)]
        workflows[path] = "\n".join(lines)
    return workflows


def _runs_planner(code: str) -> bool:
    """A workflow that tests the planner names it too, but starts no sweep."""
    if "pytest" in code:
        return False
    return _PLANNER_SCRIPT.search(code) is not None


def _callers(workflows: dict[str, str]) -> dict[str, set[str]]:
    """For each workflow, those that call it with `uses: ./PATH`."""
    callers = {}
    for path in workflows:
        callers[path] = {caller for caller, code in workflows.items() if f"./{path}" in code}
    return callers


def _with_dependants(workflows: set[str], callers: dict[str, set[str]]) -> set[str]:
    """Add the workflows that call one of these, and the reusable ones that only these call, until no more are found.

    Once these are gone the former would fail, and the latter would never run.
    """
    found = set(workflows)
    while True:
        count_before = len(found)
        for path, its_callers in callers.items():
            if path in found:
                found.update(its_callers)
            elif its_callers and its_callers <= found:
                found.add(path)
        if len(found) == count_before:
            return found
