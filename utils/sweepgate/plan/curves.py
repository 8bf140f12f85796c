"""Curves: all that stays fixed while concurrency varies."""

from dataclasses import dataclass

from sweepgate.base.findings import Place
from sweepgate.config.master import Accuracy, Router, Speculation, Topology, Worker
from sweepgate.config.model import Model
from sweepgate.plan.workloads.agentic import Agentic
from sweepgate.plan.workloads.fixed_length import FixedLength
from sweepgate.plan.workloads.protocol import Workload


class Curve(Model):
    id: str = ""
    config_key: str
    image: str
    model: str
    model_prefix: str
    precision: str
    framework: str
    runner: str
    # Lengths are 0 for an agentic curve.
    isl: int = 0
    osl: int = 0
    agentic: Agentic | None = None
    # A topology, or else prefill and decode workers.
    topology: Topology | None = None
    prefill: Worker | None = None
    decode: Worker | None = None
    disagg: bool = False
    spec_decoding: Speculation = "none"
    router: Router | None = None
    kv_p2p_transfer: str | None = None
    script: str | None = None
    env: dict[str, str] | None = None
    accuracy: Accuracy | None = None

    @property
    def workload(self) -> Workload:
        return self.agentic or FixedLength(self.isl, self.osl)

    @property
    def workers(self) -> dict[str, Worker]:
        """By role. Empty for a single-node curve."""
        return {"prefill": self.prefill, "decode": self.decode} if self.prefill and self.decode else {}

    @property
    def gpus(self) -> int:
        return self.topology.gpus if self.topology else sum(w.gpus * w.num_worker for w in self.workers.values())

    @property
    def settings(self) -> dict[str, str]:
        """The workers' `additional-settings` as one environment, in which decode wins a clash."""
        pairs = (s.partition("=") for worker in self.workers.values() for s in worker.additional_settings or ())
        return {name: value for name, _, value in pairs}

    def point_id(self, conc: int) -> str:
        return f"{self.id}/c{conc}"

    def eval_id(self, conc: int) -> str:
        return f"{self.point_id(conc)}/eval"


@dataclass(frozen=True)
class Slice:
    """Some concurrencies of a curve, and where they were asked for."""

    curve: Curve
    concs: tuple[int, ...]
    place: Place
    # The ends of the doubling range that gave `concs`, if one did.
    range_ends: tuple[int, int] | None = None
    # Where accuracy is evaluated. None until evals are chosen.
    eval_concs: tuple[int, ...] | None = None
    eval_all_concs: bool = False
    # The concurrency in `exp-name`, when merged rows keep the name of the first.
    named_conc: int | None = None
