"""The comment of a sweep as large as InferenceX's largest, in which everything goes wrong."""

import re
from functools import cache
from types import SimpleNamespace

import pytest

from github_rig import HEAD, github, policy, workflow_for
from made_up import LOAD, curve, eval_result, plan_of, point_result, score
from sweepgate.base import limits
from sweepgate.config.settings import Margins
from sweepgate.github.decision import Decision
from sweepgate.github.ending_text import confirmation_markdown, sweep_markdown
from sweepgate.github.planned_reuse import PlannedReuse
from sweepgate.github.request import Request
from sweepgate.github.sweep_ending import JudgedSweep, ending_with_results
from sweepgate.github.sweep_state import state_in, state_marker
from sweepgate.render.answer import answer_of
from sweepgate.render.answer_layout import answer_markdown
from sweepgate.results.delivery import Delivery
from sweepgate.results.fresh_runs import fresh_run
from sweepgate.verdict.judge import judge

__all__ = ["github", "workflow_for"]

# With 7 points and 2 evals each, that is 1,960 points and 560 evals.
CURVES = [
    curve(f"{number:03}-".ljust(134, "x"), model=f"org/m{number}", model_prefix=f"m{number}") for number in range(280)
]
CONCS = (1, 2, 4, 8, 16, 32, 64)
FIRST_LINE = "<!-- sweepgate:sweep run 12345678901234567890 -->\n"


@cache
def measured(speed):
    load = LOAD | {"total_token_throughput": 2000 * speed, "median_tpot_ms": 8 / speed}
    results = []
    for of_curve in CURVES:
        results += [point_result(of_curve, conc, load=load) for conc in CONCS]
        results += [eval_result(score(90), of_curve, conc) for conc in CONCS[-2:]]
    return results


def failed():
    """Each with a long cause of its own, and all of it in the characters that take the most room once escaped."""
    results = []
    for result in measured(1):
        cause = "".join(chr(ord("a") + int(digit)) for digit in str(len(results))) + " </details> " + "@#" * 500
        failure = {"phase": "start", "message": cause, "log": f"`{cause}", "diagnosis": {"quote": cause}}
        results.append(
            point_result(result.curve, result.conc, id=result.id, load=None, status="failed", failure=failure)
        )
    return results


def assert_whole(comment, answer):
    assert len((FIRST_LINE + comment).encode()) <= limits.COMMENT_CHARACTERS
    assert comment.startswith(answer_markdown(answer) + "\n\n| Curve |")
    depth = 0
    for tag in re.findall(r"</?details>", comment):
        depth += 1 if tag == "<details>" else -1
        assert depth >= 0
    assert depth == 0
    assert comment.count("</summary>\n\n") == comment.count("\n\n</details>") > 0


@pytest.mark.parametrize(
    ("results", "summary", "rest"),
    [
        (lambda: measured(0.5), "All 280 curves compared got worse.", "and 275 more curves"),
        (failed, "560 accuracy gates and 1,960 points failed.", "and 2,517 more"),
    ],
    ids=["worse", "failed"],
)
def test_it_fits_with_its_answer_whole_and_its_folds_closed(workflow_for, results, summary, rest):
    before, delivered = measured(1), results()
    assert len(delivered[0].id) >= 150
    plan = plan_of(*before, commit=HEAD)
    head = fresh_run(plan, delivered, "head")
    # Failures need no baseline, and judging takes most of this test's time.
    base = [fresh_run(plan, before, "base")] if delivered[0].status == "ok" else []
    judgement = judge([head], Margins(), base=base)
    judged = JudgedSweep(Delivery(delivered), head, judgement.comparison, answer_of([head], judgement))
    planned = SimpleNamespace(plan=plan, decision=Decision(action="run"), reuse=PlannedReuse())
    workflow = workflow_for("pull_request", {})
    ending = ending_with_results(workflow, policy(), Request(ref=HEAD, pr=7), planned, [], judged)
    assert ending.answer.summary.startswith(summary)
    assert rest in answer_markdown(ending.answer)

    marker = state_marker(ending.sweep)
    room = limits.COMMENT_CHARACTERS - len(marker)
    comment = sweep_markdown(workflow, HEAD, ending, room) + marker
    assert_whole(comment, ending.answer)
    assert state_in(comment) == ending.sweep

    # Each confirmation keeps what it can of the sweep's tables, and so cuts through their folds.
    for _ in range(2):
        comment = confirmation_markdown(workflow, ending, comment, room) + marker
        assert_whole(comment, ending.answer)
