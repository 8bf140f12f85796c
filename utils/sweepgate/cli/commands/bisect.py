import argparse
from dataclasses import replace

from sweepgate.base.arguments import positive
from sweepgate.base.findings import usage_error
from sweepgate.cli.comparing import add_margins, margins_from
from sweepgate.cli.console import say
from sweepgate.cli.experiment import add_experiment_options, lab_from, variant
from sweepgate.cli.terminal import add_format, print_json
from sweepgate.config.project import Project
from sweepgate.experiments.bisect import Bisection, one_task
from sweepgate.experiments.lab import Variant
from sweepgate.experiments.search import NoAnswerError
from sweepgate.selection.arguments import add_selection, selection_from
from sweepgate.selection.planner import make_plan
from sweepgate.verdict.compare import METRICS

EXAMPLES = (
    "sweepgate bisect dsr1-fp8-mi355x-sglang/8k1k/tp8 --good v1 --bad main --by accuracy",
    "sweepgate bisect KEY/8k1k/tp8/c64 --by throughput --images rocm/atom-dev:nightly_202607{20,21,22,23}",
    "sweepgate bisect KEY/8k1k/tp8/c64 --by tpot --env ATOM_COMMIT --values $(git -C ../ATOM rev-list --reverse A^..B)",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser, refs=False)
    add = parser.add_argument
    add("--by", choices=["accuracy", *METRICS], default="accuracy", help="what went bad (default: accuracy)")
    add("--good", metavar="REF", help="a good commit of this repository")
    add("--bad", metavar="REF", default="HEAD", help="a later, bad commit (default: HEAD)")
    add("--images", nargs="+", metavar="IMAGE", help="in place of commits: images from good to bad")
    add("--env", metavar="NAME", help="in place of commits: a variable that takes each of --values")
    add("--values", nargs="+", metavar="VALUE", help="from good to bad")
    add("--repeats", type=positive, default=5, metavar="N", help="the most launches of one candidate (default: 5)")
    add_experiment_options(parser)
    add_margins(parser)
    add_format(parser, "text", "json")


def run(args: argparse.Namespace) -> int:
    project = Project.here()
    candidates = _candidates(args, project)
    if not args.patterns:
        raise usage_error("bisect needs a curve or a point", "Name one by its id; `sweepgate plan '*'` lists them.")
    task = one_task(make_plan(project, replace(selection_from(args), head_ref=candidates[-1][1].ref))[0], args.by)
    question = {"by": args.by, "task": task.tasks[0].id, "candidates": [variant.as_data() for _, variant in candidates]}
    with lab_from(args, project, question) as lab:
        if args.images:
            lab.warn_of_unused_images(task)
        bisection = Bisection(lab, candidates, task, args.by)
        try:
            good, bad = bisection.search(args.repeats, getattr(margins_from(args, project), args.by, 0))
        except NoAnswerError as error:
            say(f"error: {error}" + "".join(f"\n  {name}: {why}" for name, why in bisection.skipped.items()))
            return 1
    suspects = [name for name, _ in candidates[good + 1 : bad + 1]]
    if args.format == "json":
        answer = {
            "first-bad": suspects[0] if len(suspects) == 1 else None,
            "suspects": suspects,
            "last-good": candidates[good][0],
        }
        print_json({"version": 1} | answer | {"launches": bisection.launches, "skipped": bisection.skipped})
    else:
        print("The first bad one is:" if len(suspects) == 1 else "Some did not run. The first bad one is among:")
        for name in suspects:
            print(f"  {name}", project.git.message(name).partition("\n")[0] if args.good else "")
        say(f"It took {bisection.launches} launches, which are in {lab.folder}")
    return 0


def _candidates(args: argparse.Namespace, project: Project) -> list[tuple[str, Variant]]:
    if sum(map(bool, (args.good, args.images, args.values))) != 1 or bool(args.env) != bool(args.values):
        raise usage_error("give one list of candidates", "Pass --good, or --images, or --env with --values.")
    if args.good:
        good, bad = project.git.commit(args.good), project.git.commit(args.bad)
        if project.git.merge_base(good, bad) != good:
            raise usage_error(f"`{args.good}` is not an ancestor of `{args.bad}`", "Check their order.")
        commits = [good, *project.git.run("rev-list", "--first-parent", "--reverse", f"{good}..{bad}").split()]
        candidates = [(commit, variant(commit)) for commit in commits]
    else:
        candidates = [(image, variant(None, image)) for image in args.images or ()]
        candidates += [(value, variant(None, None, [(args.env, value)])) for value in args.values or ()]
    if len(candidates) < 2:
        raise usage_error("there is only one candidate", "Give at least a good and a bad one.")
    return candidates
