"""The settings have a schedule, and no workflow would ever start it."""

from collections.abc import Iterator

from sweepgate.base.findings import Finding
from sweepgate.check.subject import Subject
from sweepgate.config.document import Map

_WORKFLOW = ".github/workflows/sweep.yml"


def findings(subject: Subject) -> Iterator[Finding]:
    project = subject.project
    if not project.settings.github.schedule:
        return
    workflow = project.document(project.tree.from_repository(_WORKFLOW)).root
    # Without that file, the workflow has another name and is not known.
    if not isinstance(workflow, Map):
        return
    triggers = workflow.get("on")
    if not (isinstance(triggers, Map) and "schedule" in triggers):
        place = project.document(project.settings_file).place("github", "schedule")
        message = f"this schedule never runs, as {_WORKFLOW} has no `schedule` trigger"
        yield place.error("untriggered-schedule", message, "Uncomment or add it under `on`.")
