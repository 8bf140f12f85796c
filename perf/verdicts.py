"""How often a verdict is a false alarm, and how often it misses a loss. A seeded simulation."""

import math
import random
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta

from perf.measuring import Figure
from sweepgate.config.settings import Margins
from sweepgate.results.metrics import Distribution, Metrics
from sweepgate.results.runs import Measurement, Run, Setup
from sweepgate.verdict.comparison import Comparison
from sweepgate.verdict.judge import judge

SWEEPS = 1000
CURVES = 8
CONCURRENCIES = (4, 16, 64)
# Each run of each curve is off by this much, times Student's t with 3 degrees of freedom.
NOISE_SCALE = 0.005
LOSS = 0.10
# One stored run is a baseline with no reruns.
STORED_RUNS = (1, 4, 10)

# For three pairs: each pair is off by 2%, so each of its runs by that over the root of 2.
PAIRS = 3
PAIRED_NOISE = 0.02 / math.sqrt(2)
PAIRED_LOSS = 0.08

SETUP = Setup(model="m", runner="lab", gpu="lab", engine="vllm", precision="fp8", workload="1k1k", layout="tp8")


def figures() -> Iterator[Figure]:
    for stored_runs in STORED_RUNS:
        false_alarms, missed_losses = error_rates(stored_runs, SWEEPS)
        yield Figure(f"history of {stored_runs}: % of unchanged sweeps called worse", 100 * false_alarms, most=3)
        yield Figure(f"history of {stored_runs}: % of 10% losses on one curve missed", 100 * missed_losses, most=10)

    false_alarms, missed_losses = paired_error_rates(SWEEPS)
    yield Figure("three noisy pairs: % of unchanged sweeps called worse", 100 * false_alarms, most=5)
    yield Figure("three noisy pairs: % of 8% losses on one curve missed", 100 * missed_losses, most=20)


def error_rates(stored_runs: int, sweeps: int) -> tuple[float, float]:
    """The share of unchanged sweeps that are `worse`, and that of losses whose curve is not.

    Only one of the curves loses, which is the hardest case: control of false discoveries then asks the most of it.
    """
    chance = random.Random(stored_runs)

    def luck() -> float:
        return _heavy_tailed_luck(chance)

    def sweep(first_curve: float) -> Comparison:
        history = [_run(day, luck) for day in range(stored_runs)]
        head = _run(stored_runs, luck, first_curve)
        return judge([head], Margins(), history=history).comparison

    return _rates(sweep, LOSS, sweeps)


def paired_error_rates(sweeps: int) -> tuple[float, float]:
    """The same two shares for an A/B on a node that is far noisier than the prior expects."""
    chance = random.Random(0)

    def luck() -> float:
        return math.exp(chance.gauss(0, PAIRED_NOISE))

    def sweep(first_curve: float) -> Comparison:
        base = [_run(pair, luck) for pair in range(PAIRS)]
        head = [_run(PAIRS + pair, luck, first_curve) for pair in range(PAIRS)]
        return judge(head, Margins(), base=base).comparison

    return _rates(sweep, PAIRED_LOSS, sweeps)


def _rates(sweep: Callable[[float], Comparison], loss: float, sweeps: int) -> tuple[float, float]:
    """`sweep` gets the factor by which the first curve's throughput truly changed."""
    false_alarms = 0
    missed_losses = 0
    for _ in range(sweeps):
        if sweep(1).verdict == "worse":
            false_alarms += 1
        if sweep(1 - loss).curve_verdicts["curve0"] != "worse":
            missed_losses += 1
    return false_alarms / sweeps, missed_losses / sweeps


def _run(day: int, luck: Callable[[], float], first_curve: float = 1) -> Run:
    """Each metric has noise of its own, which gives each its own chance of a false alarm."""
    measurements = []
    for number in range(CURVES):
        throughput = luck() * (first_curve if number == 0 else 1)
        tpot = luck()
        ttft = luck()
        for conc in CONCURRENCIES:
            metrics = Metrics(
                total_tokens_per_gpu_second=throughput * conc,
                tpot_seconds=Distribution({"median": tpot / 100}),
                ttft_seconds=Distribution({"median": ttft / 10}),
            )
            measurements.append(Measurement(curve_id=f"curve{number}", setup=SETUP, conc=conc, metrics=metrics))
    time = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day)
    return Run(name=f"day{day}", time=time, measurements=tuple(measurements))


def _heavy_tailed_luck(chance: random.Random) -> float:
    chi_squared = sum(chance.gauss() ** 2 for _ in range(3))
    student = chance.gauss() / math.sqrt(chi_squared / 3)
    return math.exp(NOISE_SCALE * student)
