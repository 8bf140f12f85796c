"""What is done on a healthy server: the probe, a point's measurement, an eval."""

import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sweepgate.base.files import write_atomically
from sweepgate.base.progress import Progress
from sweepgate.config.master import Accuracy
from sweepgate.config.settings import Settings
from sweepgate.launch.steps import Step
from sweepgate.measure.accuracy import EvalError, evaluate, local_questions, require_lm_eval
from sweepgate.measure.batch import ClientDiedError
from sweepgate.measure.bench import measure, tokenizer_for
from sweepgate.measure.endpoint import Endpoint
from sweepgate.measure.power import as_telemetry, power_of, sampling
from sweepgate.measure.probe import probe
from sweepgate.plan.curves import Curve
from sweepgate.run.failure import Found, PhaseError, judged
from sweepgate.run.server import Server


def accuracy_of(curve: Curve, settings: Settings, root: Path) -> Accuracy:
    """The config's eval, with the settings' gate where it has none."""
    accuracy = curve.accuracy or Accuracy()
    update: dict[str, Any] = {"data": accuracy.data and str(root / Path(accuracy.data).expanduser())}
    if accuracy.threshold is None:
        update["threshold"] = settings.accuracy.threshold(curve.model_prefix, accuracy.task)
    if accuracy.tolerance is None:
        update["tolerance"] = settings.accuracy.tolerance
    return accuracy.model_copy(update=update)


def prepare(curve: Curve, step: Step, settings: Settings, root: Path) -> None:
    """Fail now for whatever the client lacks, rather than after a server's start."""
    if not step.client:
        return
    Endpoint.parse("localhost", step.client.load.api_key_env)
    if step.task.is_eval:
        require_lm_eval()
        if data := accuracy_of(curve, settings, root).data:
            local_questions(Path(data))
    elif (tokenizer := tokenizer_for(step.client.load)) and (
        step.client.load.use_chat_template or step.client.load.endpoint == "chat"
    ):
        _ = tokenizer.chat_frame


@dataclass(frozen=True)
class Bench:
    curve: Curve
    server: Server
    settings: Settings
    root: Path
    progress: Progress

    def probe(self, step: Step) -> None:
        assert step.client
        load = step.client.load
        found = probe(
            self._endpoint(step), load.model, chat=load.endpoint == "chat", timeout=self.settings.deadlines.silence
        )
        self.server.require_alive("probe", wait=0 if found.sane else 0.3)
        if found.sane is None:
            self.progress.event(f"{self.curve.id}: the output could not be probed ({found.evidence})")
        elif not found.sane:
            advice = "For a model that is not meant to make sense, add `client --no-probe`"
            raise PhaseError("probe", f"the server is healthy but emits garbage: {found.evidence}. {advice}")

    def run(self, step: Step, folder: Path) -> Found:
        try:
            return self._evaluate(step, folder) if step.task.is_eval else self._measure(step, folder)
        except (ClientDiedError, EvalError) as error:
            self.server.require_alive(step.phase)
            raise PhaseError(step.phase, str(error)) from None

    def _measure(self, step: Step, folder: Path) -> Found:
        assert step.client
        check = self.server.watchdog("measure", self.settings.deadlines.point, self.settings.deadlines.silence)

        def watch(phase: str, done: int, total: int, bytes_arrived: bool) -> None:
            check(bytes_arrived)
            self.progress.status(f"{step.task.id}: {phase}, {done} of {total} requests")

        with sampling(self.server.idle_gpus) as samples:
            load = measure(replace(step.client.load, url=self.server.endpoint.url), watch)
        if not load.valid:
            return Found("invalid", {"load": load}, "; ".join(load.invalid_reasons))
        if samples:
            with suppress(OSError):  # a full disk must not cost the point itself
                write_atomically(folder / "gpu_metrics.csv", as_telemetry(samples))
        return Found("ok", {"load": load, "power": power_of(samples, load.window, self.curve.gpus)})

    def _evaluate(self, step: Step, folder: Path) -> Found:
        assert step.client
        # Answers are not streamed, so a long silence is normal here.
        check = self.server.watchdog("eval", self.settings.deadlines.eval, silence=float("inf"))

        def watch(answered: int) -> None:
            check(False)
            self.progress.status(f"{step.task.id}: {answered} answers")

        folder.mkdir(parents=True, exist_ok=True)
        files = Path(tempfile.mkdtemp(prefix="lm-eval-", dir=folder))
        accuracy, context = (
            accuracy_of(self.curve, self.settings, self.root),
            self.curve.workload.max_model_len or 16384,
        )
        model = step.client.load.model
        return judged(
            evaluate(
                self._endpoint(step), model, accuracy, conc=step.task.conc, context=context, folder=files, watch=watch
            )
        )

    def _endpoint(self, step: Step) -> Endpoint:
        return Endpoint.parse(self.server.endpoint.url, step.client.load.api_key_env if step.client else None)
