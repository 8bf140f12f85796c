"""An ending as Markdown, for the step summary and the comment.

A comment has the answer, the short table of curves and the state on top, then the other tables in folds, and last the
hidden state. A confirmation replaces the top, adds its own folds, and keeps the sweep's in one more. Two hidden markers
say where those are.
"""

from collections.abc import Callable, Mapping

from sweepgate.github.ending import Ending
from sweepgate.github.workflow import Workflow
from sweepgate.render.answer_layout import answer_markdown
from sweepgate.render.tables import (
    FOLD_END,
    FOLD_START,
    Table,
    folded,
    markdown_folds,
    markdown_sections,
    plain,
    plain_within,
)

_STATE_WORDS = {"success": "passed", "pending": "waiting", "failure": "failed"}
_SWEEP_START = "<!-- sweepgate:tables -->"
_SWEEP_END = "<!-- sweepgate:end of tables -->"
_LONGEST_LINE = 1000
_SHORT_TABLE_BYTES = 6000
# Kept free for the marker that names the comment, those around the tables, the blank lines between the parts, and
# what ends the sweep's tables where they are cut off.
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
        f"[Run {sweep.sweep_run}]({workflow.run_url(sweep.sweep_run)}) compared one run "
        f"with history, and found: {plain_within(sweep.first_headline.removesuffix('.'), _LONGEST_LINE)}."
    )
    _, _, after_start = earlier_comment.partition(_SWEEP_START)
    sweep_tables = after_start.partition(_SWEEP_END)[0].strip()

    room = most_bytes - _size(top) - _size(about_the_sweep) - _RESERVED_BYTES
    tables = _tables(ending, room - min(_size(sweep_tables), room // 2))
    sweep_tables = _first_lines(sweep_tables, room - _size(tables))
    of_the_sweep = _joined(about_the_sweep, _SWEEP_START, sweep_tables, _SWEEP_END)
    return _joined(top, tables, folded("The sweep before it", of_the_sweep))


def _top(workflow: Workflow, subject: str, commit: str | None, ending: Ending) -> str:
    outcome = f"{subject}: {plain_within(ending.headline, _LONGEST_LINE)}"
    shown_commit = plain((commit or "unknown")[:40])
    where = " ".join([f"Commit {shown_commit}, [run {workflow.run_id}]({workflow.run_url()}).", *ending.advice])
    if not ending.answer:
        return _joined(f"## {outcome}", where)
    curves = ending.curves.markdown(_SHORT_TABLE_BYTES) if ending.curves and ending.curves.rows else ""
    return _joined(answer_markdown(ending.answer), curves, f"**{outcome}.** {where}")


def _tables(ending: Ending, most_bytes: int) -> str:
    """The problems may take half of the room, and all that the other tables do not need.

    Where nothing was measured there is no answer, and the tables, which then say why, are not folded away.
    """
    lay_out: Callable[[Mapping[str, Table], int], str] = markdown_folds if ending.answer else markdown_sections
    needed_by_others = _size(lay_out(ending.sections, most_bytes))
    problems = lay_out(ending.problems, most_bytes - min(needed_by_others, most_bytes // 2))
    return _joined(problems, lay_out(ending.sections, most_bytes - _size(problems)))


def _first_lines(markdown: str, most_bytes: int) -> str:
    """Cut off at the end of a line, and close the fold that was cut. The problems are first, so they go last."""
    if _size(markdown) <= most_bytes:
        return markdown
    start = markdown.encode()[: max(most_bytes, 0)].decode(errors="ignore")
    whole_lines, _, _ = start.rpartition("\n")
    is_in_fold = whole_lines.count(FOLD_START) > whole_lines.count(FOLD_END)
    return _joined(whole_lines.rstrip(), FOLD_END if is_in_fold else "", "The rest is in that run's summary.")


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


def _size(text: str) -> int:
    return len(text.encode())
