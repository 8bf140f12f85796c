"""`sweepgate log`: add, list and fold changelog entries, and resolve conflicts between them."""

import argparse
from typing import NamedTuple

from sweepgate.base.arguments import positive
from sweepgate.base.findings import InputError, Place, count, each, usage_error
from sweepgate.changelog.entries import Entry, WrittenEntry, read_entries
from sweepgate.changelog.links import link_for
from sweepgate.changelog.new_entries import new_entries
from sweepgate.changelog.resolving import resolve
from sweepgate.changelog.writing import add_entry, entry_text, fold
from sweepgate.cli.console import report, say
from sweepgate.cli.terminal import add_format, print_json, print_table
from sweepgate.config.catalog import glob
from sweepgate.config.project import Project
from sweepgate.render.tables import Table
from sweepgate.selection.affected import affected
from sweepgate.selection.commands import with_command_diffs
from sweepgate.selection.drafting import draft

EXAMPLES = (
    "sweepgate log add",
    "sweepgate log add 'dsr1-*' --description 'Measure again on the new firmware' --fragment",
    "git rebase main || (sweepgate log resolve && git rebase --continue)",
    "sweepgate log fold",
    "sweepgate log list 'dsr1-*'",
)


class _ListedEntry(NamedTuple):
    place: Place
    entry: Entry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    add_parser = actions.add_parser("add", help="append an entry for the configs that changed")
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
        metavar="TEXT",
        help="a line, in place of the draft",
    )
    add_parser.add_argument(
        "--pr",
        type=positive,
        metavar="N",
        help="the pull request's number (default: `auto`)",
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
    catalog = project.catalog
    base = project.fork_point(args.base_ref)
    all_changes = affected(base, project)

    if args.keys:
        keys = catalog.match_arguments(args.keys)
    else:
        already_named = _keys_named_by_new_entries(base, project)
        keys = [change.config_key for change in all_changes if change.config_key not in already_named]
    report(catalog.require_valid(keys))
    if not keys:
        say("Nothing to add: no config changed that a new entry does not name.")
        return

    description = args.description
    if not description:
        changes = [change for change in all_changes if change.config_key in keys]
        if len(changes) < len(keys):
            raise usage_error("some of these configs did not change", "Say why they should run, with --description.")
        description = draft(with_command_diffs(base, project, changes))

    text = entry_text(keys, description, link_for(project, args.pr))
    file = add_entry(project, text, fragment=args.fragment)
    print(text, end="")
    say(f"Added this entry to {file}")


def _keys_named_by_new_entries(base: Project, project: Project) -> set[str]:
    def keys_of(entry: WrittenEntry) -> list[str]:
        return project.catalog.match(entry.key_patterns(), wildcards="*")

    added = new_entries(read_entries(base), read_entries(project), allow_rewrite=True)
    named = set()
    for keys in each(keys_of, added):
        named.update(keys)
    return named


def _resolve(project: Project, args: argparse.Namespace) -> None:
    resolve(project)
    say(f"Merged both sides' entries and staged {project.changelog_file}. Continue the merge or rebase.")


def _fold(project: Project, args: argparse.Namespace) -> None:
    folded = fold(project)
    say(f"Folded {count(len(folded), 'file')} into {project.changelog_file}")


def _list(project: Project, args: argparse.Namespace) -> None:
    listed = []
    for written in read_entries(project):
        try:
            entry = written.read()
        except InputError as error:
            report([error.findings[0].as_warning()])
            continue
        if not args.keys or _names_any(entry, args.keys):
            listed.append(_ListedEntry(written.place(), entry))

    if args.format == "json":
        print_json([entry.as_data() | place._asdict() for place, entry in listed])
    else:
        print_table(_entry_table(listed), args.format)


def _names_any(entry: Entry, wanted_keys: list[str]) -> bool:
    """Either side may be a glob: `dsr1-*` finds an entry for `dsr1-fp8`, and `dsr1-fp8` finds one for `dsr1-*`."""
    for key in entry.config_keys:
        for wanted in wanted_keys:
            if glob(wanted).fullmatch(key) or glob(key, wildcards="*").fullmatch(wanted):
                return True
    return False


def _entry_table(listed: list[_ListedEntry]) -> Table:
    rows = []
    for place, entry in listed:
        keys = "\n".join(entry.config_keys)
        description = "\n".join(entry.description)
        rows.append((str(place), keys, description, entry.pr_link))
    return Table(("Where", "Configs", "Description", "Pull request"), rows)
