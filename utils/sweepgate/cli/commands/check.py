import argparse

from sweepgate.base.arguments import positive
from sweepgate.base.findings import InputError, usage_error
from sweepgate.changelog.entries import read_entries
from sweepgate.changelog.links import link_for, set_links
from sweepgate.changelog.new_entries import new_entries
from sweepgate.check.engine import check
from sweepgate.check.rules.unknown_runner import ATOM_RUNNERS
from sweepgate.cli.console import say
from sweepgate.cli.findings import add_finding_format, print_findings
from sweepgate.config.project import Project

EXAMPLES = ("sweepgate check", "sweepgate check --base-ref origin/main --pr 123 --fix")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    forgiving = "faults that REF has too are only warnings (REF defaults to the default branch)"
    add("--base-ref", nargs="?", const="", metavar="REF", help=forgiving)
    add("--head-ref", metavar="REF", help="what to check (default: the work tree)")
    add("--pr", type=positive, metavar="N", help="this pull request's number, which new entries must link to")
    add("--fix", action="store_true", help="mend the links of new entries")
    add("--allow-rewrite", action="store_true", help="accept edited or removed old changelog entries")
    add_finding_format(parser)


def run(args: argparse.Namespace) -> int:
    head = Project.here().at(args.head_ref)
    if not (
        head.tree.listing(".github/workflows")
        or head.tree.listing(".github/benchmark")
        or ATOM_RUNNERS in head.tree.paths
    ):
        head.require_configs()
    if args.fix and head.tree.commit not in (None, head.git.find_commit("HEAD")):
        raise usage_error("--fix edits the work tree, which is not at --head-ref", "Drop --head-ref.")
    head = head.at(None) if args.fix else head
    base = _base(head, args.base_ref)
    options = {"forgive_old": args.base_ref is not None, "pr": args.pr, "allow_rewrite": args.allow_rewrite}
    findings = check(head, base, **options)
    if args.fix and base and (places := {(f.file, f.line) for f in findings if f.rule == "pr-link"}):
        entries = new_entries(read_entries(base), read_entries(head), allow_rewrite=True)
        link = link_for(head, args.pr)
        for entry in set_links(head, (entry for entry in entries if entry.place("pr-link") in places), link):
            say(f"{entry.place('pr-link')}: set pr-link to {link}")
        findings = check(head.at(None), base, **options)
    return print_findings(findings, args.format)


def _base(head: Project, ref: str | None) -> Project | None:
    try:
        return head.fork_point(ref)
    except InputError as error:
        if ref is not None:
            raise
        say(f"note: the rules about changes are skipped: {error.findings[0].message}")
        return None
