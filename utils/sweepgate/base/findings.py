"""Messages about users' files, and the error that carries them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeVar

Severity = Literal["error", "warning"]
T = TypeVar("T")
R = TypeVar("R")


class Place(NamedTuple):
    """A line of a file. Line 0 stands for the whole file, and no file for the command line."""

    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        if self.line:
            return f"{self.file}:{self.line}"
        return self.file

    def error(self, rule: str, message: str, remedy: str = "") -> "Finding":
        return Finding(rule, "error", self.file, self.line, message, remedy)

    def warning(self, rule: str, message: str, remedy: str = "") -> "Finding":
        return Finding(rule, "warning", self.file, self.line, message, remedy)


COMMAND_LINE = Place()


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong with the input: where it is, what it is, and what to do about it."""

    rule: str
    severity: Severity
    file: str
    line: int
    message: str
    remedy: str = ""

    def as_warning(self) -> "Finding":
        return replace(self, severity="warning")

    def __str__(self) -> str:
        """As a compiler would print it, with the remedy on a second line."""
        text = f"{self.severity}: {self.message}"
        if self.file:
            place = Place(self.file, self.line)
            text = f"{place}: {text} [{self.rule}]"
        if self.remedy:
            text += f"\n  {self.remedy}"
        return text


class InputError(ValueError):
    """Input that cannot be used. Commands print its findings and exit with `exit_code`."""

    exit_code = 2

    def __init__(self, *findings: Finding) -> None:
        super().__init__("\n".join(str(finding) for finding in findings))
        self.findings = list(findings)


def usage_error(message: str, remedy: str = "") -> InputError:
    """An error that lies in how the command was called, and so has no file."""
    return InputError(COMMAND_LINE.error("usage", message, remedy))


def each(action: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Apply an action to every item, and return the results.

    An InputError does not stop the loop. One is raised at the end with the findings of all items, each once, so that
    the user can mend them in one go.
    """
    results = []
    findings = []
    for item in items:
        try:
            results.append(action(item))
        except InputError as error:
            findings += error.findings
    if findings:
        raise InputError(*dict.fromkeys(findings))
    return results


def faults_of(action: Callable[[], object]) -> list[Finding]:
    """The findings of the InputError that an action raises, or none if it succeeds."""
    try:
        action()
    except InputError as error:
        return error.findings
    return []


def did_you_mean(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """A remedy that names the choice closest to a misspelt word, or `otherwise` if none is close."""
    import difflib  # here, so that a run without mistakes does not pay for it

    close = difflib.get_close_matches(word.strip().lower(), list(choices), n=1)
    if not close:
        return otherwise
    return f"Did you mean `{close[0]}`?"


def count(number: int, noun: str) -> str:
    """Such as `1 point` or `1,024 points`."""
    plural = "" if number == 1 else "s"
    return f"{number:,} {noun}{plural}"


def annotation(finding: Finding) -> str:
    """The finding as a workflow command of GitHub Actions, which shows it beside its line in the pull request."""
    properties = []
    if finding.file:
        properties.append(f"file={_escape_property(finding.file)}")
        properties.append(f"line={finding.line or 1}")
    properties.append(f"title={_escape_property(finding.rule)}")

    text = f"{finding.message}. {finding.remedy}".strip()
    return f"::{finding.severity} {','.join(properties)}::{_escape_message(text)}"


def _escape_message(text: str) -> str:
    """A workflow command is one line, so a line break in users' text could start another command."""
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _escape_property(text: str) -> str:
    return _escape_message(text).replace(":", "%3A").replace(",", "%2C")
