"""What one real `make demo` measured, for the pages that show the same recipe with the same change."""

import json
from pathlib import Path
from typing import Any

from shown_output.example import Example
from sweepgate.launch.steps import Step
from sweepgate.plan.curves import Curve
from sweepgate.results.loads import read_load
from sweepgate.run.outcome import Outcome

# By run and then by concurrency: `load` and `provenance.seconds` of that point's `result.json`.
_RUNS = json.loads(Path(__file__).with_name("demo.json").read_text())


def use_demo_figures(example: Example) -> None:
    example.servers.outcome = _outcome
    example.servers.seconds = lambda step: _stored(step)["seconds"]


def _outcome(curve: Curve, step: Step) -> Outcome:
    return Outcome.of_load(read_load(curve.workload, _stored(step)["load"]))


def _stored(step: Step) -> Any:
    command = " ".join(step.launches["server"].command)
    run = "before" if "--cb-max-batch-tokens 512" in command else "after"
    return _RUNS[run][str(step.task.conc)]
