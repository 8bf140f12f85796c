import argparse
from pathlib import Path

from sweepgate.base.findings import InputError, Place
from sweepgate.base.logs import log_lines
from sweepgate.cli.terminal import add_format, print_json
from sweepgate.config.project import Project
from sweepgate.run.triage import triage

EXAMPLES = ("sweepgate triage runs/*/servers/*/server.log",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logs", nargs="+", type=Path, metavar="LOG", help="a server's, Slurm's or a workflow job's log")
    add_format(parser, "text", "json")


def run(args: argparse.Namespace) -> int:
    if unreadable := [log for log in args.logs if not log.exists() or log.is_dir()]:
        raise InputError(
            *(Place(str(log)).error("missing-file", "no such file", "Name a log file.") for log in unreadable)
        )
    signatures = Project.here().settings.signatures
    found = {str(log): triage(log_lines(log), signatures) for log in args.logs}
    if args.format == "json":
        print_json([{"file": file} | diagnosis.as_data() for file, diagnosis in found.items()])
        return 0
    for file, diagnosis in found.items():
        print(f"{Place(file, diagnosis.line or 0)}: {diagnosis.summary}")
        for line in dict.fromkeys(filter(None, [diagnosis.quote if diagnosis.line else None, *diagnosis.tail])):
            print(f"  | {line}")
    return 0
