"""One config of a `*-master.yaml` file.

A config holds workload items, and an item holds search-space entries. Rules that span these levels are in
`consistency.py`. The docstrings of models and the descriptions of fields go into `schemas/` and `docs/fields.md`.
"""

from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationInfo, model_validator

from sweepgate.config.document import Step
from sweepgate.config.model import Fault, Model, unknown_value
from sweepgate.config.recipe_names import RecipeFolder, RecipeName
from sweepgate.config.values import (
    Concurrency,
    Count,
    Env,
    Image,
    Label,
    ModelName,
    RepoPath,
    Setting,
    Share,
    Size,
    Text,
    Tokens,
    Word,
)

Scenario = Literal["fixed-seq-len", "agentic-coding"]
SCENARIOS: tuple[Scenario, ...] = ("fixed-seq-len", "agentic-coding")
ROLES = ("prefill", "decode")


def _one_of(field: str, *built_in: str) -> BeforeValidator:
    """A validator for a choice to which a fork may add values in its settings."""

    def check(value: Any, info: ValidationInfo) -> Any:
        declared = info.context
        # A stored file is read without settings. Its values were checked when they were planned.
        if value in built_in or declared is None:
            return value
        own = declared.choices.get(field, ())
        if value in own:
            return value
        example = value if isinstance(value, str) and value.isidentifier() else "NAME"
        how_to_declare = f"Declare a value of your own in sweepgate.yaml: `own: {{{field}: [{example}]}}`."
        raise unknown_value(value, [*built_in, *own], how_to_declare)

    return BeforeValidator(check, json_schema_input_type=Literal[built_in])


Speculation = Annotated[str, _one_of("spec-decoding", "none", "mtp", "draft_model")]
Offloading = Annotated[str, _one_of("kv-offloading", "none", "dram")]


class OwnValue(Model):
    """A field that the fork has declared, as a config sets it. It says all that a run needs, without the settings."""

    name: str
    value: bool | int | float | str
    variable: str
    # The worker that it stands on, if any.
    role: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.value, bool):
            return "true" if self.value else "false"
        if isinstance(self.value, float):
            return str(self.value).removesuffix(".0")
        return str(self.value)

    @property
    def job_variable(self) -> str:
        """A worker's variable has its role in front, as in PREFILL_TP."""
        return f"{self.role.upper()}_{self.variable}" if self.role else self.variable


class Router(Model):
    name: Text
    version: Text


class OffloadBackend(Model):
    name: Text
    version: Text | None = None


class Parallelism(Model):
    pp: Size = Field(1, description="Pipeline-parallel size.")
    dcp_size: Size = Field(1, description="Decode context-parallel size. Divides `tp`.")
    pcp_size: Size = Field(1, description="Prefill context-parallel size.")
    ep: Size = Field(1, description="Expert-parallel size.")
    dp_attn: bool = Field(False, description="Data-parallel attention.")


class Topology(Parallelism):
    tp: Size = Field(description="Tensor-parallel size.")
    gpus_per_worker: Size | None = Field(None, description="The server's GPUs. Default: what its sizes come to.")

    @property
    def gpus(self) -> int:
        return self.gpus_per_worker or self.gpus_by_sizes

    @property
    def gpus_by_sizes(self) -> int:
        """Expert and decode context parallelism reuse the tensor-parallel GPUs, so they add none."""
        return self.tp * self.pp * self.pcp_size

    def simplified(self) -> Self:
        """Without the fields that only repeat a default, so that writing one out changes no id or fingerprint."""
        if self.gpus_per_worker == self.gpus_by_sizes:
            return self.model_copy(update={"gpus_per_worker": None})
        return self


class Worker(Topology):
    takes_own_fields = True

    num_worker: Count = Field(description="How many such workers. Only `decode` may have 0.")
    hardware: Text | None = Field(None, description="The role's GPU. Set it for both roles or neither.")
    additional_settings: tuple[Setting, ...] | None = Field(None, description="`NAME=value` variables.")
    dwdp_size: Size | None = Field(None, description="Distributed-weight data-parallel size. `prefill` only.")

    @property
    def gpus_by_sizes(self) -> int:
        return super().gpus_by_sizes * (self.dwdp_size or 1)

    def simplified(self) -> Self:
        worker = super().simplified()
        if worker.dwdp_size == 1:
            return worker.model_copy(update={"dwdp_size": None})
        return worker


class AggregatedWorker(Worker):
    """Workers that do both prefill and decode."""

    num_worker: Size = Field(1, description="How many such workers.")

    def as_roles(self) -> tuple[Worker, Worker]:
        """Prefill workers beside no decode worker, which is how rows and older configs write the same."""
        fields = dict(self)
        idle = fields | {"num_worker": 0, "additional_settings": None}
        return Worker(**fields), Worker(**idle)


