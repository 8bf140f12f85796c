"""The HTML report of 5,000 points against a baseline, opened in Chromium."""

import itertools
import json
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

from perf.measuring import Figure, cost

# 500 curves of 10 points. With few models and workloads, each chart is crowded, which is the slow case.
MODELS = ("large", "small")
INPUT_LENGTHS = (1024, 8192)
GPUS = ("h100", "h200", "b200", "mi325x", "mi355x")
ENGINES = ("vllm", "sglang", "trt", "atom", "tgi")
TENSOR_SIZES = (1, 2, 4, 8, 16)
CONCURRENCIES = tuple(2**power for power in range(10))
ROUNDS = 3


def figures() -> Iterator[Figure]:
    chromium = shutil.which("chromium")
    if not chromium:
        sys.exit("this benchmark needs `chromium` on PATH")

    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch)
        _write_rows(folder / "base.json", speed_of_sglang=1)
        _write_rows(folder / "head.json", speed_of_sglang=0.9)
        command = [sys.executable, "-m", "sweepgate", "report", "head.json", "--base", "base.json"]
        writing = cost(command, cwd=folder)

        report = folder / "report.html"
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        rounds = [_visit(browser, report) for _ in range(ROUNDS)]
        opened, opening_cpu, charted, filtered = (median(seconds) for seconds in zip(*rounds, strict=True))
        megabytes = report.stat().st_size / 1e6

    yield Figure("seconds to open 5,000 points", opened, most=3)
    yield Figure("CPU seconds of the page's process for that", opening_cpu)
    yield Figure("seconds to then draw a chart of 1,250 points", charted)
    yield Figure("seconds to apply a limit", filtered)
    yield Figure("seconds to write the report", writing.seconds)
    yield Figure("megabytes of the report", megabytes)


def _visit(browser: Browser, report: Path) -> tuple[float, float, float, float]:
    """Seconds, in the order of the figures. A new context has nothing cached."""
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        devtools = context.new_cdp_session(page)
        devtools.send("Performance.enable")

        def painted_at() -> float:
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            return time.perf_counter()

        started = time.perf_counter()
        page.goto(report.as_uri())
        if page.inner_text("#count") != "5,000 of 5,000 valid points":
            sys.exit("the report does not show all points")
        opened = painted_at()
        used = {metric["name"]: metric["value"] for metric in devtools.send("Performance.getMetrics")["metrics"]}

        page.evaluate("document.querySelector('.chart').scrollIntoView()")
        page.wait_for_function("document.querySelector('.chart .js-line') !== null")
        charted = painted_at()

        page.evaluate("location.hash = 'speed=50'")
        page.wait_for_function("document.getElementById('speed').value === '50'")
        filtered = painted_at()
    return opened - started, used["ProcessTime"], charted - opened, filtered - charted


def _write_rows(path: Path, speed_of_sglang: float) -> None:
    rows = []
    curves = itertools.product(MODELS, INPUT_LENGTHS, GPUS, ENGINES, TENSOR_SIZES)
    for position, (model, input_length, gpu, engine, tensor_size) in enumerate(curves):
        speed = (1 + position / 250) * (speed_of_sglang if engine == "sglang" else 1)
        labels = {"model": f"org/{model}", "hw": gpu, "framework": engine, "precision": "fp8", "tp": tensor_size}
        for conc in CONCURRENCIES:
            row = labels | {"isl": input_length, "osl": 1024, "conc": conc}
            row["tput_per_gpu"] = 300 * speed * conc**0.6
            row["output_tput_per_gpu"] = 100 * speed * conc**0.6
            for statistic, factor in (("median", 1), ("mean", 1.1), ("p99", 2)):
                row[f"{statistic}_ttft"] = 0.05 * factor * conc**0.7
                row[f"{statistic}_tpot"] = 0.008 * factor * conc**0.4 / speed
                row[f"{statistic}_e2el"] = 9 * factor * conc**0.4 / speed
            rows.append(row)
    path.write_text(json.dumps(rows))
