"""Findings as a command's output."""

import argparse
from collections.abc import Sequence
from dataclasses import asdict

from sweepgate.base.findings import Finding, annotation, count
from sweepgate.cli.console import say
from sweepgate.cli.terminal import add_format, print_json


def add_finding_format(parser: argparse.ArgumentParser, *more: str) -> None:
    add_format(parser, "text", "json", "github", *more)


def print_findings(findings: Sequence[Finding], style: str) -> int:
    """Returns the exit code."""
    if style == "json":
        print_json([asdict(finding) for finding in findings])
    elif style != "markdown":  # which its command prints, along with more
        for finding in findings:
            print(annotation(finding) if style == "github" else finding)
    errors = sum(finding.severity == "error" for finding in findings)
    say(f"{count(errors, 'error')}, {count(len(findings) - errors, 'warning')}")
    return int(errors > 0)
