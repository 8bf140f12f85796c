"""`sweepgate import`: turns ATOM's or vLLM's benchmark files into configs and launch scripts."""

import argparse
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import get_args

from sweepgate.base.arguments import concurrency, lengths
from sweepgate.base.findings import count, each, usage_error
from sweepgate.cli.console import say
from sweepgate.config.project import Project
from sweepgate.importing.atom.catalogue import read_catalogue
from sweepgate.importing.atom.hardware import read_hardware
from sweepgate.importing.atom.workloads import DEFAULT_CONCURRENCIES, DEFAULT_LENGTHS
from sweepgate.importing.flags import Engine
from sweepgate.importing.keys import with_unique_keys
from sweepgate.importing.recipe import Recipe
from sweepgate.importing.runners import Hardware
from sweepgate.importing.vllm_eval import CAVEAT, read_evals
from sweepgate.importing.writing import write_import

EXAMPLES = (
    "sweepgate import atom ../ATOM/.github/benchmark/models.json --image rocm/atom-dev:nightly_202607231538",
    "sweepgate import vllm-eval ../vllm/tests/evals/gsm8k/configs/*.yaml --image vllm/vllm-openai-rocm:v0.19.0",
)


@dataclass
class Source:
    """What the files on the command line hold."""

    # For the master file, unless `--name` gives another.
    name: str
    recipes: list[Recipe]
    hardware: Hardware


def add_arguments(parser: argparse.ArgumentParser) -> None:
    sources = parser.add_subparsers(title="sources", metavar="SOURCE", required=True)

    atom = sources.add_parser("atom", help="ATOM's benchmark and accuracy catalogues")
    atom.set_defaults(read=_read_atom)
    _add_common_arguments(atom)
    atom.add_argument("--engine", choices=get_args(Engine), help="default: from the file's name and form")
    atom.add_argument(
        "--seq-lens",
        nargs="+",
        type=lengths,
        metavar="LEN",
        help="where the file names none (default: 1k1k 8k1k)",
    )
    atom.add_argument(
        "--conc",
        nargs="+",
        type=concurrency,
        metavar="N",
        help="where the file names none (default: 4, 8 to 256)",
    )

    vllm_eval = sources.add_parser("vllm-eval", help="vLLM's GSM8K config files, or a .txt list of them")
    vllm_eval.set_defaults(read=_read_vllm_evals)
    _add_common_arguments(vllm_eval)


def _add_common_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="what to import")
    parser.add_argument("--image", required=True, help="the image to serve from, which these files do not name")
    parser.add_argument("--runner", metavar="LABEL", help="default: the catalogue's, or mi355x")
    parser.add_argument("--name", help="write NAME-master.yaml (default: after the source)")


def run(args: argparse.Namespace) -> int:
    source: Source = args.read(args)
    if args.runner:
        for recipe in source.recipes:
            recipe.runner = args.runner
    recipes = with_unique_keys(_without_empty(source.recipes))
    if not recipes:
        raise usage_error("these files hold nothing to import", "Name others.")

    project = Project.here()
    master = write_import(project, args.name or source.name, recipes, args.image, source.hardware)

    _warn_of_losses(recipes)
    _warn_of_unknown_hardware(project, recipes, source.hardware)
    _print_summary(recipes, master)
    say("Next: `sweepgate log add`, then `sweepgate check`.")
    return 0


def _read_atom(args: argparse.Namespace) -> Source:
    grid = dict.fromkeys(args.seq_lens or DEFAULT_LENGTHS, args.conc or DEFAULT_CONCURRENCIES)
    read = partial(read_catalogue, grid=grid, engine=args.engine)
    recipes_by_file = each(read, args.files)
    first_file = args.files[0]
    return Source(
        name=f"atom-{first_file.stem}",
        recipes=list(chain.from_iterable(recipes_by_file)),
        hardware=read_hardware(first_file),
    )


def _read_vllm_evals(args: argparse.Namespace) -> Source:
    recipes_by_file = each(read_evals, args.files)
    say(f"warning: {CAVEAT}")
    name = "vllm-eval"
    if len(args.files) == 1:
        name += f"-{args.files[0].stem}"
    return Source(name, recipes=list(chain.from_iterable(recipes_by_file)), hardware={})


def _without_empty(recipes: list[Recipe]) -> list[Recipe]:
    """The recipes that measure something. Each of the others gets a warning."""
    kept = []
    for recipe in recipes:
        if recipe.accuracy or recipe.workloads:
            kept.append(recipe)
        else:
            say(f"warning: {recipe.key} is left out, as it has no workload")
    return kept


def _warn_of_losses(recipes: list[Recipe]) -> None:
    """One line for each loss, since many configs of a catalogue share the same."""
    keys_by_loss: dict[str, list[str]] = {}
    for recipe in recipes:
        for loss in recipe.losses:
            keys_by_loss.setdefault(loss, []).append(recipe.key)
    for loss, keys in keys_by_loss.items():
        say(f"warning: not carried over: {loss}, of {', '.join(keys)}")


def _warn_of_unknown_hardware(project: Project, recipes: list[Recipe], imported: Hardware) -> None:
    labels = {recipe.runner for recipe in recipes}
    runners_file = project.tree.in_repository(project.runners_file)
    for label in sorted(labels):
        if label not in imported and label not in project.runners.hardware:
            say(f"warning: the hardware of `{label}` is not known; add it to {runners_file}")


def _print_summary(recipes: list[Recipe], master: str) -> None:
    point_count = 0
    eval_count = 0
    for recipe in recipes:
        point_count += recipe.point_count
        if recipe.accuracy:
            eval_count += 1
    configs = count(len(recipes), "config")
    print(f"Wrote {configs} with {count(point_count, 'point')} and {count(eval_count, 'eval')} to {master}")
