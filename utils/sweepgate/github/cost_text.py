"""What a comment says about a sweep's cost and about reuse."""

from collections import defaultdict
from dataclasses import replace

from sweepgate.base.findings import count
from sweepgate.github.decision import Planned
from sweepgate.github.planned_reuse import PlannedReuse
from sweepgate.render.answer import Answer
from sweepgate.render.costs import expected_text, gpu_hours_text
from sweepgate.render.tables import Table

_MOST_NAMED_TASKS = 8


def cost_before(planned: Planned) -> list[str]:
    """Sentences for a sweep that waits or has only just started."""
    if not planned.decision.cost:
        return []
    sentences = [expected_text(planned.decision.cost)]
    if planned.reuse.results:
        sentences.append(f"That leaves out {count(len(planned.reuse.results), 'result')} of earlier sweeps to reuse.")
    return sentences


def with_estimate(answer: Answer, planned: Planned) -> Answer:
    cost = planned.decision.cost
    if not cost or not cost.gpu_hours:
        return answer
    return replace(answer, cost=f"{answer.cost} The estimate was {gpu_hours_text(cost.gpu_hours)}.")


def not_reused_table(reuse: PlannedReuse) -> Table:
    """A row for each reason."""
    tasks_by_reason = defaultdict(list)
    for task_id, reason in reuse.why_measured.items():
        tasks_by_reason[reason].append(task_id)

    rows = []
    for reason, task_ids in tasks_by_reason.items():
        named = ", ".join(task_ids[:_MOST_NAMED_TASKS])
        if len(task_ids) > _MOST_NAMED_TASKS:
            named += f" and {len(task_ids) - _MOST_NAMED_TASKS:,} more"
        rows.append((reason, named))
    return Table(("Because", "Points and evals"), rows)
