"""Findings as a command's output."""

import argparse
from collections.abc import Sequence
from dataclasses import asdict

from sweepgate.base.findings import Finding, annotation, count
from sweepgate.cli.console import say
from sweepgate.cli.terminal import add_format, print_json


def add_finding_format(parser: argparse.ArgumentParser, *more: str) -> None:
    """Add `--format`, with the styles that `print_findings` knows and any more that the command prints itself."""
    add_format(parser, "text", "json", "github", *more)


def print_findings(findings: Sequence[Finding], style: str) -> int:
    """Print the findings and their count. Returns the exit code: 1 if any is an error, else 0.

    For Markdown only the count is printed, because the command puts the findings into a larger page.
    """
    if style == "json":
        print_json([asdict(finding) for finding in findings])
    elif style == "github":
        for finding in findings:
            print(annotation(finding))
    elif style != "markdown":
        for finding in findings:
            print(finding)

    errors = [finding for finding in findings if finding.severity == "error"]
    warning_count = len(findings) - len(errors)
    say(f"{count(len(errors), 'error')}, {count(warning_count, 'warning')}")
    return 1 if errors else 0
