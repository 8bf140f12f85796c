"""Print the job matrices for the changelog entries that a change adds."""

import argparse
import json
from pathlib import Path

from sweepgate.base.findings import Place, did_you_mean, usage_error
from sweepgate.changelog.entries import read_entries
from sweepgate.changelog.new_entries import new_entries
from sweepgate.cli.console import report, say
from sweepgate.config.project import CHANGELOG, Project, fragment_folder
from sweepgate.inferencex.matrix import changelog_matrix
from sweepgate.selection.hazards import duplicate_jobs, github_limits
from sweepgate.selection.sweep import Sweep, sweep_for_entries, trimmed


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base-ref", required=True, help="the branch that the change goes into")
    parser.add_argument("--head-ref", required=True, help="the change; configs are read from this commit")
    parser.add_argument("--changelog-file", default=CHANGELOG)
    parser.add_argument(
        "--trim-conc", nargs="?", const="lowest", choices=["lowest", "highest"], help="one concurrency per curve"
    )
    parser.add_argument("--all-evals", action="store_true", help="evaluate every 8k1k and agentic point")
    parser.add_argument("--evals-only", action="store_true", help="plan no throughput")
    parser.add_argument("--allow-rewrite", action="store_true", help="accept edited or removed old entries")
    return parser.parse_args()


def run() -> int:
    args = _arguments()
    head = _head(args.head_ref, args.changelog_file)
    base = head.fork_point(args.base_ref)
    entries = new_entries(read_entries(base), read_entries(head), allow_rewrite=args.allow_rewrite)
    _warn_of_work_tree(head, args.head_ref)
    if entries:
        head.require_configs()
        options = {"all_evals": args.all_evals, "evals_only": args.evals_only}
        sweep = sweep_for_entries(entries, head.catalog, lambda: base.catalog, **options)
    else:
        say(f"note: {head.changelog_file} has no new entry, so the plan is empty")
        sweep = Sweep()
    throughput = trimmed(sweep.throughput, args.trim_conc) if args.trim_conc else sweep.throughput
    matrix = changelog_matrix(throughput, sweep.evals)
    sizes = {
        f"{kind}/{name}": len(rows) for kind in ("single_node", "multi_node") for name, rows in matrix[kind].items()
    }
    sizes |= {name: len(rows) for name, rows in matrix.items() if name.endswith("evals")}
    matrix["changelog_metadata"] = {
        "base_ref": args.base_ref,
        "head_ref": args.head_ref,
        "entries": [entry.read().as_data() for entry in entries],
    }
    report([*sweep.warnings, *duplicate_jobs(throughput), *duplicate_jobs(sweep.evals), *github_limits(sizes, matrix)])
    print(json.dumps(matrix, separators=(",", ":")))
    return 0


def _head(ref: str, changelog_file: str) -> Project:
    """The file may be named from the current folder or from the repository's root."""
    head = Project.here().at(ref)
    typed = Path(changelog_file)
    absolute = typed.parent.resolve() / typed.name
    names = [absolute.relative_to(head.git.root).as_posix()] if absolute.is_relative_to(head.git.root) else []
    for name in [*names, typed.as_posix()]:
        if name in head.tree.paths or head.tree.listing(fragment_folder(name)):
            return Project(head.tree, name)
    remedy = did_you_mean(changelog_file, head.tree.paths, "Commit it, or correct --changelog-file.")
    raise usage_error(f"`{ref}` has no file {changelog_file}", remedy)


def _warn_of_work_tree(head: Project, ref: str) -> None:
    assert head.tree.commit
    if edited := head.git.edited(head.tree.commit, head.changelog_file, *head.master_files, head.runners_file):
        message = f"the working tree differs from `{ref}`, which is what was planned"
        report([Place(edited[0]).warning("work-tree", message, "`sweepgate plan` sees uncommitted edits.")])
