"""Print the job matrices for the changelog entries that a change adds."""

import argparse
import json
from pathlib import Path
from typing import Any

from sweepgate.base.findings import Place, did_you_mean, usage_error
from sweepgate.changelog.entries import WrittenEntry
from sweepgate.changelog.files import folders_of, has_changelog, located, uses_pull_files
from sweepgate.cli.console import report, say, spoken_of
from sweepgate.config.project import CHANGELOG, Project
from sweepgate.config.tree import Tree
from sweepgate.inferencex.matrix import changelog_matrix, matrix_sizes
from sweepgate.inferencex.node_counts import with_node_counts
from sweepgate.selection.hazards import duplicate_jobs, github_limits
from sweepgate.selection.pipeline import select
from sweepgate.selection.selection import Selection
from sweepgate.selection.sources import Sources
from sweepgate.selection.sweep import Sweep


def run() -> int:
    args = _parse_arguments()
    head = _head_with_changelog(args.head_ref, args.changelog_file)
    selection = Selection(
        base_ref=args.base_ref,
        allow_rewrite=args.allow_rewrite,
        trim_conc=bool(args.trim_conc),
        trim_to=args.trim_conc or "lowest",
        evals_only=args.evals_only,
        all_evals=args.all_evals,
        like_inferencex=True,
    )
    sources = Sources(head, selection)
    entries = sources.new_entries
    _warn_of_work_tree(head, args.head_ref)
    if entries:
        sweep = select(sources, selection).kept
    else:  # the configs are not even read, so a fault in them does not block a change that measures nothing
        name = "the changelog" if uses_pull_files(head) else head.changelog_file
        say(f"note: {name} has no new entry, so the plan is empty")
        sweep = Sweep()

    matrix = changelog_matrix(with_node_counts(sweep.throughput, head.tree), with_node_counts(sweep.evals, head.tree))
    matrix["changelog_metadata"] = {
        "base_ref": args.base_ref,
        "head_ref": args.head_ref,
        "entries": _metadata_of(entries, head),
    }
    warnings = sources.changelog_warnings + sweep.warnings
    warnings += duplicate_jobs(sweep.throughput)
    warnings += duplicate_jobs(sweep.evals)
    warnings += github_limits(matrix_sizes(matrix), matrix)
    report(warnings)
    print(json.dumps(matrix, separators=(",", ":")))
    return 0


def _metadata_of(entries: list[WrittenEntry], head: Project) -> list[dict[str, Any]]:
    """What reads this in the older layout does not know the newer switches, so there they are left out while off."""
    knows_switches = bool(head.tree.folder) or uses_pull_files(located(head))
    metadata = []
    for entry in entries:
        fields = entry.read().as_data()
        for switch in ("no-evals", "retired"):
            if not knows_switches and not fields[switch]:
                del fields[switch]
        metadata.append(fields)
    return metadata


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base-ref", required=True, help="the branch that the change goes into")
    parser.add_argument("--head-ref", required=True, help="the change; configs are read from this commit")
    parser.add_argument("--changelog-file", default=CHANGELOG)
    parser.add_argument(
        "--trim-conc",
        nargs="?",
        const="lowest",
        choices=["lowest", "highest"],
        help="one concurrency per curve",
    )
    parser.add_argument("--all-evals", action="store_true", help="evaluate every 8k1k and agentic point")
    parser.add_argument("--evals-only", action="store_true", help="plan no throughput")
    parser.add_argument("--allow-rewrite", action="store_true", help="accept edited or removed old entries")
    return parser.parse_args()


def _head_with_changelog(ref: str, changelog_file: str) -> Project:
    """The repository at the ref, with the changelog that is named. That may be only a folder of entries."""
    head = Project.here().at(ref)
    spoken_of.set(head.tree)
    for path in _paths_in_project(changelog_file, head.tree):
        project = Project(head.tree, path)
        if _is_there(project):
            return project
    remedy = did_you_mean(changelog_file, head.tree.paths, "Commit it, or correct --changelog-file.")
    raise usage_error(f"`{ref}` has no file {changelog_file}", remedy)


def _is_there(project: Project) -> bool:
    """Pull requests' files stand in only for a changelog of the usual name, or any misspelt name would do."""
    home = located(project)
    if Path(home.changelog_file).name == CHANGELOG:
        return has_changelog(home)
    return home.changelog_file in home.tree.paths or bool(home.fragment_files)


def _paths_in_project(name: str, tree: Tree) -> list[str]:
    """What a file's name can mean: a path from the current folder, the project folder or the repository's root."""
    root = tree.git.root
    typed = Path(name)
    absolute = typed.parent.resolve() / typed.name
    paths = []
    if absolute.is_relative_to(root):
        paths.append(tree.from_repository(absolute.relative_to(root).as_posix()))
    paths += [typed.as_posix(), tree.from_repository(typed.as_posix())]
    # A changelog that the move left at the root is not the project's.
    return [path for path in paths if not path.startswith("../")]


def _warn_of_work_tree(head: Project, ref: str) -> None:
    assert head.tree.commit
    planned_from = [head.changelog_file, *folders_of(head), *head.master_files, head.runners_file]
    if head.own:
        planned_from.append(head.settings_file)
    edited = head.git.edited(head.tree.commit, *map(head.tree.in_repository, planned_from))
    if edited:
        message = f"the working tree differs from `{ref}`, which is what was planned"
        remedy = "`sweepgate plan` sees uncommitted edits."
        report([Place(head.tree.from_repository(edited[0])).warning("work-tree", message, remedy)])
