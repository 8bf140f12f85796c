"""A new entry claims a TP, concurrency or length that its configs do not have."""

from collections.abc import Iterator

from sweepgate.base.findings import Finding
from sweepgate.check.claims import ANY_OSL, ANY_TP, Claim, ConcurrencyClaim, LengthClaim, TpClaim, claims_in
from sweepgate.check.subject import Subject
from sweepgate.plan.curves import Curve, Slice

_RULE = "description-mismatch"


def findings(subject: Subject) -> Iterator[Finding]:
    for written, entry, keys in subject.resolved_new_entries:
        slices = [part for part in subject.slices if part.curve.config_key in keys]
        # A config that does not validate has no slices, and might hold just what the entry claims.
        names_invalid_config = not subject.project.catalog.faults.keys().isdisjoint(keys)
        if not slices or names_invalid_config:
            continue

        for index, line in enumerate(entry.description):
            place = written.place("description", index)
            for message in mismatches(line, slices):
                yield place.error(_RULE, message, "Correct the description, or the config.")


def mismatches(line: str, slices: list[Slice]) -> list[str]:
    """A message for each claim in a line of a description that the slices do not bear out."""
    messages = []
    for claim in claims_in(line):
        message = _mismatch(claim, slices)
        if message:
            messages.append(message)
    return messages


def _mismatch(claim: Claim, slices: list[Slice]) -> str | None:
    if isinstance(claim, LengthClaim):
        return _length_mismatch(claim, slices)
    if isinstance(claim, TpClaim):
        return _tp_mismatch(claim, slices)
    return _concurrency_mismatch(claim, slices)


def _length_mismatch(claim: LengthClaim, slices: list[Slice]) -> str | None:
    workload_names = set()
    for part in slices:
        if _may_have_lengths(part.curve, claim):
            return None
        workload_names.add(part.curve.workload.name)
    return f"the entry says {claim.text}, but its configs have {', '.join(sorted(workload_names))}"


def _may_have_lengths(curve: Curve, claim: LengthClaim) -> bool:
    """A workload with no fixed lengths contradicts no claim about them."""
    has_fixed_lengths = curve.workload.max_model_len != 0
    if not has_fixed_lengths:
        return True
    return claim.isl == curve.isl and claim.osl in (ANY_OSL, curve.osl)


def _tp_mismatch(claim: TpClaim, slices: list[Slice]) -> str | None:
    sizes = set()
    for part in slices:
        if claim.tp == 1 and _engine_may_run_at_tp1(part.curve):
            return None
        sizes.update(_tp_sizes(part.curve))

    if claim.tp in sizes:
        return None
    listed = ", ".join(str(size) for size in sorted(sizes))
    return f"the entry says TP={claim.tp}, but its configs have TP={listed}"


def _engine_may_run_at_tp1(curve: Curve) -> bool:
    """With DP attention or several nodes, an engine's own TP is often not the config's."""
    if curve.workers:
        return True
    return curve.topology is not None and curve.topology.dp_attn


def _tp_sizes(curve: Curve) -> set[int]:
    sizes = {worker.tp for worker in curve.workers.values()}
    if curve.topology:
        sizes.add(curve.topology.tp)
    return sizes


def _concurrency_mismatch(claim: ConcurrencyClaim, slices: list[Slice]) -> str | None:
    """Only the ends are compared, because an entry often describes a part of the range."""
    concs: set[int] = set()
    for part in slices:
        if claim.tp == ANY_TP or claim.tp in _tp_sizes(part.curve):
            concs.update(part.concs)
    # A TP size that no config has is a mismatch of its own.
    if not concs:
        return None

    lowest = min(concs)
    highest = max(concs)
    if lowest <= claim.low and claim.high <= highest:
        return None

    claimed = str(claim.low) if claim.low == claim.high else f"{claim.low}-{claim.high}"
    scope = "the search space" if claim.tp == ANY_TP else f"TP={claim.tp}"
    return f"the entry says concurrency {claimed}, but {scope} runs from {lowest} to {highest}"
