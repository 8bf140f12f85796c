"""Names the slip behind a file that is not valid YAML. The parser's own messages rarely do."""

import re

import yaml

from sweepgate.base.findings import Finding, InputError, Place

_MOST_FINDINGS = 100
_NO_BREAK_SPACE = "\u00a0"
_WRONG_BLANKS = {"\t": "a tab", _NO_BREAK_SPACE: "a no-break space"}

# A line such as `<<<<<<< HEAD` or `>>>>>>> main`.
_CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7})(?: .*)?$", re.MULTILINE)
# A tab or a no-break space in front of something other than a comment, as in `  <tab>runner: lab`.
_WRONG_INDENTATION = re.compile("^ *(?P<blank>[\t\u00a0])\\s*[^\\s#]")


def refuse_conflict_markers(file: str, text: str) -> None:
    """Report each conflict at its opening marker, or at the closing ones if only those were left behind.

    This comes before parsing, because a file with markers can be valid YAML.
    """
    if "<<<<<<<" not in text and ">>>>>>>" not in text:  # far quicker than the pattern
        return
    markers = list(_CONFLICT_MARKER.finditer(text))[:_MOST_FINDINGS]
    if not markers:
        return

    remedy = "Resolve the conflict and remove the markers."
    if "changelog" in file:
        remedy = "Run `sweepgate log resolve`."

    opening_markers = [marker for marker in markers if marker[0].startswith("<")]
    findings = []
    for marker in opening_markers or markers:
        place = Place(file, _line_at(text, marker.start()))
        findings.append(place.error("yaml", "unresolved merge conflict", remedy))
    raise InputError(*findings)


def explain_yaml_error(file: str, text: str, error: yaml.YAMLError) -> list[Finding]:
    """Findings for the parser's error: a common slip if one is near it, and otherwise the parser's own words."""
    # Only the error for a forbidden character has no line.
    if not isinstance(error, yaml.MarkedYAMLError) or not error.problem_mark:
        return [_control_character(file, text)]

    lines = text.split("\n")
    error_line = min(error.problem_mark.line + 1, len(lines))
    findings = _wrong_indentation(file, lines, error_line) or _pasted_text(file, lines, error_line)
    if findings:
        return findings

    message = f"invalid YAML: {error.problem}"
    if error.context_mark:
        message += f" ({error.context} from line {error.context_mark.line + 1})"
    remedy = "Check the indentation, brackets and quotes here. Text that holds `: ` or starts with `*` needs quotes."
    return [Place(file, error_line).error("yaml", message, remedy)]


def _control_character(file: str, text: str) -> Finding:
    character = ""
    line = 1
    match = yaml.reader.Reader.NON_PRINTABLE.search(text)
    if match:
        character = match[0]
        line = _line_at(text, match.start())
    message = f"the control character {character!r} is not allowed"
    return Place(file, line).error("yaml", message, "Remove it, and save the file as UTF-8.")


def _wrong_indentation(file: str, lines: list[str], error_line: int) -> list[Finding]:
    """Every wrongly indented line of the file, but only if one of them can be what the parser stopped at."""
    findings = []
    for number, line in enumerate(lines, 1):
        match = _WRONG_INDENTATION.match(line)
        if match:
            message = f"{_WRONG_BLANKS[match['blank']]} is used as indentation"
            findings.append(Place(file, number).error("yaml", message, "Indent with spaces."))

    if any(_can_be_the_cause(finding.line, error_line) for finding in findings):
        return findings[:_MOST_FINDINGS]
    return []


def _pasted_text(file: str, lines: list[str], error_line: int) -> list[Finding]:
    """What copying from a chat or a web page leaves behind."""
    for number, line in enumerate(lines[:error_line], 1):
        place = Place(file, number)
        if line.startswith("```"):
            return [place.error("yaml", "a Markdown code fence was pasted in", "Remove the ``` lines.")]
        if f":{_NO_BREAK_SPACE}" in line and _can_be_the_cause(number, error_line):
            return [place.error("yaml", "a no-break space follows the colon", "Type a plain space.")]
    return []


def _can_be_the_cause(line: int, error_line: int) -> bool:
    """The parser often notices a slip only on the next line."""
    return line in (error_line - 1, error_line)


def _line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
