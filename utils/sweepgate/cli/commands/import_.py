import argparse
from pathlib import Path
from typing import Any, get_args

from sweepgate.base.arguments import concurrency, lengths
from sweepgate.base.findings import count, each, usage_error
from sweepgate.cli.console import say
from sweepgate.config.project import Project
from sweepgate.importing.atom import read_catalogue, read_runner_config
from sweepgate.importing.recipe import Engine, Recipe
from sweepgate.importing.vllm_eval import CAVEAT, read_evals
from sweepgate.importing.writing import with_unique_keys, write_import

EXAMPLES = (
    "sweepgate import atom ../ATOM/.github/benchmark/models.json --image rocm/atom-dev:nightly_202607231538",
    "sweepgate import vllm-eval ../vllm/tests/evals/gsm8k/configs/*.yaml --image vllm/vllm-openai-rocm:v0.19.0",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    sources = parser.add_subparsers(title="sources", metavar="SOURCE", required=True)
    atom = sources.add_parser("atom", help="ATOM's benchmark and accuracy catalogues")
    evals = sources.add_parser("vllm-eval", help="vLLM's GSM8K config files, or a .txt list of them")
    for source, read in ((atom, _atom), (evals, _vllm_eval)):
        source.add_argument("files", nargs="+", type=Path, metavar="FILE", help="what to import")
        source.add_argument("--image", required=True, help="the image to serve from, which these files do not name")
        source.add_argument("--runner", metavar="LABEL", help="default: the catalogue's, or mi355x")
        source.add_argument("--name", help="write NAME-master.yaml (default: after the source)")
        source.set_defaults(read=read)
    add = atom.add_argument
    add("--engine", choices=get_args(Engine), help="default: from the file's name and form")
    add("--seq-lens", nargs="+", type=lengths, metavar="LEN", help="where the file names none (default: 1k1k 8k1k)")
    add("--conc", nargs="+", type=concurrency, metavar="N", help="where the file names none (default: 4, 8 to 256)")


def run(args: argparse.Namespace) -> int:
    name, recipes, hardware = args.read(args)
    for recipe in recipes:
        recipe.runner = args.runner or recipe.runner
        if not recipe.accuracy and not recipe.workloads:
            say(f"warning: {recipe.key} is left out, as it has no workload")
    if not (recipes := with_unique_keys([recipe for recipe in recipes if recipe.accuracy or recipe.workloads])):
        raise usage_error("these files hold nothing to import", "Name others.")
    project = Project.here()
    master = write_import(project, args.name or name, recipes, args.image, hardware)
    losses: dict[str, list[str]] = {}
    for recipe in recipes:
        for loss in recipe.losses:
            losses.setdefault(loss, []).append(recipe.key)
    for loss, keys in losses.items():
        say(f"warning: not carried over: {loss}, of {', '.join(keys)}")
    for label in sorted({recipe.runner for recipe in recipes} - {*hardware, *project.runners.hardware}):
        say(f"warning: the hardware of `{label}` is not known; add it to {project.runners_file}")
    points = sum(len(concs) for recipe in recipes for concs in recipe.workloads.values())
    evals = count(sum(bool(recipe.accuracy) for recipe in recipes), "eval")
    print(f"Wrote {count(len(recipes), 'config')} with {count(points, 'point')} and {evals} to {master}")
    say("Next: `sweepgate log add`, then `sweepgate check`.")
    return 0


def _atom(args: argparse.Namespace) -> tuple[str, list[Recipe], dict[str, Any]]:
    grid = dict.fromkeys(args.seq_lens or [(1024, 1024), (8192, 1024)], args.conc or [4, 8, 16, 32, 64, 128, 256])
    catalogues = each(lambda path: read_catalogue(path, grid, args.engine), args.files)
    return (
        f"atom-{args.files[0].stem}",
        [r for recipes in catalogues for r in recipes],
        read_runner_config(args.files[0]),
    )


def _vllm_eval(args: argparse.Namespace) -> tuple[str, list[Recipe], dict[str, Any]]:
    found = each(lambda path: read_evals(path, "mi355x"), args.files)
    say(f"warning: {CAVEAT}")
    name = f"vllm-eval-{args.files[0].stem}" if len(args.files) == 1 else "vllm-eval"
    return name, [recipe for recipes in found for recipe in recipes], {}
