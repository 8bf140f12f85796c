"""GPU-hours in a sentence."""

from sweepgate.base.findings import count
from sweepgate.results.costs import Cost, Outlook
from sweepgate.results.runs import Spent

_LEAST_SHOWN_HOURS = 0.001


def expected_text(cost: Cost) -> str:
    """It always says what the figure rests on, because a default may be far from the truth."""
    tasks = cost.from_history + cost.from_defaults
    if not tasks:
        return "Nothing needs measuring, so no GPU-hours will be used."

    if not cost.from_defaults:
        source = "from timings in history"
    elif not cost.from_history:
        source = "from default timings, not from measurements"
    else:
        source = f"from timings in history for {cost.from_history:,} and default timings for {cost.from_defaults:,}"
    return f"Measuring {_tasks(tasks)} is estimated at {gpu_hours_text(cost.gpu_hours)}, {source}."


def outlook_text(outlook: Outlook) -> str:
    if not outlook.reused:
        return f"Nothing can be reused. {expected_text(outlook.rest)}"
    saving = f"Reusing {_tasks(outlook.reused)} saves {gpu_hours_text(outlook.saved_gpu_hours)}."
    return f"{saving} {expected_text(outlook.rest)}"


def spent_text(spent: Spent) -> str:
    if spent.measured and not spent.used_gpu_hours and not spent.is_complete:
        used = f"Measuring {_tasks(spent.measured)} left no timing, so its cost is unknown"
    elif spent.measured:
        used = f"Measuring {_tasks(spent.measured)} used {gpu_hours_text(spent.used_gpu_hours)}"
        if not spent.is_complete:
            used += " (not counting retried attempts or tasks that left no timing)"
    elif spent.is_complete:
        used = "Nothing was measured"
    else:
        used = "No new measurement was delivered"

    if not spent.reused:
        return f"{used}."
    return f"{used}, and reusing {_tasks(spent.reused)} saved {gpu_hours_text(spent.saved_gpu_hours)}."


def gpu_hours_text(hours: float) -> str:
    if 0 < hours < _LEAST_SHOWN_HOURS:
        return f"under {_LEAST_SHOWN_HOURS} GPU-hours"
    decimals = 3 if 0 < hours < 1 else 1
    return f"{hours:,.{decimals}f} GPU-hours"


def _tasks(number: int) -> str:
    return count(number, "result")  # that of a point or an eval
