"""A config, its script or a file that the script uses changed, and no new entry names it."""

from collections import defaultdict
from collections.abc import Iterator

from sweepgate.base.findings import Finding, Place
from sweepgate.changelog.files import located, uses_pull_files
from sweepgate.check.subject import Subject
from sweepgate.config.master import SCENARIOS, Scenario
from sweepgate.config.project import Project
from sweepgate.plan.curves import Slice
from sweepgate.plan.jobs import Change
from sweepgate.selection.affected import affected, scripts_of, slices_of
from sweepgate.selection.differences import differences
from sweepgate.selection.entry_keys import is_passed_over, unnamed_warning
from sweepgate.selection.retired import unretired_keys

_RULE = "unlisted-change"
_LOG_ADD = "Run `sweepgate log add`."


def findings(subject: Subject) -> Iterator[Finding]:
    if not subject.base:
        return
    # An entry that cannot be read might name any config, so none can be called unlisted.
    if len(subject.resolved_new_entries) < len(subject.new_entries):
        return

    scenarios_by_key: defaultdict[str, set[Scenario]] = defaultdict(set)
    for resolved in subject.resolved_new_entries:
        for key in resolved.keys:
            scenarios_by_key[key].update(resolved.entry.scenarios_to_run)

    # Where pull requests have their own files, an entry must also cover each changed scenario and deleted config.
    is_strict = uses_pull_files(located(subject.project))
    catalog = subject.project.catalog
    recorded_files = _recorded_files(subject)
    for change in affected(subject.base, subject.project, lambda key: recorded_files[key]):
        place = catalog.place(change.config_key)
        named = scenarios_by_key.get(change.config_key)
        if named is None and is_passed_over(change.config_key, None, catalog):
            yield unnamed_warning(change.config_key, catalog)
        elif named is None:
            yield unlisted(change, place)
        elif is_strict:
            for scenario in _changed_scenarios(subject.base, subject.project, change, named):
                message = f"{change.config_key} changed, and `scenario-type` leaves out {scenario}"
                yield place.error(_RULE, message, "Add it to the new entry's `scenario-type`.")
    if is_strict:
        yield from _unretired(subject.base, subject)


def _unretired(base: Project, subject: Subject) -> Iterator[Finding]:
    for key in unretired_keys(base, subject.project, subject.new_entries):
        # The line is the base's, and would point at another config.
        place = Place(base.catalog.place(key).file)
        yield place.error(_RULE, f"{key} was deleted, and no new changelog entry retires it", _LOG_ADD)


def _changed_scenarios(base: Project, head: Project, change: Change, named: set[Scenario]) -> list[Scenario]:
    """The config's scenarios that the change alters, and that no entry asks for.

    A file that only scripts use cannot be laid to one scenario. It counts if the entries run nothing of the config.
    """
    key = change.config_key
    slices = slices_of(head.catalog, key)
    runs_nothing = not any(part.curve.workload.scenario in named for part in slices)
    changed = []
    for scenario in SCENARIOS:
        new = [part for part in slices if part.curve.workload.scenario == scenario]
        if scenario in named or not new:
            continue
        old = [part for part in slices_of(base.catalog, key) if part.curve.workload.scenario == scenario]
        in_config = Change(config_key=key, config=tuple(differences(old, new)))
        has_edited_file = runs_nothing or not _own_files(head, key, new).isdisjoint(change.files)
        if not in_config.only_removes or (change.files and has_edited_file):
            changed.append(scenario)
    return changed


def _own_files(project: Project, key: str, slices: list[Slice]) -> set[str]:
    """The launch scripts and recipes of some of a config's curves."""
    scripts = scripts_of(project, key)
    files = set()
    for part in slices:
        for conc in part.concs:
            reference = part.curve.recipe_at(conc) or scripts.get(part.curve.id, "")
            files.add(reference.partition(":")[0])
    return files


def _recorded_files(subject: Subject) -> defaultdict[str, set[str]]:
    """By config key, the files that its scripts used in their dry runs. A script's text may not spell them all out."""
    files: defaultdict[str, set[str]] = defaultdict(set)
    for job in subject.jobs:
        for recording in subject.recordings_of(job):
            files[job.config_key] |= recording.uses
    return files


def unlisted(change: Change, place: Place) -> Finding:
    """A change that only removes points leaves nothing to measure, so it is only a warning."""
    summary, *others = change.lines()
    if others:
        summary += f", and {len(others)} more"

    message = f"{change.config_key} changed, and no new changelog entry names it: {summary}"
    finding = place.error(_RULE, message, _LOG_ADD)
    if change.only_removes:
        return finding.as_warning()
    return finding
