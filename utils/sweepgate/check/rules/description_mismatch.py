"""A new entry claims a TP, concurrency or length that its configs do not have.

Descriptions are prose, so this reads only plain claims, and passes over text about the past or about other things.
"""

import re
from collections.abc import Iterator

from sweepgate.base.findings import Finding
from sweepgate.check.subject import Subject
from sweepgate.plan.curves import Slice

_NOT_A_CLAIM = re.compile(
    r"\b(remov|drop|disabl|retir|delet|replac|previous|former|revert|skip|exclud|omit|defer|deprecat|mirror|match|fail|crash"
    r"|trim|prun|unchanged|sibling|draft|upstream|follow|future|measur|validat|verif|test|regress|comment)"
    r"|\b(was|were|from|instead|not|no|never|vs|than|old|like|same|until|will|once|would|ooms?|because|if|when|but|cannot|without)\b"
    r"|n't\b|->|→|=>|[<>≤≥]|https?:",
    re.I,
)
_TP = r"(?<![\w/+-])tp[ =:]{0,2}(?P<tp>\d+(?:/\d+)*)(?![\d.]|x\d)"
_RANGE = (
    r"\bconc(?:urrency|urrencies)?[ =:]{1,2}(?:of )?(?P<low>\d+)(?:(?: ?[-–] ?|\.\.| to )(?P<high>\d+))?(?![\dk%]|\.\d)"
)
_LENGTHS = (
    r"(?<!isl )\b(?P<ik>\d+)k/?(?P<ok>\d+)k\b"
    r"|\bisl[ =:]{0,2}(?P<isl>\d{3,})(?:[ ,/]+(?:and )?osl[ =:]{0,2}(?P<osl>\d{3,}))?\b"
)


def findings(subject: Subject) -> Iterator[Finding]:
    for written, entry, keys in subject.named:
        slices = [part for part in subject.slices if part.curve.config_key in keys]
        if not slices or any(key in subject.project.catalog.faults for key in keys):
            continue
        for index, line in enumerate(entry.description):
            # A long line is an argument, whose sentences cannot be read apart.
            for sentence in re.split(r"(?<=[.;])\s+", line) if len(line) < 200 else [line]:
                for fault in () if _NOT_A_CLAIM.search(sentence) else _faults(sentence, slices):
                    place = written.place("description", index)
                    yield place.error("description-mismatch", fault, "Correct the description, or the config.")


def _faults(sentence: str, slices: list[Slice]) -> Iterator[str]:
    workloads = {part.curve.workload.name for part in slices}
    for claim in re.finditer(_LENGTHS, sentence, re.I):
        isl, osl = (
            (int(claim["ik"]) * 1024, int(claim["ok"]) * 1024)
            if claim["ik"]
            else (int(claim["isl"]), int(claim["osl"] or 0))
        )
        if "agentic" not in workloads and not any(p.curve.isl == isl and osl in (0, p.curve.osl) for p in slices):
            yield f"the entry says {claim[0]}, but its configs have {', '.join(sorted(workloads))}"
    # A range belongs to the list of TPs before it.
    sizes: list[int] = []
    end = 0
    for claim in re.finditer(f"{_TP}|{_RANGE}", sentence, re.I):
        if claim["tp"]:
            listed = re.fullmatch(r"[ ,/&]*(and )?", sentence[end : claim.start()])
            sizes, end = [*(sizes if listed else ()), *map(int, claim["tp"].split("/"))], claim.end()
            yield from _tp_faults(claim["tp"], slices)
        else:
            yield from _range_faults(int(claim["low"]), int(claim["high"] or claim["low"]), sizes, slices)
            sizes = []


def _tps(part: Slice) -> set[int]:
    return {topology.tp for topology in (part.curve.topology, *part.curve.workers.values()) if topology}


def _tp_faults(claimed: str, slices: list[Slice]) -> Iterator[str]:
    present = set().union(*map(_tps, slices))
    # With DP attention or several nodes, an engine's own TP is often not the config's.
    loose = any(part.curve.workers or (part.curve.topology and part.curve.topology.dp_attn) for part in slices)
    for size in map(int, claimed.split("/")):
        if size not in present and not (loose and size == 1):
            yield f"the entry says TP={size}, but its configs have TP={', '.join(map(str, sorted(present)))}"


def _range_faults(low: int, high: int, sizes: list[int], slices: list[Slice]) -> Iterator[str]:
    for size in sizes or [0]:
        concs = sorted({conc for part in slices if not size or size in _tps(part) for conc in part.concs})
        if concs and (low < concs[0] or high > concs[-1]):
            claim, where = f"{low}-{high}" if high != low else low, f"TP={size}" if size else "the search space"
            yield f"the entry says concurrency {claim}, but {where} runs from {concs[0]} to {concs[-1]}"
