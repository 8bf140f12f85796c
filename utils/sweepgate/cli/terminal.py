"""Tables and progress on a terminal, or as plain lines in a log."""

import argparse
import json
import shutil
import sys
import time

from sweepgate.base.progress import Progress
from sweepgate.cli.console import say
from sweepgate.render.tables import Table

_QUIET_SECONDS = 20


def add_format(parser: argparse.ArgumentParser, *choices: str) -> None:
    choices = choices or ("table", "json", "markdown")
    parser.add_argument("--format", choices=choices, default=choices[0], help=f"default: {choices[0]}")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_table(table: Table, style: str = "table") -> None:
    if not table.rows:
        return
    if style == "markdown":
        print(table.markdown(), end="\n\n")
        return
    from rich import box, console, text
    from rich import table as rich_table

    shown = rich_table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in table.headings:
        shown.add_column(heading.lstrip(">"), justify="right" if heading.startswith(">") else "left", overflow="fold")
    for row in table.rows:
        shown.add_row(*map(text.Text, row))
    # In a pipe nothing is folded, so that ids can be searched for.
    screen = console.Console(width=None if sys.stdout.isatty() else 10_000)
    with screen.capture() as captured:
        screen.print(shown)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), end="\n\n")


class TerminalProgress(Progress):
    """The status is one line that is rewritten; in a log, a line now and then."""

    def __init__(self) -> None:
        self.started = self.last_line = time.monotonic()

    def event(self, text: str) -> None:
        self.last_line = time.monotonic()
        say(("\r\033[K" if sys.stderr.isatty() else "") + self._stamped(text))

    def status(self, text: str) -> None:
        if sys.stderr.isatty():
            line = self._stamped(text)[: shutil.get_terminal_size().columns - 1]
            print(f"\r\033[K{line}", end="\r", file=sys.stderr, flush=True)
        elif time.monotonic() - self.last_line > _QUIET_SECONDS:
            self.event(text)

    def _stamped(self, text: str) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self.started), 60)
        return f"[{minutes:02}:{seconds:02}] {text}"
