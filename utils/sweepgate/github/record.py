"""The step `record`: adds the results of a push to history, where later changes find their baselines."""

from sweepgate.config.project import Project
from sweepgate.github.finish import history_of
from sweepgate.github.workflow import Workflow
from sweepgate.results.runs import Run


def record(workflow: Workflow, project: Project, run: Run) -> str | None:
    """Store the run and return its name in history. A run that measured nothing at all is not stored."""
    has_figures = any(measurement.metrics or measurement.accuracy for measurement in run.measurements)
    if not has_figures:
        return None

    history = history_of(workflow, project)
    history.store.refresh()
    return history.add(run)
