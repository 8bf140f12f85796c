"""`sweepgate bisect`: finds the first bad commit, image or value."""

import argparse
from dataclasses import replace

from sweepgate.base.arguments import positive
from sweepgate.base.findings import usage_error
from sweepgate.cli.comparing import add_margins, margins_from
from sweepgate.cli.console import say
from sweepgate.cli.experiment import add_experiment_options, lab_from, variant
from sweepgate.cli.terminal import add_format, print_json
from sweepgate.config.project import Project
from sweepgate.experiments.bisect import Bisection, Candidate, one_task
from sweepgate.experiments.search import NoAnswerError, Suspects
from sweepgate.selection.arguments import add_selection, selection_from
from sweepgate.selection.planner import make_plan
from sweepgate.verdict.metrics import METRICS

EXAMPLES = (
    "sweepgate bisect dsr1-fp8-mi355x-sglang/8k1k/tp8 --good v1 --bad main --by accuracy",
    "sweepgate bisect KEY/8k1k/tp8/c64 --by throughput --images rocm/atom-dev:nightly_202607{20,21,22,23}",
    "sweepgate bisect KEY/8k1k/tp8/c64 --by tpot --env ATOM_COMMIT --values $(git -C ../ATOM rev-list --reverse A^..B)",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser, refs=False)
    parser.add_argument(
        "--by",
        choices=["accuracy", *METRICS],
        default="accuracy",
        help="what went bad (default: accuracy)",
    )
    parser.add_argument("--good", metavar="REF", help="a good commit of this repository")
    parser.add_argument("--bad", metavar="REF", default="HEAD", help="a later, bad commit (default: HEAD)")
    parser.add_argument("--images", nargs="+", metavar="IMAGE", help="in place of commits: images from good to bad")
    parser.add_argument("--env", metavar="NAME", help="in place of commits: a variable that takes each of --values")
    parser.add_argument("--values", nargs="+", metavar="VALUE", help="from good to bad")
    parser.add_argument(
        "--repeats",
        type=positive,
        default=5,
        metavar="N",
        help="the most launches of one candidate (default: 5)",
    )
    add_experiment_options(parser)
    add_margins(parser)
    add_format(parser, "text", "json")


def run(args: argparse.Namespace) -> int:
    project = Project.here()
    candidates = _candidates(args, project)
    if not args.patterns:
        raise usage_error("bisect needs a curve or a point", "Name one by its id; `sweepgate plan '*'` lists them.")

    at_bad_end = replace(selection_from(args), head_ref=candidates[-1].variant.ref)
    selected, _ = make_plan(project, at_bad_end)
    plan = one_task(selected, args.by)
    question = {
        "by": args.by,
        "task": plan.tasks[0].id,
        "candidates": [candidate.variant.as_data() for candidate in candidates],
    }

    with lab_from(args, project, question) as lab:
        if args.images:
            lab.warn_of_unused_images(plan)
        bisection = Bisection(lab, candidates, plan, args.by)
        try:
            found = bisection.search(args.repeats, margins_from(args, project))
        except NoAnswerError as error:
            say(f"error: {error}")
            for name, why in bisection.skipped.items():
                say(f"  {name}: {why}")
            return 1

    _show(args, project, bisection, found)
    return 0


def _candidates(args: argparse.Namespace, project: Project) -> list[Candidate]:
    """From good to bad."""
    lists_given = [given for given in (args.good, args.images, args.values) if given]
    if len(lists_given) != 1 or bool(args.env) != bool(args.values):
        raise usage_error("give one list of candidates", "Pass --good, or --images, or --env with --values.")

    if args.good:
        candidates = [Candidate(commit, variant(commit)) for commit in _commits(project, args.good, args.bad)]
    elif args.images:
        candidates = [Candidate(image, variant(None, image=image)) for image in args.images]
    else:
        candidates = [Candidate(value, variant(None, env=[(args.env, value)])) for value in args.values]

    if len(candidates) < 2:
        raise usage_error("there is only one candidate", "Give at least a good and a bad one.")
    return candidates


def _commits(project: Project, good_ref: str, bad_ref: str) -> list[str]:
    """Both ends and what the branch went through between them. A merged branch counts as one step."""
    good = project.git.commit(good_ref)
    bad = project.git.commit(bad_ref)
    if project.git.merge_base(good, bad) != good:
        raise usage_error(f"`{good_ref}` is not an ancestor of `{bad_ref}`", "Check their order.")
    later = project.git.run("rev-list", "--first-parent", "--reverse", f"{good}..{bad}").split()
    return [good, *later]


def _show(args: argparse.Namespace, project: Project, bisection: Bisection, found: Suspects) -> None:
    names = [candidate.name for candidate in bisection.candidates]
    suspects = names[found.last_good + 1 : found.first_bad + 1]
    is_certain = len(suspects) == 1

    last_good = names[found.last_good]
    if last_good in bisection.unprobed:
        say(f"warning: {last_good} is fast but not known to be good: its output was not probed, and may be garbage")

    if args.format == "json":
        answer = {
            "version": 1,
            "first-bad": suspects[0] if is_certain else None,
            "suspects": suspects,
            "last-good": last_good,
            "launches": bisection.launches,
            "skipped": bisection.skipped,
            "unprobed": [name for name in names if name in bisection.unprobed],
        }
        print_json(answer)
        return

    print("The first bad one is:" if is_certain else "Some did not run. The first bad one is among:")
    for name in suspects:
        subject = project.git.message(name).partition("\n")[0] if args.good else ""
        print(f"  {name} {subject}")
    say(f"It took {bisection.launches} launches, which are in {bisection.lab.folder}")
