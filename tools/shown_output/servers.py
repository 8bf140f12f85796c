"""Example figures in place of servers. All that comes before a server's start and after its results is the product."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sweepgate.launch.steps import Step
from sweepgate.plan.curves import Curve
from sweepgate.results.loads import read_load
from sweepgate.results.scores import Score
from sweepgate.run.gates import with_gate
from sweepgate.run.outcome import Outcome, PhaseError
from sweepgate.run.schedulers import HERE
from sweepgate.run.session import Session

_START_SECONDS = 180
_EVAL_SECONDS = 240
_QUESTIONS = 1319
_REQUESTS_PER_SLOT = 10


@dataclass
class Servers:
    """A page's set-up replaces these functions. Each gets the server's image, variables and command as one text."""

    # By what factor the server is slower than usual.
    slowdown: Callable[[str], float] = lambda server: 1.0
    # The share of an eval's questions that it gets right.
    accuracy: Callable[[str], float] = lambda server: 0.95
    # Its log if it dies while it starts, or else None.
    crash: Callable[[str], str | None] = lambda server: None
    # For what those cannot say, such as an agentic point. None leaves the step to them.
    outcome: Callable[[Curve, Step], Outcome | None] = lambda curve, step: None
    # By phase: the seconds that a step took, in place of the example's.
    seconds: Callable[[Step], dict[str, float]] = lambda step: {}
    _noise: random.Random = field(default_factory=lambda: random.Random(0))

    def stand_ins(self) -> dict[str, Any]:
        """By the name that it replaces. No job reaches Slurm, Docker, a GPU or a model hub."""
        return {
            "sweepgate.run.job._run_session": self._run_session,
            "sweepgate.run.job.scheduler_for": lambda site: HERE,
            "sweepgate.run.job.has_gpus": lambda: False,
            "sweepgate.run.job.read_gpus": list,
            "sweepgate.run.job._warn_of_missing_cache": lambda *arguments: None,
            "sweepgate.run.retries.RetryBudget.pause_seconds": lambda *arguments: 0,
            "sweepgate.run.sweep._require_scheduler": lambda *arguments: None,
            "sweepgate.run.measuring.require_client_ready": lambda *arguments: None,
        }

    def _run_session(self, session: Session, steps: list[Step], *unused: object) -> None:
        curve = session.job.curve
        lines = [curve.image]
        for launch in steps[0].launches.values():
            lines += launch.lines()
        server = "\n".join(lines)

        log = session.logs.folder / "server.log"
        crash = self.crash(server)
        log.write_text(crash or "")
        session._seconds["start"] = _START_SECONDS
        if crash:
            session.fail(steps, PhaseError("start", "the server exited with code 1", log))
            return

        session.probed = True
        for step in steps:
            outcome = self.outcome(curve, step)
            if not outcome and step.task.is_eval:
                outcome = self._score(session, server)
            outcome = outcome or self._load(curve, step.task.conc, server)
            window = outcome.load.window if outcome.load else None
            session._seconds[step.phase] = window.seconds if window else _EVAL_SECONDS
            session._seconds |= self.seconds(step)
            if not session.finish(step, outcome):
                return

    def _score(self, session: Session, server: str) -> Outcome:
        correct = {"strict-match": round(self.accuracy(server) * _QUESTIONS)}
        score = Score(
            task="gsm8k", asked=_QUESTIONS, answered=_QUESTIONS, correct_by_filter=correct, filter="strict-match"
        )
        return Outcome.of_score(with_gate(score, session.job.curve, session.context.settings))

    def _load(self, curve: Curve, conc: int, server: str) -> Outcome:
        """Latencies that grow with the concurrency and vary a little, and the throughput that follows from them."""
        assert curve.isl and curve.osl, f"{curve.id} has no fixed lengths: give it figures with `servers.outcome`"
        factor = self.slowdown(server) * self._noise.uniform(0.995, 1.005)
        milliseconds = {"ttft": (60 + 4 * conc) * factor, "tpot": (9 + 0.25 * conc) * factor}
        milliseconds["e2el"] = milliseconds["ttft"] + (curve.osl - 1) * milliseconds["tpot"]
        seconds = _REQUESTS_PER_SLOT * milliseconds["e2el"] / 1000
        requests = _REQUESTS_PER_SLOT * conc

        load: dict[str, Any] = {
            "num_prompts": requests,
            "completed": requests,
            "max_concurrency": conc,
            "duration": seconds,
            "total_input_tokens": requests * curve.isl,
            "total_output_tokens": requests * curve.osl,
            "output_throughput": requests * curve.osl / seconds,
            "total_token_throughput": requests * (curve.isl + curve.osl) / seconds,
        }
        for latency, median in milliseconds.items():
            load |= {f"median_{latency}_ms": median, f"mean_{latency}_ms": median, f"p99_{latency}_ms": 1.2 * median}
        return Outcome.of_load(read_load(curve.workload, load))
