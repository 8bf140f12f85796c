"""`sweepgate log`: add, list and fold changelog entries, and resolve conflicts between them."""

import argparse
from typing import Any, NamedTuple

from sweepgate.base.arguments import positive
from sweepgate.base.findings import InputError, Place, count, faults_of
from sweepgate.changelog.change import all_entries, changelog_change
from sweepgate.changelog.entries import ENTRY_SCENARIOS, Entry, WrittenEntry
from sweepgate.changelog.files import located, uses_pull_files
from sweepgate.changelog.links import AUTO, link_for
from sweepgate.changelog.pull_writing import joined, own_file, write_pull_file
from sweepgate.changelog.pulls import pull_entry
from sweepgate.changelog.resolving import resolve
from sweepgate.changelog.strays import Strays
from sweepgate.changelog.writing import add_entry, entry_text, fold, mapping_text
from sweepgate.cli.console import report, say
from sweepgate.cli.terminal import add_format, print_json, print_table
from sweepgate.config.catalog import glob
from sweepgate.config.project import Project
from sweepgate.inferencex.layout.changelog import pull_number
from sweepgate.render.tables import Table
from sweepgate.selection.drafting import Wishes, draft_entry, passed_over_changes
from sweepgate.selection.sweep import sweep_for_entries

EXAMPLES = (
    "sweepgate log add",
    "sweepgate log add 'dsr1-*' --description 'Measure again on the new firmware' --fragment",
    "sweepgate log add --pr 123 --no-evals",
    "git rebase main || (sweepgate log resolve && git rebase --continue)",
    "sweepgate log fold",
    "sweepgate log list 'dsr1-*'",
)


class _ListedEntry(NamedTuple):
    place: Place
    entry: Entry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    add_parser = actions.add_parser("add", help="write an entry for the configs that changed or were deleted")
    add_parser.set_defaults(action=_add)
    add_parser.add_argument(
        "keys",
        nargs="*",
        metavar="KEY",
        help="keys or globs (default: changed and not yet named)",
    )
    add_parser.add_argument(
        "--description",
        "-m",
        action="append",
        default=[],
        metavar="TEXT",
        help="a line, in place of the draft",
    )
    add_parser.add_argument(
        "--pr",
        type=positive,
        metavar="N",
        help="the pull request's number (default: the link `auto`, or a draft file in perf-changelog/)",
    )
    add_parser.add_argument("--no-evals", action="store_true", help="ask for throughput only")
    add_parser.add_argument(
        "--scenario-type",
        action="append",
        default=[],
        choices=ENTRY_SCENARIOS,
        help="ask only for this scenario; may be repeated",
    )
    add_parser.add_argument(
        "--retired",
        action="store_true",
        help="run nothing: the keys are deleted configs (default: all that are not yet retired)",
    )
    add_parser.add_argument(
        "--retired-key",
        action="append",
        default=[],
        metavar="KEY",
        help="a deleted config, beside those that run; may be repeated",
    )
    add_parser.add_argument(
        "--fragment",
        action="store_true",
        help="write a file in perf-changelog.d/, which never conflicts",
    )
    add_parser.add_argument(
        "--base-ref",
        metavar="REF",
        help="what the change is compared with (default: the default branch)",
    )

    resolve_parser = actions.add_parser("resolve", help="end a changelog conflict in a merge or rebase")
    resolve_parser.set_defaults(action=_resolve)

    fold_parser = actions.add_parser("fold", help="move perf-changelog.d/ into the changelog")
    fold_parser.set_defaults(action=_fold)

    list_parser = actions.add_parser("list", help="show entries, oldest first")
    list_parser.set_defaults(action=_list)
    list_parser.add_argument("keys", nargs="*", metavar="KEY", help="only entries that name these keys or globs")
    add_format(list_parser)


def run(args: argparse.Namespace) -> int:
    args.action(Project.here(), args)
    return 0


