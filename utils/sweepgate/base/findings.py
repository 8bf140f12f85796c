"""Messages about users' files, and the error that carries them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeVar

Severity = Literal["error", "warning"]
T = TypeVar("T")
R = TypeVar("R")


class Place(NamedTuple):
    """A line of a file. Line 0 is the whole file; no file is the command line."""

    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def error(self, rule: str, message: str, remedy: str = "") -> "Finding":
        return Finding(rule, "error", self.file, self.line, message, remedy)

    def warning(self, rule: str, message: str, remedy: str = "") -> "Finding":
        return Finding(rule, "warning", self.file, self.line, message, remedy)


COMMAND_LINE = Place()


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    file: str
    line: int
    message: str
    remedy: str = ""

    def as_warning(self) -> "Finding":
        return replace(self, severity="warning")

    def __str__(self) -> str:
        where = f"{Place(self.file, self.line)}: " if self.file else ""
        rule = f" [{self.rule}]" if self.file else ""
        remedy = f"\n  {self.remedy}" if self.remedy else ""
        return f"{where}{self.severity}: {self.message}{rule}{remedy}"


class InputError(ValueError):
    """Input that cannot be used. Commands print its findings and exit with `exit_code`."""

    exit_code = 2

    def __init__(self, *findings: Finding) -> None:
        super().__init__("\n".join(map(str, findings)))
        self.findings = list(findings)


def usage_error(message: str, remedy: str = "") -> InputError:
    return InputError(COMMAND_LINE.error("usage", message, remedy))


def each(action: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Apply an action to every item, and report the faults of all of them at once."""
    results, findings = [], []
    for item in items:
        try:
            results.append(action(item))
        except InputError as error:
            findings += error.findings
    if findings:
        raise InputError(*dict.fromkeys(findings))
    return results


def faults_of(action: Callable[[], object]) -> list[Finding]:
    try:
        action()
    except InputError as error:
        return error.findings
    return []


def did_you_mean(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    import difflib

    close = difflib.get_close_matches(word.strip().lower(), list(choices), n=1)
    return f"Did you mean `{close[0]}`?" if close else otherwise


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def annotation(finding: Finding) -> str:
    """The finding as a workflow command of GitHub Actions."""

    def message(text: str) -> str:
        return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")

    def value(text: str) -> str:
        return message(text).replace(":", "%3A").replace(",", "%2C")

    where = f"file={value(finding.file)},line={finding.line or 1}," if finding.file else ""
    text = f"{finding.message}. {finding.remedy}".strip()
    return f"::{finding.severity} {where}title={value(finding.rule)}::{message(text)}"
