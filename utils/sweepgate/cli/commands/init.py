"""`sweepgate init`: gives a repository the workflows, the settings, the script library and an example."""

import argparse
import difflib

from sweepgate.adopt.branch import default_branch_name
from sweepgate.adopt.launchers.draft import DRAFT_NAME
from sweepgate.adopt.setup import adopt
from sweepgate.adopt.source import SOURCE_FILE, github_can_reach, is_own_wheel
from sweepgate.adopt.update import MERGE_SUFFIX, Change, apply_update, plan_update
from sweepgate.base.findings import usage_error
from sweepgate.base.git import Git
from sweepgate.cli.console import report, say
from sweepgate.config.project import Project

EXAMPLES = (
    "sweepgate init",
    "sweepgate init --replace --source git+https://example.org/sweepgate.git@COMMIT",
    "sweepgate init --update --dry-run",
)

_SWEEP_WORKFLOW = ".github/workflows/sweep.yml"
# By the state in which an update leaves a file.
_ADVICE = {
    "conflict": "error: your edits of {path} clash with this release's, so it is unchanged. Settle {path}{suffix} and "
    "move it over that file, or delete it to keep yours. Do so before you commit.",
    "missing": "warning: {path} is not there. If you want it back, run `sweepgate init`.",
    "obsolete": "warning: sweepgate no longer uses {path}, which you have edited. Move your edits out, and delete it.",
    "link": "warning: {path} is a link to another version. Update the file that it leads to.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument(
        "--replace",
        action="store_true",
        help="in an InferenceX fork, swap out its workflows and scripts",
    )
    modes.add_argument(
        "--update",
        action="store_true",
        help="bring the files that an earlier `init` copied up to date, and keep your edits of them",
    )
    parser.add_argument("--dry-run", action="store_true", help="with --update, show the changes and make none")
    parser.add_argument(
        "--source",
        metavar="URL",
        help="where workflows install sweepgate from (default: as this one was, or else a wheel in the repository)",
    )
    parser.add_argument(
        "--default-branch",
        metavar="NAME",
        help="the branch whose pushes are swept (default: the repository's default branch)",
    )


def run(args: argparse.Namespace) -> int:
    if args.dry_run and not args.update:
        raise usage_error("--dry-run goes with --update", "Drop it: `init` alone overwrites nothing.")
    project = Project.here()
    workflow = project.tree.read(project.tree.from_repository(_SWEEP_WORKFLOW))
    branch = args.default_branch or default_branch_name(project.git, workflow or b"")
    if args.source and not github_can_reach(args.source):
        say(f"warning: GitHub's runners cannot reach {args.source}. Put a git or wheel URL in {SOURCE_FILE}.")
    if args.update:
        return _update(project, branch, args.source, dry_run=args.dry_run)
    return _set_up(project, branch, args.source, replace=args.replace)


def _set_up(project: Project, branch: str, source: str | None, *, replace: bool) -> int:
    adoption = adopt(project, source, branch, replace=replace)

    _print_files("wrote", adoption.written)
    _print_files("kept", adoption.kept)
    _print_files("replaced" if replace else "superseded", adoption.superseded)

    report(adoption.left_behind)
    for name in adoption.differing:
        say(f"warning: {name} differs from sweepgate's. If it is an older copy, run `sweepgate init --update`.")
    if adoption.superseded and not replace:
        say("The superseded files are untouched, so both sets of workflows would run. `--replace` swaps them.")
    for name in adoption.written:
        if name.endswith(DRAFT_NAME):
            say(f"{name} is a draft of `launch`, from your launchers. Settle its TODOs, and add it to runners.yaml.")
    _explain_new_files(project.git, adoption.written)
    if _SWEEP_WORKFLOW in adoption.written:
        say(f"Pushes to `{branch}` are swept. For another, run `sweepgate init --update --default-branch NAME`.")
    say("Next: `sweepgate plan '*'`, then commit these files to the default branch.")
    return 0


def _update(project: Project, branch: str, source: str | None, *, dry_run: bool) -> int:
    git = project.git
    update = plan_update(project.tree, branch, source)
    if not dry_run:
        apply_update(git.root, update)

    for change in update.changes:
        _print_difference(change)
    for change in update.changes:
        _print_files(change.state, [change.path])
    for change in update.changes:
        if change.state in _ADVICE:
            say(_ADVICE[change.state].format(path=change.path, suffix=MERGE_SUFFIX))
        elif (change.path, change.state) == (SOURCE_FILE, "edited"):
            say(f"{SOURCE_FILE} is your own choice. It must name this release: edit it, or pass --source.")
    _explain_new_files(git, [change.path for change in update.changes if change.state == "added"])
    if dry_run:
        say("This was a dry run, and nothing was written.")
    return 1 if any(change.state == "conflict" for change in update.changes) else 0


def _explain_new_files(git: Git, names: list[str]) -> None:
    for name in names:
        if is_own_wheel(name):
            say(f"GitHub cannot reach the place that this sweepgate came from, so workflows install it from {name}.")
    ignored = git.ask("check-ignore", "--", *names) if names else None
    for name in (ignored or "").splitlines():
        say(f"warning: git ignores {name}. Add it with `git add --force`.")


def _print_difference(change: Change) -> None:
    if change.state not in ("updated", "merged") or is_own_wheel(change.path):
        return
    old_lines = (change.old or b"").decode(errors="replace").splitlines()
    new_lines = (change.new or b"").decode(errors="replace").splitlines()
    for line in difflib.unified_diff(old_lines, new_lines, f"a/{change.path}", f"b/{change.path}", lineterm=""):
        print(line)


def _print_files(verb: str, names: list[str]) -> None:
    for name in names:
        print(f"{verb:<11}{name}")