class SearchEntry(Parallelism):
    """A topology, or prefill and decode workers, and the concurrencies to measure it at."""

    takes_own_fields = True

    tp: Size | None = Field(None, description="Tensor-parallel size. Single-node only.")
    prefill: Worker | None = Field(None, description="Prefill workers. Multi-node only.")
    decode: Worker | None = Field(None, description="Decode workers. Multi-node only.")
    worker: AggregatedWorker | None = Field(None, description="In place of both, if `disagg` is false.")
    num_nodes: Size | None = Field(None, description="The job's nodes, with `worker`. Default: the recipe's.")
    gpus_per_worker: Size | None = Field(None, description="The server's GPUs. Default: `tp` x `pp` x `pcp-size`.")
    srt_recipe: RecipeName | None = Field(None, description="The recipe, as `FILE` or `FILE:SELECTOR`.")
    eval_srt_recipe: RecipeName | None = Field(None, description="Another recipe for evals. Multi-node only.")
    conc_list: Annotated[tuple[Concurrency, ...], Field(min_length=1)] | None = Field(
        None, description="Concurrencies, in place of a range."
    )
    conc_start: Concurrency | None = Field(None, description="Start of a doubling range.")
    conc_end: Concurrency | None = Field(None, description="End of the range, always included.")
    spec_decoding: Speculation = Field("none", description="Speculative decoding.")
    router: Router | None = Field(None, description="The router, unless the config names it.")
    kv_p2p_transfer: Text | None = Field(None, description="The KV transfer engine, unless the config names it.")
    kv_offloading: Offloading = Field("none", description="Agentic only.")
    kv_offload_backend: OffloadBackend | None = Field(None, description="Required with `dram`, refused with `none`.")
    env: Env | None = Field(None, description="Variables for the script, over the config's.")
    power: bool = Field(False, description="Measure GPU power. One node always does.")
    cpu_power: bool = Field(False, description="Asks for CPU power, which sweepgate does not measure.")
    require_power: bool = Field(False, description="A point without valid power fails.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._require_one_form_of_concurrencies()
        # A fork's own kind of offloading may have a backend or not.
        refused_kind = "none" if self.kv_offload_backend else "dram"
        if self.kv_offloading == refused_kind:
            remedy = "Set both or neither."
            raise Fault("goes with `kv-offloading: dram`, and only with it", remedy, "kv-offload-backend")
        return self

    def _require_one_form_of_concurrencies(self) -> None:
        start = self.conc_start
        end = self.conc_end
        remedy = "Give `conc-list`, or `conc-start` with `conc-end`."
        if self.conc_list:
            if start:
                raise Fault("cannot be combined with `conc-list`", remedy, "conc-start")
            if end:
                raise Fault("cannot be combined with `conc-list`", remedy, "conc-end")
            return

        if not start:
            raise Fault("this field is missing or empty", remedy, "conc-start")
        if not end:
            raise Fault("this field is missing or empty", remedy, "conc-end")
        if start > end:
            raise Fault(f"{start} is above `conc-end`, {end}", "Swap them.", "conc-start")

    def topology(self) -> Topology | None:
        """The entry's own topology. A multi-node entry has none, because each of its workers has one."""
        if self.tp is None:
            return None
        topology = Topology(
            tp=self.tp,
            pp=self.pp,
            dcp_size=self.dcp_size,
            pcp_size=self.pcp_size,
            ep=self.ep,
            dp_attn=self.dp_attn,
            gpus_per_worker=self.gpus_per_worker,
        )
        return topology.simplified()

    def roles(self) -> tuple[Worker, Worker] | tuple[None, None]:
        """The prefill and decode workers of a multi-node entry, whichever way it writes them."""
        prefill, decode = self.worker.as_roles() if self.worker else (self.prefill, self.decode)
        if prefill and decode:
            return prefill.simplified(), decode.simplified()
        return None, None

    def written_workers(self) -> dict[str, Worker]:
        """By the field that holds them."""
        by_field = {"prefill": self.prefill, "decode": self.decode, "worker": self.worker}
        return {field: worker for field, worker in by_field.items() if worker}


SearchSpace = Annotated[tuple[SearchEntry, ...], Field(min_length=1, description="What to measure.")]


class FixedItem(Model):
    isl: Tokens = Field(description="Longest prompt, in tokens.")
    osl: Tokens = Field(description="Longest reply, in tokens.")
    search_space: SearchSpace
    require_power: bool = Field(False, description="A point without valid power fails.")


class AgenticItem(Model):
    search_space: SearchSpace
    dram_utilization: Annotated[Decimal, Field(gt=0, le=1)] | None = Field(
        None, description="The share of host memory for KV offloading."
    )
    duration: Size = Field(3600, description="Seconds that each point is timed for.")
    traces: Text | None = Field(
        None, description="A file or folder of traces, a hub data set, or a loader's name. Default: InferenceX's."
    )


class Scenarios(Model):
    fixed_seq_len: tuple[FixedItem, ...] = Field((), description="Workloads of random prompts.")
    agentic_coding: tuple[AgenticItem, ...] = Field((), description="Replays of coding-agent sessions.")
    video_generation: tuple[dict[str, Any], ...] = Field((), description="InferenceX's videos, which are not run.")


class Accuracy(Parallelism):
    """An eval and its gate. The topology, speculation and concurrency count only in a config with no workloads."""

    threshold: Share | None = Field(None, description="Expected score. Default: the settings' threshold.")
    tolerance: Share | None = Field(None, description="Allowance below the threshold. Default: the settings'.")
    filter: Literal["strict", "flexible"] = Field("strict", description="How answers are extracted.")
    task: Word = Field("gsm8k", description="An lm-eval task.")
    data: Text | None = Field(None, description="Local GSM8K-style questions: a JSONL file or a folder.")
    questions: Size | None = Field(None, description="Ask only the first so many.")
    shots: Count | None = Field(None, description="Examples in each prompt. Default: the task's.")
    max_tokens: Tokens | None = Field(None, description="Longest answer. Default: from the context length.")
    tp: Size = Field(1, description="Tensor-parallel size, for a config with no workloads.")
    spec_decoding: Speculation = Field("none", description="Speculation, for a config with no workloads.")
    conc: Concurrency = Field(32, description="Concurrency, for a config with no workloads.")


class PlacedEntry(NamedTuple):
    """A search-space entry, with the workload item that holds it and its path from the config's key."""

    path: tuple[Step, ...]
    item: FixedItem | AgenticItem
    entry: SearchEntry


class Config(Model):
    takes_own_fields = True

    image: Image = Field(description="The container image.")
    model: ModelName = Field(description="A Hugging Face id or a path.")
    model_prefix: Word = Field(description="The model's short name; it starts the script's name.")
    precision: Word = Field(description="Such as `fp8`.")
    framework: Word = Field(description="The engine, such as `sglang`.")
    runner: Label = Field(description="A label of `runners.yaml`.")
    multinode: bool = Field(False, description="Entries hold workers, not one topology.")
    disagg: bool = Field(False, description="Prefill and decode are separate. Needs `multinode`.")
    router: Router | None = Field(None, description="The router's `name` and `version`.")
    kv_p2p_transfer: Text | None = Field(None, description="The KV transfer engine. Multi-node only.")
    scenarios: Scenarios | None = Field(None, description="The workloads.")
    seq_len_configs: tuple[FixedItem, ...] = Field((), description="Older spelling of `scenarios.fixed-seq-len`.")
    srt_recipe_dir: RecipeFolder | None = Field(None, description="The folder of the entries' recipes.")
    script: RepoPath | None = Field(None, description="The launch script, if its name is not the usual one.")
    driver: Literal["script"] | None = Field(None, description="`script` keeps an InferenceX script self-driven.")
    env: Env | None = Field(None, description="Variables for the script.")
    accuracy: Accuracy | None = Field(None, description="An eval that always runs, and its gate.")

    _own_values: dict[tuple[Step, ...], list[OwnValue]] = PrivateAttr(default_factory=dict)

    @property
    def own_values(self) -> dict[tuple[Step, ...], list[OwnValue]]:
        """The fork's own fields, by the path of the part that they stand on. `own_fields.py` fills them in."""
        return self._own_values

    def workload_items(self) -> Iterator[tuple[tuple[Step, ...], FixedItem | AgenticItem]]:
        """Each workload with its path, fixed-length ones first."""
        for index, item in enumerate(self.seq_len_configs):
            yield ("seq-len-configs", index), item
        if self.scenarios:
            for index, item in enumerate(self.scenarios.fixed_seq_len):
                yield ("scenarios", "fixed-seq-len", index), item
            for index, agentic in enumerate(self.scenarios.agentic_coding):
                yield ("scenarios", "agentic-coding", index), agentic

    def entries(self) -> Iterator[PlacedEntry]:
        """Every search-space entry, in the order of `items`."""
        for item_path, item in self.workload_items():
            for index, entry in enumerate(item.search_space):
                path = (*item_path, "search-space", index)
                yield PlacedEntry(path, item, entry)