def _add(project: Project, args: argparse.Namespace) -> None:
    project.require_configs()
    base = project.fork_point(args.base_ref)
    change = changelog_change(base, project)
    wishes = Wishes(args.keys, args.description, args.retired, args.retired_key, args.no_evals, args.scenario_type)
    valid_entries = change.added
    if args.keys:  # an entry that somebody is still writing need not stop this one
        valid_entries = [entry for entry in change.added if not faults_of(entry.read)]
    fields = draft_entry(base, project, valid_entries, wishes)
    passed_over = passed_over_changes(base, project, valid_entries, wishes)
    report(passed_over)
    if not fields:
        other = "other " if passed_over else ""
        say(f"Nothing to add: no {other}config changed that a new entry does not name.")
        if change.added and (args.description or args.no_evals or args.scenario_type):
            say("The options were not applied. To change an entry that is written, edit it.")
        return

    _require_plannable(fields, base, project)
    home = located(project)
    if uses_pull_files(home) and not args.fragment:
        _add_pull_file(home, fields, args.pr, own_file(change.new_files, args.pr))
        return
    text = entry_text(fields | {"pr-link": link_for(project, args.pr)})
    file = add_entry(home, text, fragment=args.fragment)
    print(text, end="")
    say(f"Added this entry to {project.tree.in_repository(file)}")


def _require_plannable(fields: dict[str, Any], base: Project, project: Project) -> None:
    """The options may contradict each other or the configs. The planner knows how, so it is asked before writing."""
    entry = pull_entry("", mapping_text(fields).encode(), AUTO)
    report(sweep_for_entries([entry], project.catalog, lambda: base.catalog).warnings)


def _add_pull_file(project: Project, fields: dict[str, Any], pr: int | None, own: WrittenEntry | None) -> None:
    if own:
        fields = joined(own, fields)
    file = write_pull_file(project, fields, pr, own)
    print(mapping_text(fields), end="")
    say(f"Wrote this entry to {project.tree.in_repository(file)}")
    if not pull_number(file):
        say("Once the pull request has its number N, `sweepgate check --fix --pr N` names the file after it.")


def _resolve(project: Project, args: argparse.Namespace) -> None:
    project = located(project)
    resolve(project)
    file = project.tree.in_repository(project.changelog_file)
    say(f"Merged both sides' entries and staged {file}. Continue the merge or rebase.")


def _fold(project: Project, args: argparse.Namespace) -> None:
    project = located(project)
    folded = fold(project)
    say(f"Folded {count(len(folded), 'file')} into {project.tree.in_repository(project.changelog_file)}")


def _list(project: Project, args: argparse.Namespace) -> None:
    report(Strays(project).warnings())
    listed = []
    for written in all_entries(project):
        try:
            entry = written.read()
        except InputError as error:
            report([error.findings[0].as_warning()])
            continue
        if not args.keys or _names_any(entry, args.keys):
            file, line = written.place()
            listed.append(_ListedEntry(Place(project.tree.in_repository(file), line), entry))

    if args.format == "json":
        print_json([entry.as_data() | place._asdict() for place, entry in listed])
    else:
        print_table(_entry_table(listed), args.format)


def _names_any(entry: Entry, wanted_keys: list[str]) -> bool:
    """Either side may be a glob: `dsr1-*` finds an entry for `dsr1-fp8`, and `dsr1-fp8` finds one for `dsr1-*`."""
    for key in (*entry.keys_to_run, *entry.keys_retired):
        for wanted in wanted_keys:
            if glob(wanted).fullmatch(key) or glob(key, wildcards="*").fullmatch(wanted):
                return True
    return False


def _entry_table(listed: list[_ListedEntry]) -> Table:
    rows = []
    for place, entry in listed:
        keys = "\n".join([*entry.keys_to_run, *(f"{key} (retired)" for key in entry.keys_retired)])
        description = "\n".join(entry.description)
        rows.append((str(place), keys, description, entry.pr_link))
    return Table(("Where", "Configs", "Description", "Pull request"), rows)
