"""A run that is interrupted during its last point."""

from shown_output.example import KEY, Example
from sweepgate.launch.steps import Step
from sweepgate.plan.curves import Curve
from sweepgate.run.outcome import Outcome


def prepare(example: Example) -> None:
    example.add_qwen()
    example.servers.outcome = _interrupt_last_point
    example.run(f"sweepgate run {KEY}  # exit 130")


def _interrupt_last_point(curve: Curve, step: Step) -> Outcome | None:
    if step.task.conc == 16:
        raise KeyboardInterrupt
    return None
