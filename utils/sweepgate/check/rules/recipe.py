"""A recipe is missing, cannot serve a point of its config, disagrees with it, or has a field that is not applied."""

from collections.abc import Iterator
from dataclasses import replace

from sweepgate.base.findings import Finding, InputError
from sweepgate.check.subject import Subject
from sweepgate.inferencex.recipes.multi_node import node_count
from sweepgate.plan.curves import Slice


def findings(subject: Subject) -> Iterator[Finding]:
    for trial in subject.recipe_trials:
        for finding in trial.findings:
            # A recipe that is not there has no line of its own.
            yield finding if finding.file else replace(finding, file=trial.entry.file, line=trial.entry.line)
    for part in subject.slices:
        if part.curve.has_recipe:
            yield from _node_count_faults(subject, part)


def _node_count_faults(subject: Subject, part: Slice) -> Iterator[Finding]:
    """srt-slurm asks for the recipe's nodes, whatever the entry tells the launcher and the matrix rows."""
    conc = part.concs[0]
    stated = part.curve.listing_at(conc).node_count
    if not stated:
        return
    try:
        taken = node_count(subject.resolver.recipes.variant(part.curve, conc).recipe)
    except InputError:  # it has been reported for the entry's points
        return
    if taken and taken != stated:
        message = f"{part.curve.config_key}: `num-nodes` is {stated}, and the recipe takes {taken}"
        yield part.place.warning("recipe", message, "Correct it, or remove it.")
