"""What an entry's `power`, `cpu-power` and `require-power` mean for the result of a point."""

from dataclasses import replace

from sweepgate.plan.curves import Listing
from sweepgate.results.records import Failure
from sweepgate.run.outcome import Outcome

CPU_POWER_NOTE = "`cpu-power` is set, and sweepgate neither measures nor reports CPU power"


def held_to_power(outcome: Outcome, listing: Listing) -> Outcome:
    fault = _why_no_power(outcome)
    if not listing.require_power or not fault:
        return outcome
    failure = Failure(phase="measure", message=f"`require-power` is set, and {fault}")
    return replace(outcome, status="failed", failure=failure)


def power_notes(outcome: Outcome, listing: Listing) -> list[str]:
    notes = []
    fault = _why_no_power(outcome)
    if listing.power and fault:
        notes.append(f"`power` is set, and {fault}")
    if listing.cpu_power and outcome.load:
        notes.append(CPU_POWER_NOTE)
    return notes


def _why_no_power(outcome: Outcome) -> str | None:
    """None for an eval, and for a point that has another fault already."""
    if outcome.status != "ok" or not outcome.load:
        return None
    if not outcome.power:
        return "GPU power was not measured"
    if not outcome.power.watts:
        return f"GPU power is not valid ({', '.join(outcome.power.reasons)})"
    return None
