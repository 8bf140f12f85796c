"""The `sweepgate` command. Only the chosen subcommand's module is imported."""

import argparse
import keyword
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from sweepgate import __version__
from sweepgate.cli.console import exit_code

COMMANDS = {
    "plan": "Show the jobs that a change, or a selection of configs, asks for",
    "check": "Find mistakes in configs, scripts and the changelog before a GPU is held",
    "log": "Write and maintain the changelog",
    "run": "Start the servers, measure the points and write a run folder",
    "bench": "Measure the speed of any OpenAI-style endpoint",
    "eval": "Measure an endpoint's accuracy with lm-eval, against a gate",
    "compare": "Give the verdict on one set of runs against another",
    "ab": "Run two refs, images or settings in turns on one node, and compare them",
    "bisect": "Find the first bad commit, image or value",
    "report": "Draw runs as one offline HTML file, or as Markdown",
    "history": "Store, list and flag the results of main",
    "triage": "Name the earliest real cause of a failure in a log",
    "tables": "Check, query and extend aiter's tuned-kernel tables",
    "import": "Turn ATOM's or vLLM's benchmark files into configs and launch scripts",
    "init": "Give a repository the workflows, settings, script library and an example",
    "github": "The steps that the workflows call",
}


def build_parser(commands: Sequence[str] = tuple(COMMANDS)) -> argparse.ArgumentParser:
    """The parser, with the options of `commands` filled in."""
    parser = argparse.ArgumentParser(
        prog="sweepgate",
        description="Continuous LLM-inference benchmarking: from a changelog entry to a verdict.",
        epilog="Exit codes: 0 fine, 1 a check, gate or job failed, 2 bad usage or input.",
    )
    parser.add_argument("--version", action="version", version=f"sweepgate {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=f"{summary}.")
        if name in commands:
            module_name = f"{name}_" if keyword.iskeyword(name) else name
            module = import_module(f"sweepgate.cli.commands.{module_name}")
            subparser.set_defaults(run=module.run)
            module.add_arguments(subparser)
            _add_examples(subparser, module.EXAMPLES)
    return parser


def _add_examples(parser: argparse.ArgumentParser, examples: Sequence[str]) -> None:
    """An action, such as `log add`, shows those of its command's examples that use it."""
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "examples:\n" + "\n".join(f"  {line}" for line in examples if parser.prog in line)
    for group in parser._actions:
        for action in group.choices.values() if isinstance(group, argparse._SubParsersAction) else ():
            _add_examples(action, examples)


def main(arguments: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if arguments is None else list(arguments)
    # Being told to stop takes the same way out as Ctrl-C, through every clean-up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def command() -> int:
        args = build_parser(words[:1]).parse_args(words or ["--help"])
        return int(args.run(args))

    return exit_code(command)
