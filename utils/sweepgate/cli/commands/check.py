"""`sweepgate check`: run the rules on the work tree or a ref, and with `--fix` correct the links of new entries."""

import argparse
import gc

from sweepgate.base.arguments import positive
from sweepgate.base.findings import Finding, InputError, Place, usage_error
from sweepgate.changelog.change import changelog_change
from sweepgate.changelog.links import link_for, set_links
from sweepgate.changelog.pull_writing import name_after, own_file
from sweepgate.check.engine import check
from sweepgate.check.rules.unknown_runner import ATOM_CATALOGUES, ATOM_RUNNERS, WORKFLOWS
from sweepgate.cli.console import say
from sweepgate.cli.findings import add_finding_format, print_findings
from sweepgate.config.places import from_repository_root
from sweepgate.config.project import Project

EXAMPLES = (
    "sweepgate check",
    "sweepgate check --base-ref origin/main --pr 123 --fix",
)
# A check keeps nearly all that it makes. At Python's default, collecting takes a tenth of its time.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--base-ref",
        nargs="?",
        const="",
        metavar="REF",
        help="faults that REF has too are only warnings (REF defaults to the default branch)",
    )
    parser.add_argument("--head-ref", metavar="REF", help="what to check (default: the work tree)")
    parser.add_argument(
        "--pr",
        type=positive,
        metavar="N",
        help="this pull request's number, which new entries must link to or be named after",
    )
    parser.add_argument(
        "--fix", action="store_true", help="mend the links of new entries, and name a new file after --pr"
    )
    parser.add_argument(
        "--allow-rewrite",
        action="store_true",
        help="accept edited or removed old changelog entries, and new ones of other pull requests",
    )
    add_finding_format(parser)


def run(args: argparse.Namespace) -> int:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    head = Project.here().at(args.head_ref)
    if not _has_workflows_or_atom_files(head):
        head.require_configs()
    if args.fix:
        head = _work_tree_of(head)
    base = _find_base(head, args.base_ref)

    findings = _check(head, base, args)
    faulty_links = _faulty_link_places(findings)
    if args.fix and base and faulty_links:
        _fix_links(head, base, faulty_links, args.pr)
        # A project keeps what it has read, so the edited files need a fresh one.
        findings = _check(head.at(None), base, args)
    return print_findings(from_repository_root(findings, head.tree), args.format)


def _has_workflows_or_atom_files(project: Project) -> bool:
    """Whether there is something to check even without configs, as in ATOM's repository."""
    tree = project.tree
    if any(tree.listing(tree.from_repository(folder)) for folder in (WORKFLOWS, ATOM_CATALOGUES)):
        return True
    return ATOM_RUNNERS in tree.repository_paths


def _work_tree_of(head: Project) -> Project:
    """The files that `--fix` edits. A `--head-ref` is accepted only if it is the commit that is checked out."""
    commit = head.tree.commit
    if commit is not None and commit != head.git.find_commit("HEAD"):
        raise usage_error("--fix edits the work tree, which is not at --head-ref", "Drop --head-ref.")
    return head.at(None)


def _find_base(head: Project, base_ref: str | None) -> Project | None:
    """What the change is compared with. Finding none is an error only if `--base-ref` asked for one."""
    try:
        return head.fork_point(base_ref)
    except InputError as error:
        if base_ref is not None:
            raise
        say(f"note: the rules about changes are skipped: {error.findings[0].message}")
        return None


def _check(head: Project, base: Project | None, args: argparse.Namespace) -> list[Finding]:
    return check(
        head,
        base,
        forgive_old=args.base_ref is not None,
        pr=args.pr,
        allow_rewrite=args.allow_rewrite,
    )


def _faulty_link_places(findings: list[Finding]) -> set[Place]:
    return {Place(finding.file, finding.line) for finding in findings if finding.rule == "pr-link"}


def _fix_links(head: Project, base: Project, faulty_links: set[Place], pr: int | None) -> None:
    """Only new entries are corrected, because an old one belongs to another pull request."""
    change = changelog_change(base, head)
    faulty = [entry for entry in change.added if entry.place("pr-link") in faulty_links]
    link = link_for(head, pr)
    for entry in set_links(head, [entry for entry in faulty if not entry.implied_link], link):
        file, line = entry.place("pr-link")
        say(f"{Place(head.tree.in_repository(file), line)}: set pr-link to {link}")

    # Of several files, only a draft is surely this pull request's. The others may be those of a branch below it.
    own = own_file(change.new_files, None)
    if pr and own and own in faulty:
        path = name_after(head, own, pr)
        if path:
            say(f"{head.tree.in_repository(own.document.file)}: renamed to {head.tree.in_repository(path)}")
