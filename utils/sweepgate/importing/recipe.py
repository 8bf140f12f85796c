"""A foreign benchmark in neutral form, and its translation into a config and a launch script."""

import re
import shlex
from dataclasses import dataclass, field
from typing import Any, Literal

Engine = Literal["atom", "vllm", "sglang"]

_COMMANDS = {
    "atom": 'python3 -m atom.entrypoints.openai_server --model "$MODEL" --server-port "$PORT"',
    "vllm": 'vllm serve "$MODEL" --port "$PORT"',
    "sglang": 'python3 -m sglang.launch_server --model-path "$MODEL" --host 0.0.0.0 --port "$PORT"',
}
_TP = {"-tp", "--tensor-parallel-size", "--tp-size", "--tp"}
_DP = {"-dp", "--data-parallel-size", "--dp-size", "--dp"}
_PP = {"-pp", "--pipeline-parallel-size", "--pp-size"}
_EP = {"--expert-parallel-size", "--ep-size", "--ep"}
_OURS = {"--port", "--server-port", "--model", "--model-path"}
_SPECULATION = re.compile(r"--(method|draft-model|num-speculative-tokens|speculative-.*)")
_CONDITIONS = {
    "ep": "((EP_SIZE > 1))",
    "dp-attn": "[[ $DP_ATTENTION == true ]]",
    "spec-decoding": "[[ $SPEC_DECODING != none ]]",
}


@dataclass
class Recipe:
    key: str
    title: str
    engine: Engine
    model: str
    runner: str
    arguments: list[str]
    env: dict[str, str]
    # By lengths: the concurrencies.
    workloads: dict[tuple[int, int], list[int]] = field(default_factory=dict)
    client: list[str] = field(default_factory=list)
    accuracy: dict[str, Any] | None = None
    # What could not be carried over.
    losses: list[str] = field(default_factory=list)

    @property
    def script_path(self) -> str:
        return f"benchmarks/single_node/imported/{self.key}.sh"

    @property
    def flags(self) -> list[list[str]]:
        """Each flag with its values."""
        groups: list[list[str]] = []
        for word in self.arguments:
            if re.match(r"--?[A-Za-z]", word) or not groups:
                groups.append([])
            groups[-1].append(word)
        return groups

    def size(self, names: set[str]) -> int | None:
        values = ["=".join(flag).partition("=")[2] for flag in self.flags if _name(flag) in names]
        return int(values[-1]) if values else None

    def topology(self) -> dict[str, Any]:
        """`tp` is the number of GPUs, as everywhere in these configs."""
        names = set(map(_name, self.flags))
        gpus = (self.size(_TP) or 1) * self._replicas()
        found = {"tp": gpus, "pp": self.size(_PP) or 1}
        found["ep"] = self.size(_EP) or (gpus if "--enable-expert-parallel" in names else 1)
        found["dp-attn"] = "--enable-dp-attention" in names or self._replicas() > 1
        speculation = {"spec-decoding": "mtp"} if any(map(_SPECULATION.fullmatch, names)) else {}
        return {
            name: value for name, value in found.items() if name == "tp" or value > (name != "dp-attn")
        } | speculation

    def _replicas(self) -> int:
        inside_tp = self.engine == "sglang" and "--enable-dp-attention" in map(_name, self.flags)
        return 1 if inside_tp else self.size(_DP) or 1

    def config(self, image: str) -> dict[str, Any]:
        named = re.search(r"fp4|fp8|int4|bf16", self.model.lower()) or re.search(r"fp4|fp8|int4|bf16", self.key)
        fields: dict[str, Any] = {
            "image": image,
            "model": self.model,
            "model-prefix": slug(self.model.rpartition("/")[2]),
        }
        fields |= {"precision": named[0] if named else "native", "framework": self.engine, "runner": self.runner}
        fields |= {"script": self.script_path} | ({"env": self.env} if self.env else {})
        if self.accuracy:
            return fields | {"accuracy": self.accuracy | self.topology()}
        items = [
            {"isl": isl, "osl": osl, "search-space": [self.topology() | {"conc-list": concs}]}
            for (isl, osl), concs in self.workloads.items()
        ]
        return fields | {"scenarios": {"fixed-seq-len": items}}

    def script(self) -> str:
        """A flag that a config field stands for follows that field, so label and command cannot drift apart."""
        topology, replicas = self.topology(), self._replicas()
        tp = '"$TP"' if replicas == 1 else f"$((TP / {replicas}))"
        parts: dict[str, list[str]] = {"": [f"{'-tp' if self.engine == 'atom' else '--tensor-parallel-size'} {tp}"]}
        for flag in self.flags:
            name = _name(flag)
            if name not in _TP | _OURS:
                setting = (
                    "ep"
                    if name in _EP | {"--enable-expert-parallel"}
                    else "spec-decoding"
                    if _SPECULATION.fullmatch(name)
                    else ""
                )
                setting = "dp-attn" if name in _DP | {"--enable-dp-attention"} else setting
                variable = '"$EP_SIZE"' if name in _EP else '"$PP_SIZE"' if name in _PP else None
                parts.setdefault(setting if setting in topology else "", []).append(
                    f"{name} {variable}" if variable else shlex.join(flag)
                )
        lines = [f"# {' '.join(self.title.split())}", 'source "${BASH_SOURCE%/*}/../../sweepgate.sh"', "", "args=("]
        lines += [*(f"    {flag}" for flag in parts.pop("")), ")"]
        lines += [f"if {_CONDITIONS[setting]}; then args+=({' '.join(flags)}); fi" for setting, flags in parts.items()]
        lines += ["", *([f"client {shlex.join(self.client)}"] if self.client else [])]
        return "\n".join([*lines, f'serve {_COMMANDS[self.engine]} "${{args[@]}}"', ""])


def _name(flag: list[str]) -> str:
    return flag[0].partition("=")[0].replace("_", "-")


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9.]+", "-", text.lower()).strip("-.")
