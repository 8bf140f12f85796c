from decimal import Decimal

from shown_output.example import MASTER, Example
from sweepgate.launch.steps import Step
from sweepgate.plan.curves import Curve
from sweepgate.results.scores import Score
from sweepgate.run.outcome import Outcome

# The one that the page shows.
_GATE = "accuracy: { threshold: 0.92, tolerance: 0.08, questions: 400 }"


def prepare(example: Example) -> None:
    example.add_qwen()
    example.replace(MASTER, "  scenarios:", f"  {_GATE}\n  scenarios:")
    example.replace(MASTER, "[4, 8, 16]", "[16]")
    example.commit("Gate Qwen's accuracy")
    example.servers.outcome = _low_score


def _low_score(curve: Curve, step: Step) -> Outcome | None:
    if not (step.task.is_eval and curve.accuracy):
        return None
    score = Score(
        task="gsm8k",
        asked=400,
        answered=400,
        correct_by_filter={"strict-match": 312},
        filter="strict-match",
        invalid=31,
        truncated=0,
        failed_requests=0,
        threshold=curve.accuracy.threshold,
        tolerance=curve.accuracy.tolerance or Decimal(0),
    )
    return Outcome.of_score(score)
