"""The files that stay in a fork, but depend on one that `init --replace` removes or swaps."""

import ast
import os
import re
import warnings
from collections.abc import Collection, Iterable

from sweepgate.adopt.imports import BrokenImport, broken_imports
from sweepgate.adopt.programs import program_of, runs_tests
from sweepgate.adopt.workflows import Workflow, commands_of, read_workflows
from sweepgate.base.findings import Finding, Place
from sweepgate.config.project import Project
from sweepgate.launch.content import code_lines

_RULE = "left-behind"
_MOST_NAMES_SHOWN = 3
_FROM_IMPORT = re.compile(r"\bfrom (?P<module>[\w.]+) import (?P<names>\w+(, *\w+)*)")
_WORKFLOW_REMEDY = "Point it at sweep.yml, or remove that part."
_RUNNER_REMEDY = "Mend what it runs, or take that out. `sweepgate check` validates configs and the changelog."


def left_behind(
    project: Project, removed_workflows: Collection[str], replaced_scripts: Collection[str]
) -> list[Finding]:
    """A warning for each such file, with what to do. Call this while the old files are still there."""
    if not removed_workflows and not replaced_scripts:
        return []
    workflows = read_workflows(project)
    removed = [workflow for workflow in workflows if workflow.path in removed_workflows]

    modules = _parse_modules(project, replaced_scripts)
    for workflow in workflows:
        if workflow not in removed:
            modules[workflow.file] = _inline_imports(project, workflow)

    tools = {}
    for path, broken in broken_imports(modules, replaced_scripts).items():
        tools[path] = _import_finding(path, broken)
    failing_modules = sorted(tools)

    for path, module in modules.items():
        # A module may start another in a process of its own.
        finding = _naming_finding(path, _strings_of(module), removed_workflows, failing_modules)
        if finding:
            tools.setdefault(path, finding)

    for path in project.tree.paths:
        if path.startswith("utils/") and path.endswith(".sh"):
            source = project.tree.read(path) or b""
            commands = commands_of(source.decode(errors="replace"))
            finding = _running_finding(project, path, commands, failing_modules)
            finding = finding or _naming_finding(path, code_lines(source), removed_workflows, ())
            if finding:
                tools[path] = finding

    findings = list(tools.values())
    for workflow in workflows:
        if workflow.path not in removed_workflows:
            findings += _workflow_findings(project, workflow, removed, tools)
    return sorted(findings, key=lambda finding: (finding.file, finding.line))


def _parse_modules(project: Project, replaced_scripts: Collection[str]) -> dict[str, ast.Module]:
    modules = {}
    for path in sorted(project.tree.paths_with_github):
        if not path.endswith(".py") or path in replaced_scripts or path.startswith("utils/sweepgate/"):
            continue
        try:
            with warnings.catch_warnings(action="ignore"):  # such as those about the fork's escape sequences
                modules[path] = ast.parse(project.tree.read(path) or b"")
        except (SyntaxError, ValueError, RecursionError):
            continue  # it does not import today either
    return modules


def _inline_imports(project: Project, workflow: Workflow) -> ast.Module:
    """The imports in a workflow's `python -c` and here-documents, each on the line where it stands."""
    statements: list[ast.stmt] = []
    for number, code in code_lines(project.tree.read(workflow.file) or b""):
        for found in _FROM_IMPORT.finditer(code):
            names = [ast.alias(name.strip()) for name in found["names"].split(",")]
            statements.append(ast.ImportFrom(found["module"], names, level=0, lineno=number))
    return ast.Module(statements, type_ignores=[])


def _import_finding(path: str, broken: BrokenImport) -> Finding:
    place = Place(path, broken.line)
    if not broken.missing:
        message = f"imports {broken.path}, which fails on import after the swap"
        return place.warning(_RULE, message, "Mend that module, or remove both.")
    message = f"uses {_some_of(broken.missing)} of {broken.path}, which sweepgate's version lacks"
    if os.path.basename(path).startswith("test_"):
        return place.warning(_RULE, message, "Remove these tests of the old planner.")
    remedy = "Copy what it needs out of the old file, which git keeps, or remove it and use `sweepgate check`."
    return place.warning(_RULE, message, remedy)


