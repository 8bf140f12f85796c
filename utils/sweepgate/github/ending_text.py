"""An ending as Markdown, for the step summary and the comment.

A comment has the verdict and the state on top, then the tables, and last the hidden state. A confirmation replaces
the top, adds its own tables, and keeps those of the sweep below them. Two hidden markers say where those are.
"""

from sweepgate.github.ending import Ending
from sweepgate.github.workflow import Workflow
from sweepgate.render.tables import markdown_sections, plain

_STATE_WORDS = {"success": "passed", "pending": "waiting", "failure": "failed"}
_SWEEP_START = "<!-- sweepgate:tables -->"
_SWEEP_END = "<!-- sweepgate:end of tables -->"
_LONGEST_LINE = 1000
# Kept free for the marker that names the comment, those around the tables, and the blank lines between the parts.
_RESERVED_BYTES = 400


def sweep_markdown(workflow: Workflow, commit: str | None, ending: Ending, most_bytes: int) -> str:
    state_word = _STATE_WORDS[ending.state]
    if ending.state == "success" and ending.verdict and ending.verdict.word == "worse":
        # All was delivered, but nobody should read that as approval.
        state_word = "complete"
    top = _top(workflow, f"Sweep {state_word}", commit, ending)
    tables = _tables(ending, most_bytes - _size(top) - _RESERVED_BYTES)
    return _joined(top, _SWEEP_START, tables, _SWEEP_END)


def confirmation_markdown(workflow: Workflow, ending: Ending, earlier_comment: str, most_bytes: int) -> str:
    """The sweep's tables come from `earlier_comment`. Where both are long, each gets half of the room."""
    sweep = ending.sweep
    # "Confirmation failed" would read as if a loss had been refuted.
    top = _top(workflow, "Delivery", sweep.commit, ending)
    about_the_sweep = (
        f"## The sweep before it\n\n[Run {sweep.sweep_run}]({workflow.run_url(sweep.sweep_run)}) compared one run "
        f"with history, and found: {plain(sweep.first_headline[:_LONGEST_LINE])}."
    )
    _, _, after_start = earlier_comment.partition(_SWEEP_START)
    sweep_tables = after_start.partition(_SWEEP_END)[0].strip()

    room = most_bytes - _size(top) - _size(about_the_sweep) - _RESERVED_BYTES
    tables = _tables(ending, room - min(_size(sweep_tables), room // 2))
    sweep_tables = _first_lines(sweep_tables, room - _size(tables))
    return _joined(top, tables, about_the_sweep, _SWEEP_START, sweep_tables, _SWEEP_END)


def _top(workflow: Workflow, subject: str, commit: str | None, ending: Ending) -> str:
    heading = ""
    if ending.verdict:
        heading = f"## Verdict: {plain(ending.verdict.full[:_LONGEST_LINE])}"

    outcome = f"## {subject}: {plain(ending.headline[:_LONGEST_LINE])}"
    shown_commit = plain((commit or "unknown")[:40])
    where = f"Commit {shown_commit}, [run {workflow.run_id}]({workflow.run_url()})."
    return _joined(heading, plain(ending.baseline[:_LONGEST_LINE]), outcome, " ".join([where, *ending.advice]))


def _tables(ending: Ending, most_bytes: int) -> str:
    """The problems may take half of the room, and all that the other tables do not need."""
    needed_by_others = _size(markdown_sections(ending.sections))
    problems = markdown_sections(ending.problems, most_bytes - min(needed_by_others, most_bytes // 2))
    return _joined(problems, markdown_sections(ending.sections, most_bytes - _size(problems)))


def _first_lines(markdown: str, most_bytes: int) -> str:
    """Cut off at the end of a line. The problems are at the start, so they are the last to go."""
    if _size(markdown) <= most_bytes:
        return markdown
    start = markdown.encode()[:most_bytes].decode(errors="ignore")
    whole_lines, _, _ = start.rpartition("\n")
    return _joined(whole_lines.rstrip(), "The rest is in that run's summary.")


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


def _size(text: str) -> int:
    return len(text.encode())
