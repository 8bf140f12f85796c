"""Finds the files of an InferenceX fork that sweepgate's take the place of."""

from sweepgate.adopt.programs import program_path, runs_tests
from sweepgate.adopt.templates import DROP_IN_SCRIPTS, template
from sweepgate.adopt.workflows import Workflow, read_workflows
from sweepgate.config.project import Project

_PLANNERS = (
    "/process_changelog.py",
    "/generate_sweep_configs.py",
    "/infx/matrix/plan.py",
    "/infx/matrix/generate.py",
    "/infx/matrix/revision.py",  # which runs the two above as another commit has them
)


def superseded_scripts(project: Project) -> list[str]:
    """The scripts that stand where the drop-in ones go, and are not those."""
    names = []
    for name in DROP_IN_SCRIPTS:
        path = project.root / name
        if path.exists() and path.read_bytes() != template(name):
            names.append(name)
    return names


def superseded_workflows(project: Project) -> list[str]:
    """The workflows that run InferenceX's planner, and those that exist only to serve them."""
    workflows = read_workflows(project)
    found = {workflow.path for workflow in workflows if _runs_planner(workflow)}
    while True:
        serving = {workflow.path for workflow in workflows if _only_serves(workflow, found, workflows)}
        if serving <= found:
            return sorted(found)
        found |= serving


def _runs_planner(workflow: Workflow) -> bool:
    """A workflow that tests the planner may run it too, but starts no sweep."""
    if any(runs_tests(words) for words in workflow.commands):
        return False
    return any(f"/{program_path(words)}".endswith(_PLANNERS) for words in workflow.commands)


def _only_serves(workflow: Workflow, superseded: set[str], workflows: list[Workflow]) -> bool:
    """Whether it does nothing but call superseded workflows, or nothing but those can start it."""
    if workflow.called_paths and workflow.called_paths <= superseded and workflow.only_calls_workflows:
        return True
    callers = {other.path for other in workflows if workflow.path in other.called_paths}
    return bool(callers) and callers <= superseded and workflow.triggers <= {"workflow_call"}
