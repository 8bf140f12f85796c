"""The step `record`: adds the results of a push or a schedule to history, where changes find their baselines."""

from sweepgate.config.project import Project
from sweepgate.github.workflow import Workflow
from sweepgate.results.history import History
from sweepgate.results.runs import Run
from sweepgate.results.stores import store_at


def record(workflow: Workflow, project: Project, run: Run) -> str | None:
    """Store the run and return its name in history. A run that measured nothing at all is not stored."""
    has_figures = any(measurement.metrics or measurement.accuracy for measurement in run.measurements)
    if not has_figures:
        return None

    history = history_of(workflow, project)
    history.store.refresh()
    return history.add(run)


def history_of(workflow: Workflow, project: Project) -> History:
    place = project.settings.history
    return History(store_at(place, workflow.with_token(project.git), project.home_of(place)))
