"""docs/commands.md: every command and option, from the parser.

argparse has no public way to list a parser's options, so this reads its private attributes.
"""

import argparse
from typing import NamedTuple

from references.markdown import page, table
from sweepgate.cli.main import build_parser

# The groups of options that every command with a selection has. The page lists them once.
_SELECTION_GROUPS = ("selection", "filters")


class Subcommand(NamedTuple):
    parser: argparse.ArgumentParser
    summary: str | None


def commands_page(notice: str) -> str:
    parser = build_parser()
    commands = _subcommands(parser)
    selection = _selection_options(commands["plan"].parser)

    introduction = f"{notice} Data goes to stdout and messages to stderr.\n{parser.epilog}"
    blocks = ["# Commands", introduction, "## Selection", *_options_table(selection)]
    for name, command in commands.items():
        blocks += _command_section(name, command.parser, selection)
    return page(blocks)


def _command_section(name: str, parser: argparse.ArgumentParser, selection: list[argparse.Action]) -> list[str]:
    blocks = [f"## sweepgate {name}", str(parser.description), _examples(parser)]

    options = parser._actions
    takes_selection = any(option.dest == "patterns" for option in options)
    if takes_selection:
        blocks.append("It takes a [selection](#selection).")
        # Each command has its own copies of these options, so they are known by their help.
        listed_already = {option.help for option in selection}
        options = [option for option in options if option.help not in listed_already]
    blocks += _options_table(options)

    for action_name, action in _subcommands(parser).items():
        blocks.append(f"`sweepgate {name} {action_name}`: {action.summary}.")
        blocks += _options_table(action.parser._actions)
    return blocks


def _examples(parser: argparse.ArgumentParser) -> str:
    """A command's epilog is a title and then an example on each line."""
    _title, *examples = str(parser.epilog).splitlines()
    lines = ["```bash"]
    for example in examples:
        lines.append(example.strip())
    lines.append("```")
    return "\n".join(lines)


def _subcommands(parser: argparse.ArgumentParser) -> dict[str, Subcommand]:
    subcommands = {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for choice in action._choices_actions:
                subcommands[choice.dest] = Subcommand(action.choices[choice.dest], choice.help)
    return subcommands


def _selection_options(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    options = []
    for group in parser._action_groups:
        if group.title in _SELECTION_GROUPS:
            options += group._group_actions
    return options


def _options_table(options: list[argparse.Action]) -> list[str]:
    """The table as one block, or no block if there is nothing to list."""
    rows = []
    for option in options:
        if _is_listed(option):
            rows.append((f"`{_usage(option)}`", str(option.help)))
    if not rows:
        return []
    return [table(("Argument", "Meaning"), rows)]


def _is_listed(option: argparse.Action) -> bool:
    if isinstance(option, argparse._SubParsersAction):
        return False
    return option.dest != "help" and option.help != argparse.SUPPRESS


def _usage(option: argparse.Action) -> str:
    """Such as `--fix`, `--conc N...`, or `FILE` for a positional argument."""
    words = list(option.option_strings[:1])
    if option.nargs != 0:
        words.append(_placeholder(option))
    return " ".join(words)


def _placeholder(option: argparse.Action) -> str:
    placeholder = str(option.metavar or option.dest.upper())
    if option.choices:
        placeholder = "\\|".join(option.choices)  # a bare bar would end the table's cell
    if option.nargs in ("+", "*"):
        placeholder += "..."
    return placeholder
