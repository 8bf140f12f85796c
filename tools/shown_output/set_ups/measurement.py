from shown_output.example import Example
from sweepgate.launch.steps import Step
from sweepgate.plan.curves import Curve
from sweepgate.results.loads.fixed_length import FailedRequests, FixedLengthResult
from sweepgate.run.outcome import Outcome


def prepare(example: Example) -> None:
    example.add_qwen()


def refuse_some_requests(example: Example) -> None:
    def outcome(curve: Curve, step: Step) -> Outcome | None:
        if step.task.conc < 16:
            return None
        refused = FailedRequests("HTTP 503", 12, "the queue is full")
        load = FixedLengthResult.model_validate({"planned": 160, "completed": 148, "failures": [refused]})
        return Outcome.of_load(load.judged(load.too_many_failed()))

    example.servers.outcome = outcome
