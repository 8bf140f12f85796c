"""What `ab` and `bisect` share."""

import argparse
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from sweepgate.cli.running import add_run_options, options_from
from sweepgate.cli.terminal import TerminalProgress
from sweepgate.config.document import Document
from sweepgate.config.model import validate
from sweepgate.config.project import Project
from sweepgate.experiments.lab import Lab, open_lab
from sweepgate.experiments.variants import Variant
from sweepgate.results.folder import latest_run_path, new_run_path


def add_experiment_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--output",
        type=Path,
        metavar="DIR",
        help="the folder for all runs (default: a new one under runs/)",
    )
    parser.add_argument(
        "--resume",
        action="store_true",
        help="with the same arguments: continue in --output, or the latest folder",
    )
    add_run_options(parser)


def variant(ref: str | None, image: str | None = None, env: Sequence[tuple[str, str]] = ()) -> Variant:
    """A variant from typed values, which are checked as those of a config are."""
    typed = {"ref": ref, "image": image, "env": dict(env)}
    return validate(Variant, typed, Document(""))


def lab_from(args: argparse.Namespace, project: Project, question: object) -> AbstractContextManager[Lab]:
    if args.resume and not args.output:
        folder = latest_run_path(project.home_of("runs"))
    else:
        folder = new_run_path(project.home_of("runs"), args.output)
    return open_lab(project, folder, question, options_from(args, resume=args.resume), TerminalProgress())
