import argparse

from sweepgate.base.arguments import positive
from sweepgate.base.findings import InputError, count, each, usage_error
from sweepgate.changelog.entries import read_entries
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


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    add = actions.add_parser("add", help="append an entry for the configs that changed")
    add.add_argument("keys", nargs="*", metavar="KEY", help="keys or globs (default: changed and not yet named)")
    add.add_argument("--description", "-m", action="append", metavar="TEXT", help="a line, in place of the draft")
    add.add_argument("--pr", type=positive, metavar="N", help="the pull request's number (default: `auto`)")
    add.add_argument("--fragment", action="store_true", help="write a file in perf-changelog.d/, which never conflicts")
    add.add_argument("--base-ref", metavar="REF", help="what the change is compared with (default: the default branch)")
    add.set_defaults(action=_add)
    actions.add_parser("resolve", help="end a changelog conflict in a merge or rebase").set_defaults(action=_resolve)
    actions.add_parser("fold", help="move perf-changelog.d/ into the changelog").set_defaults(action=_fold)
    show = actions.add_parser("list", help="show entries, oldest first")
    show.add_argument("keys", nargs="*", metavar="KEY", help="only entries that name these keys or globs")
    add_format(show)
    show.set_defaults(action=_list)


def run(args: argparse.Namespace) -> int:
    args.action(Project.here(), args)
    return 0


def _add(project: Project, args: argparse.Namespace) -> None:
    project.require_configs()
    catalog, base = project.catalog, project.fork_point(args.base_ref)
    changes = affected(base, project)
    if args.keys:
        keys = catalog.match_arguments(args.keys)
    else:
        entries = new_entries(read_entries(base), read_entries(project), allow_rewrite=True)
        named = {key for keys in each(lambda e: catalog.match(e.key_patterns(), "*"), entries) for key in keys}
        keys = [change.config_key for change in changes if change.config_key not in named]
    report(catalog.admit(keys))
    if not keys:
        say("Nothing to add: no config changed that a new entry does not name.")
        return
    changes = [change for change in changes if change.config_key in keys]
    if not args.description and len(changes) < len(keys):
        raise usage_error("some of these configs did not change", "Say why they should run, with --description.")
    text = entry_text(
        keys, args.description or draft(with_command_diffs(base, project, changes)), link_for(project, args.pr)
    )
    file = add_entry(project, text, fragment=args.fragment)
    print(text, end="")
    say(f"Added this entry to {file}")


def _resolve(project: Project, args: argparse.Namespace) -> None:
    resolve(project)
    say(f"Merged both sides' entries and staged {project.changelog_file}. Continue the merge or rebase.")


def _fold(project: Project, args: argparse.Namespace) -> None:
    say(f"Folded {count(len(fold(project)), 'file')} into {project.changelog_file}")


def _list(project: Project, args: argparse.Namespace) -> None:
    def wanted(key: str) -> bool:
        return not args.keys or any(
            glob(asked).fullmatch(key) or glob(key, "*").fullmatch(asked) for asked in args.keys
        )

    entries = []
    for written in read_entries(project):
        try:
            entry = written.read()
        except InputError as error:
            report([error.findings[0].as_warning()])
        else:
            entries += [(written.place(), entry)] * any(map(wanted, entry.config_keys))
    if args.format == "json":
        print_json([entry.as_data() | place._asdict() for place, entry in entries])
    else:
        rows = [(str(place), "\n".join(e.config_keys), "\n".join(e.description), e.pr_link) for place, e in entries]
        print_table(Table(("Where", "Configs", "Description", "Pull request"), rows), args.format)
