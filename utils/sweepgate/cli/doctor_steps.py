"""The two steps of doctor.yml. The dispatch's inputs reach them as variables."""

import json
import os

from sweepgate.cli.console import say
from sweepgate.cli.terminal import TerminalProgress
from sweepgate.config.project import Project
from sweepgate.doctor.checks import has_failed
from sweepgate.doctor.examine import examine
from sweepgate.doctor.needs import all_labels, known_labels, worth_trying
from sweepgate.doctor.visit import Options
from sweepgate.github.workflow import add_summary, set_output, variable
from sweepgate.render.doctor import checks_table, checks_text, checks_totals


def list_labels() -> int:
    project = Project.here()
    project.require_configs()
    asked = os.environ.get("SWEEPGATE_LABELS", "").replace(",", " ").split()
    labels = known_labels(project, asked) if asked else worth_trying(project, all_labels(project))
    say(f"Each of these waits for a runner: {', '.join(labels)}")
    set_output("labels", json.dumps(labels))
    return 0


def try_label() -> int:
    options = Options(
        image=os.environ.get("SWEEPGATE_IMAGE") or None,
        pull=os.environ.get("SWEEPGATE_PULL") == "true",
        hub=os.environ.get("SWEEPGATE_HUB") or None,
    )
    checks = examine(Project.here(), variable("SWEEPGATE_LABEL"), options, TerminalProgress())
    print(f"{checks_text(checks)}\n\n{checks_totals(checks)}")
    add_summary(f"{checks_totals(checks)}\n\n{checks_table(checks).markdown()}")
    return 1 if has_failed(checks) else 0
