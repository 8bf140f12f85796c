"""What a dry run shows to be wrong with a launch script."""

import os
import re

from sweepgate.base.findings import Finding, Place
from sweepgate.launch.harness import Record, Trace

# ./benchmarks/a.sh: line 2: ../../sweepgate.sh: No such file or directory
_MISSING_LIBRARY = re.compile(r"^(?P<file>\S+): line (?P<line>\d+): (?P<library>.*/sweepgate\.sh): No such file", re.M)
# ./benchmarks/a.sh: line 3: TYPO: unbound variable
_BASH_ERROR = re.compile(r"^(?P<file>\S+): line (?P<line>\d+): (?P<message>.*)", re.M)
# sweepgate: EXTRA_AITER_TABLE: there is no file x.csv
_LIBRARY_ERROR = re.compile(r"^sweepgate: (?P<message>.*)", re.M)


def script_faults(script: str, trace: Trace) -> list[Finding]:
    """Why the dry run gives no usable recording, if it does not. Only the most telling kind of fault is returned."""
    missing = _MISSING_LIBRARY.search(trace.stderr)
    if missing:
        message = f"there is no {missing['library']}"
        return [_place_of(missing).error("script-syntax", message, "Correct the number of `../`.")]

    refused = trace.of_kind("guard", "program")
    if refused:
        findings = [_refusal(record) for record in refused]
        return list(dict.fromkeys(findings))  # a loop repeats the same one

    serves = trace.of_kind("serve")
    if trace.exit_code or not serves:
        return [_early_exit(script, trace)]

    if trace.of_kind("background"):
        message = "`serve` runs in the background, so the script ends and sweepgate loses the server"
        return [serves[0].place.error("script-syntax", message, "Remove the `&`.")]
    return []


def _refusal(record: Record) -> Finding:
    """The finding for a guard that did not hold, or for a program that the harness kept from running."""
    if record.kind == "guard":
        reason = record.words[0]
        return record.place.error("guard", reason, "Take the point out of the search space.")
    program = record.words[0]
    message = f"`{program}` is run outside a verb, so a dry run cannot account for it"
    remedy = "Put `setup` in front, or move it into a function for `setup`."
    return record.place.error("script-syntax", message, remedy)


def _early_exit(script: str, trace: Trace) -> Finding:
    """The best explanation that standard error has for a script that ended before `serve`."""
    first_line = Place(script, 1)
    stderr = trace.stderr
    if "\r" in stderr or "\\r" in stderr:
        return first_line.error("script-syntax", "the script has Windows line ends", "Save it with LF line ends.")

    bash_error = _BASH_ERROR.search(stderr)
    if bash_error:
        return _place_of(bash_error).error("script-syntax", bash_error["message"], "Correct this line.")

    library_error = _LIBRARY_ERROR.search(stderr)
    if library_error:
        remedy = "Correct the script, or the variable that it is given."
        return first_line.error("script-syntax", library_error["message"], remedy)

    remedy = "End it with `serve COMMAND...`; refuse points with `guard`."
    if not trace.exit_code:
        return first_line.error("script-syntax", "the script never calls `serve`", remedy)

    message = f"the script exits with {trace.exit_code} before `serve`"
    lines = stderr.strip().splitlines()
    if lines:
        message += f": {lines[-1]}"
    return first_line.error("script-syntax", message, remedy)


def _place_of(error: re.Match[str]) -> Place:
    return Place(os.path.normpath(error["file"]), int(error["line"]))
