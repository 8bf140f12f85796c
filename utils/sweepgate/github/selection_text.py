"""A selection as a comment, a suite or a dispatch spells it."""

import shlex

from sweepgate.base.arguments import TextParser
from sweepgate.base.findings import usage_error
from sweepgate.inferencex.generator_arguments import GENERATOR_COMMANDS, generator_parser, request_from
from sweepgate.selection.arguments import add_selection, selection_from
from sweepgate.selection.selection import Selection


def parse_selection(text: str) -> Selection:
    """Read the arguments of `sweepgate plan`, or those of InferenceX's generator.

    The text can name no ref and no file to read, so it only ever selects from the commit that was approved.
    """
    try:
        words = shlex.split(text)
        if words and words[0] in GENERATOR_COMMANDS:
            return _from_generator_arguments(words)
        return _from_plan_arguments(words)
    except ValueError as error:
        raise usage_error(f"not a selection: {error}", "Write it as for `sweepgate plan`.") from None


def _from_generator_arguments(words: list[str]) -> Selection:
    args = generator_parser(TextParser).parse_args(words)
    return Selection(
        generator=request_from(args),
        no_evals=args.no_evals,
        # For the generator, `--all-evals` implies `--evals-only`.
        evals_only=args.evals_only or args.all_evals,
        all_evals=args.all_evals,
    )


def _from_plan_arguments(words: list[str]) -> Selection:
    parser = TextParser()
    add_selection(parser, refs=False)
    selection = selection_from(parser.parse_intermixed_args(words))
    if any(pattern.endswith(".json") for pattern in selection.patterns):
        raise ValueError("a plan file cannot be named here")
    return selection