def _strings_of(module: ast.Module) -> list[tuple[int, str]]:
    """The strings that a module computes with, and their lines. A docstring is only a remark."""
    remarks = {node.value for node in ast.walk(module) if isinstance(node, ast.Expr)}
    strings = []
    for node in ast.walk(module):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in remarks:
            strings.append((node.lineno, node.value))
    return sorted(strings)


def _naming_finding(
    path: str, lines: Iterable[tuple[int, str]], removed: Collection[str], failing_modules: Collection[str]
) -> Finding | None:
    for number, text in lines:
        for module in failing_modules:
            if module.endswith(".py") and _names_file(text, module):
                message = f"names {module}, which fails on import after the swap"
                return Place(path, number).warning(_RULE, message, "If it runs that module, mend it or remove both.")
        for workflow in removed:
            if _names_file(text, workflow):
                message = f"names {workflow}, which is superseded"
                remedy = "If it reads that file or looks for its runs, point it at sweep.yml, or remove that part."
                return Place(path, number).warning(_RULE, message, remedy)
    return None


def _workflow_findings(
    project: Project, workflow: Workflow, removed: list[Workflow], tools: Collection[str]
) -> list[Finding]:
    findings = []
    for other in removed:
        verb = _dependence(workflow, other)
        if verb:
            place = _first_mention(project, workflow.file, [os.path.basename(other.path), other.name])
            findings.append(place.warning(_RULE, f"{verb} {other.path}, which is superseded", _WORKFLOW_REMEDY))
    running = _running_finding(project, workflow.file, workflow.commands, tools)
    if running:
        findings.append(running)
    return findings


def _dependence(workflow: Workflow, other: Workflow) -> str | None:
    """How a workflow depends on another, as a verb. A path filter is no dependence."""
    if other.path in workflow.called_paths:
        return "calls"
    if other.name in workflow.awaited_names:
        return "waits for"
    for words in workflow.commands:
        if words[0] == "gh" and (other.name in words or f"--workflow={other.name}" in words):
            return "names"
    for text in workflow.job_texts:
        is_named = text == other.name or f"'{other.name}'" in text or f'"{other.name}"' in text
        if is_named or _names_file(text, other.path):
            return "names"
    return None


def _running_finding(project: Project, path: str, commands: list[list[str]], tools: Collection[str]) -> Finding | None:
    run = sorted(tool for tool in tools if any(_runs(words, tool) for words in commands))
    if not run:
        return None
    place = _first_mention(project, path, [os.path.basename(tool) for tool in run] + ["pytest"])
    return place.warning(_RULE, f"runs {_some_of(run)}, which the swap affects", _RUNNER_REMEDY)


def _runs(words: list[str], tool: str) -> bool:
    """A path may start from any folder, because a step can change it."""
    folder, name = os.path.split(tool)
    if not runs_tests(words):
        return program_of(words) == name

    targets = []
    for word in words[1:]:
        is_target = "/" in word or ".py" in word or word in folder.split("/") or word in ("test", "tests")
        if is_target and not word.startswith("-"):
            targets.append(os.path.normpath(word.partition("::")[0]))
    if any(os.path.basename(target) == name for target in targets):
        return True
    is_collected = name.startswith("test_") or name == "conftest.py"
    return is_collected and (not targets or any(f"/{target}/" in f"/{tool}" for target in targets))


def _names_file(text: str, path: str) -> bool:
    """`benchmark.yml` is not named by `old-benchmark.yml`."""
    name = os.path.basename(path)
    return name in text and re.search(rf"(?<![\w.-]){re.escape(name)}\b", text) is not None


def _first_mention(project: Project, path: str, words: list[str]) -> Place:
    """The first line with one of the words, leaving out the items of a path filter."""
    for number, code in code_lines(project.tree.read(path) or b""):
        is_path_filter = re.fullmatch(r"- \S+/\S+", code)
        if not is_path_filter and any(word in code for word in words):
            return Place(path, number)
    return Place(path, 1)


def _some_of(names: list[str]) -> str:
    shown = ", ".join(names[:_MOST_NAMES_SHOWN])
    others = len(names) - _MOST_NAMES_SHOWN
    return f"{shown} and {others} more" if others > 0 else shown
