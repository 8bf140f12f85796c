"""Curves: all that stays fixed while concurrency varies."""

from dataclasses import dataclass
from typing import Literal

from sweepgate.base.findings import Place
from sweepgate.config.master import Accuracy, OwnValue, Router, Speculation, Topology, Worker
from sweepgate.config.model import Model
from sweepgate.plan.workloads.agentic import Agentic
from sweepgate.plan.workloads.fixed_length import FixedLength
from sweepgate.plan.workloads.protocol import EvalRules, Workload


class Listing(Model):
    """What one search-space entry says of its own concurrencies. The other entries of its curve may say otherwise."""

    concs: tuple[int, ...]
    # As `PATH` or `PATH:SELECTOR`, from the project folder.
    srt_recipe: str | None = None
    eval_srt_recipe: str | None = None
    node_count: int | None = None
    power: bool = False
    cpu_power: bool = False
    require_power: bool = False

    @property
    def power_switches(self) -> dict[str, bool]:
        """By their names in configs and rows."""
        return {"power": self.power, "cpu-power": self.cpu_power, "require-power": self.require_power}

    @property
    def is_plain(self) -> bool:
        """Whether it says nothing, as in a config with a script."""
        return not (self.srt_recipe or self.node_count or self.power or self.cpu_power or self.require_power)

    @property
    def deployed(self) -> tuple[object, ...]:
        """Equal for entries of one topology that a multi-node job could serve together."""
        return self.srt_recipe, self.eval_srt_recipe, self.node_count, self.power, self.cpu_power, self.require_power


class Curve(Model):
    """One model, served one way, under one workload. Its points differ only in concurrency.

    Plans and results store it whole, so that neither needs the configs that it came from.
    """

    # Empty until `sweepgate.plan.ids` has named the curves of its config.
    id: str = ""
    config_key: str
    image: str
    model: str
    model_prefix: str
    precision: str
    framework: str
    runner: str
    # How the workload is stored: lengths, or else `agentic` and lengths of 0. Read it through `workload`.
    isl: int = 0
    osl: int = 0
    agentic: Agentic | None = None
    # A topology, or else prefill and decode workers.
    topology: Topology | None = None
    prefill: Worker | None = None
    decode: Worker | None = None
    disagg: bool = False
    spec_decoding: Speculation = "none"
    # What the settings declare for that kind of speculation.
    script_suffix: str | None = None
    router: Router | None = None
    kv_p2p_transfer: str | None = None
    script: str | None = None
    driver: Literal["script"] | None = None
    # One for each of its entries, unless all are plain. Read them through `listing_at` and `recipe_at`.
    listings: tuple[Listing, ...] | None = None
    # Tells it from curves of its config that differ only in their listings. It holds no name, so those may change.
    recipe_mark: str | None = None
    env: dict[str, str] | None = None
    # The fields that the fork has declared.
    own: tuple[OwnValue, ...] | None = None
    accuracy: Accuracy | None = None
    # The variants of its config's other curves with the same readable id. History tells them apart by these.
    siblings: tuple[str, ...] | None = None

    @property
    def workload(self) -> Workload:
        if self.agentic:
            return self.agentic
        return FixedLength(self.isl, self.osl)

    @property
    def workers(self) -> dict[str, Worker]:
        """The workers of a multi-node curve, by role. A single-node curve has none."""
        if self.prefill and self.decode:
            return {"prefill": self.prefill, "decode": self.decode}
        return {}

    @property
    def gpus(self) -> int:
        if self.topology:
            return self.topology.gpus
        total = 0
        for worker in self.workers.values():
            total += worker.gpus * worker.num_worker
        return total

    @property
    def settings(self) -> dict[str, str]:
        """The workers' `additional-settings` as one environment, in which decode wins a clash."""
        environment = {}
        for worker in self.workers.values():
            for setting in worker.additional_settings or ():
                name, _, value = setting.partition("=")
                environment[name] = value
        return environment

    @property
    def variables(self) -> dict[str, str]:
        """What the config itself tells its script: its own fields, and its `env`."""
        variables = {own.job_variable: own.text for own in self.own or ()}
        return variables | (self.env or {})

    @property
    def planned_seconds(self) -> int:
        """How long a point is timed for, going by its config alone. 0 if it ends when its requests are done."""
        return self.workload.seconds_asked_by(self.settings | self.variables)

    @property
    def has_recipe(self) -> bool:
        """Whether srt-slurm recipes describe its servers, in place of a script."""
        return any(listing.srt_recipe for listing in self.listings or ())

    @property
    def eval_rules(self) -> EvalRules | None:
        return self.workload.recipe_eval_rules if self.has_recipe else self.workload.eval_rules

    @property
    def power(self) -> bool:
        """Like the next two, whether any of its entries asks for it. `listing_at` answers for one point."""
        return any(listing.power for listing in self.listings or ())

    @property
    def cpu_power(self) -> bool:
        return any(listing.cpu_power for listing in self.listings or ())

    @property
    def require_power(self) -> bool:
        return any(listing.require_power for listing in self.listings or ())

    @property
    def node_count(self) -> int | None:
        """The config's `num-nodes`, if it states it."""
        return self.listings[0].node_count if self.listings else None

    def listing_at(self, conc: int) -> Listing:
        """That of the entry with this concurrency.

        A bound or a health check can ask for one that no entry lists. It gets the next higher one's, whose server is
        large enough, or else the highest one's.
        """
        by_conc: dict[int, Listing] = {}
        for listing in self.listings or ():
            for listed in listing.concs:
                by_conc.setdefault(listed, listing)
        if not by_conc:
            return Listing(concs=(conc,))
        high_enough = [listed for listed in by_conc if listed >= conc]
        return by_conc[min(high_enough, default=max(by_conc))]

    def recipe_at(self, conc: int, is_eval: bool = False) -> str | None:
        """The recipe of a point or an eval, as `PATH` or `PATH:SELECTOR` from the project folder."""
        if not self.listings:
            return None
        listing = self.listing_at(conc)
        if is_eval and listing.eval_srt_recipe:
            return listing.eval_srt_recipe
        return listing.srt_recipe

    def point_id(self, conc: int) -> str:
        return f"{self.id}/c{conc}"

    def eval_id(self, conc: int) -> str:
        return f"{self.point_id(conc)}/eval"


@dataclass(frozen=True)
class Slice:
    """Some concurrencies of a curve, and where they were asked for.

    A slice starts as one entry of a search space. `one_per_row` cuts it into rows, which are slices too.
    """

    curve: Curve
    concs: tuple[int, ...]
    place: Place
    # The ends of the doubling range that the entry gives. None for a list, and for a row.
    range_ends: tuple[int, int] | None = None
    # The concurrencies at which accuracy is evaluated. None until evals are chosen.
    eval_concs: tuple[int, ...] | None = None
    # Whether one multi-node job evaluates at each of its concurrencies.
    eval_all_concs: bool = False
    # The concurrency in `exp-name`, when merged rows keep the name of the first.
    named_conc: int | None = None
    # The nodes that its recipe asks for, once that has been read for a matrix row.
    node_count: int | None = None
    # The job that the slice stands for, if it comes from a stored plan.
    job_id: str | None = None
