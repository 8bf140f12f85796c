"""The plan that a command's SELECTION asks for."""

import argparse

from sweepgate.base.findings import usage_error
from sweepgate.cli.console import report, say
from sweepgate.config.project import Project
from sweepgate.plan.jobs import Plan
from sweepgate.selection.arguments import selection_from
from sweepgate.selection.planner import make_plan


def plan_from(args: argparse.Namespace, project: Project, *, commands: bool = True, to_run: bool = False) -> Plan:
    """Make the plan and print its warnings, with a note if the change gives nothing to plan.

    With `to_run`, it is an error if the plan is empty and something unsupported was selected.
    """
    selection = selection_from(args)
    plan, warnings = make_plan(project, selection, commands=commands)
    report(warnings)
    has_unsupported = any(warning.rule == "unsupported" for warning in warnings)
    if to_run and not plan.jobs and has_unsupported:
        raise usage_error("nothing that is selected can be run", "Select a config with a supported scenario.")
    if selection.affected and not plan.changes:
        say(f"note: the change affects no {'other ' if has_unsupported else ''}config")
    elif not selection.patterns and not plan.entries and not plan.jobs:
        say("note: the changelog has no new entry. Add one, or name configs: `sweepgate plan '*'`.")
    retired = [key for entry in plan.entries for key in entry.keys_retired]
    if retired:
        say(f"note: the new entries retire {', '.join(retired)}")
    return plan
