"""The report in a real browser with no network."""

import csv
import shutil
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from helpers import cli, require
from made_up import LOAD, curve, eval_result, plan_of, point_result, score
from replay_rows import replay_row, write_rows
from sweepgate.config.settings import Margins
from sweepgate.render.answer import answer_of
from sweepgate.render.report.html import render_html
from sweepgate.results.fresh_runs import fresh_run
from sweepgate.verdict.judge import judge

# One worker, and so one browser.
pytestmark = pytest.mark.xdist_group("report")

# A busy machine may take longer than the usual five seconds to draw a chart.
expect.set_options(timeout=30_000)

MARKUP = '</script><img src=x onerror="window.hacked=1"><b>bold</b>'
PHONE = {"width": 390, "height": 700}
# By config: its GPU, engine and model, and its speed against that of the first.
CONFIGS = {
    "alpha": ("h200", "vllm", "m", 1.0),
    "beta": ("b200", "sglang", "m", 1.6),
    "gamma": ("mi355x", "vllm", "m", 1.3),
    "other": ("h200", "vllm", "tiny", 9.0),
}
SLOWED = "beta/1000_100/tp4"
CRASHED = "crash/1000_100/tp4/c2"
GATE = "wrong/1000_100/tp4/c2/eval"


def results(slowdown=1.0, wobble=1.0):
    """At concurrency 1, 4 and 16, alpha gives 100, 50 and 25 tokens/s per user, and a TTFT of 100, 400 and 1,600 ms."""
    made = []
    for key, (gpu, engine, model, speed) in CONFIGS.items():
        of_curve = curve(key, runner=gpu, framework=engine, model=f"org/{model}", model_prefix=model)
        speed *= wobble * (slowdown if of_curve.id == SLOWED else 1)
        for conc in (1, 4, 16):
            figures = {
                "max_concurrency": conc,
                "total_token_throughput": 2000 * speed * conc**0.5,
                "median_tpot_ms": 10 * conc**0.5 / speed,
                "median_ttft_ms": 100 * conc,
            }
            provenance = {"probed": True, "seconds": {"measure": 900}, "script": f"={MARKUP}"}
            made.append(point_result(of_curve, conc, load=LOAD | figures, provenance=provenance))
    return made


def failures():
    made = []
    for conc in (2, 8):
        crash = {"phase": "start", "message": f"out-of-memory {MARKUP}", "log": f"c{conc}/server.log"}
        crash["diagnosis"] = {"quote": "HIP out of memory"}
        made.append(point_result(curve("crash"), conc, status="failed", load=None, failure=crash))
    gate = {"phase": "eval", "message": "the score 0.5 is below the floor 0.9", "log": "eval.log"}
    return [*made, eval_result(score(50, threshold=0.9, tolerance=0), curve("wrong"), status="failed", failure=gate)]


@pytest.fixture(scope="module")
def browser():
    require(shutil.which("chromium"), "Chromium")
    with sync_playwright() as playwright:
        # Without a GPU, Chromium would emulate one, which takes most of a test's time.
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """A report in which one curve lost 10%, two points crashed and a gate failed; and its answer."""
    folder = tmp_path_factory.mktemp("sweep")
    of_head = [*results(slowdown=0.9), *failures()]
    of_base = results(wobble=1.0001)
    head = fresh_run(plan_of(*of_head, commit="b" * 40), of_head, "head", Path("runs/head"))
    head = head.model_copy(update={"descriptions": (MARKUP,)})
    base = fresh_run(plan_of(*of_base, commit="a" * 40), of_base, "last-night")

    judgement = judge([head], Margins(), base=[base])
    faults = ["stored does not exist."]
    path = folder / "report.html"
    path.write_text(render_html([head], judgement, history_faults=faults))
    return path, answer_of([head], judgement, history_faults=faults)


@pytest.fixture
def visit(browser, sweep):
    """Opens a report. No test may cause an error, a request or the running of a result's text."""
    contexts, problems = [], []

    def open_page(fragment="", path=sweep[0], *, charts=False, **options):
        contexts.append(browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"], **options))
        page = contexts[-1].new_page()
        if not charts:
            # Drawing them takes most of a test's time.
            page.add_init_script("window.Plotly = { newPlot() {} }")
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        page.goto(path.as_uri() + fragment)
        return page

    yield open_page
    for context in contexts:
        [page] = context.pages
        assert (page.evaluate("window.hacked"), page.locator("img").count()) == (None, 0)
        context.close()
    assert problems == []


def point_ids(page):
    return page.locator("#points summary").all_inner_texts()


def ranked(page, position):
    rows = page.locator(".ranking").nth(position).locator("tbody tr").all_inner_texts()
    return [row.split("\t") for row in rows]


def downloaded_rows(page):
    with page.expect_download() as download:
        page.click("#download")
    with download.value.path().open(newline="") as file:
        return list(csv.DictReader(file))


def test_the_first_screen_is_the_answer_and_each_line_leads_to_its_detail(visit, sweep):
    _, answer = sweep
    page = visit("#gpu=H200")
    lines = [answer.baseline, answer.cost, *map(str, answer.lines), *answer.caveats]
    assert (page.inner_text("#verdict"), page.locator("#answer a").all_inner_texts()) == (answer.sentence, lines)
    assert f"Worse: {SLOWED}: throughput -10.0%" in page.inner_text("#answer")
    assert page.inner_text("#descriptions") == MARKUP
    expect(page.locator("#answer")).to_be_in_viewport(ratio=1)
    assert SLOWED not in page.inner_text("#filtered")

    details = ["last-night", "GPU-hours", "below the floor", "HIP out of memory", "-10.0%", *answer.caveats]
    for link, words in zip(page.locator("#answer a").all(), details, strict=True):
        link.click()
        expect(page.locator(".opened")).to_contain_text(words)
        expect(page.locator(".opened")).to_be_in_viewport()
    assert "gpu=H200" in page.url
    assert SLOWED not in page.inner_text("#filtered")


def test_each_failure_has_its_cause_its_log_and_a_command_to_copy(visit):
    second = CRASHED.replace("/c2", "/c8")
    page = visit(f"#gpu=B200&open=failure:{second}")
    opened = page.locator(".opened")
    assert f"out-of-memory {MARKUP}" in opened.inner_text()
    assert "runs/head/c8/server.log" in opened.inner_text()
    opened.get_by_role("button", name="Copy the command").click()
    assert page.evaluate("navigator.clipboard.readText()").startswith(f"sweepgate run {second} ")
    assert f"sweepgate run {GATE} " in page.inner_text("#failures")
    assert "runs/head/eval.log" in page.inner_text("#failures")


def test_the_best_points_meet_the_limits_and_are_ranked_by_model(visit):
    page = visit("#speed=35")
    assert [(row[0], row[1], row[2], row[-1]) for row in ranked(page, 0)] == [
        ("B200 sglang", "2,880.0", "100%", "tp4, concurrency 16"),
        ("MI355X vllm", "1,300.0", "45%", "tp4, concurrency 4"),
        ("H200 vllm", "1,000.0", "35%", "tp4, concurrency 4"),
    ]
    assert [row[:3] for row in ranked(page, 1)] == [["H200 vllm", "18,000.0", "100%"]]

    page.fill("#speed", "110")
    page.fill("#ttft", "100")
    expect(page.locator("#count")).to_have_text("3 of 12 valid points")
    assert "No point meets the limits on H200 vllm." in page.locator(".ranking").first.inner_text()
    page.locator(".ranking a").first.click()
    expect(page.locator("#points .opened")).to_contain_text(f"{SLOWED}/c1")


def test_the_view_survives_a_reload_back_forward_and_being_sent_on(visit):
    page = visit()
    everything = point_ids(page)
    page.click("#gpu summary")
    page.get_by_label("B200").check()
    page.get_by_label("MI355X").check()
    page.fill("#speed", "50")
    page.press("#speed", "Enter")
    by_id = point_ids(page)
    page.click("#sort-throughput")
    page.locator("#points summary").first.click()
    by_throughput = [f"{SLOWED}/c4", "gamma/1000_100/tp4/c4", f"{SLOWED}/c1", "gamma/1000_100/tp4/c1"]

    def assert_whole_view(some_page):
        expect(some_page.locator("#points summary")).to_have_text(by_throughput)
        expect(some_page.locator("#points details[open].opened summary")).to_have_text(by_throughput[0])
        assert (some_page.input_value("#speed"), some_page.inner_text("#gpu summary")) == ("50", "GPU: B200, MI355X")

    assert_whole_view(page)
    assert_whole_view(visit(f"#{page.url.partition('#')[2]}"))
    page.reload()
    assert_whole_view(page)
    page.evaluate("history.go(-2)")
    expect(page.locator("#points summary")).to_have_text(by_id)
    page.evaluate("history.go(-3)")
    expect(page.locator("#points summary")).to_have_text(everything)
    assert (page.input_value("#speed"), page.locator(":checked, .opened").count()) == ("", 0)
    page.evaluate("history.go(5)")
    assert_whole_view(page)


def test_a_stale_or_hostile_fragment_is_named_and_ignored(visit):
    page = visit("#engine=sglang&gpu=A100")
    assert len(point_ids(page)) == 3
    assert page.inner_text("#ignored").endswith("was ignored: gpu=A100")
    hostile = ["speed=NaN", "ttft=-1", "sort=constructor", "__proto__=1", "%E0%A4%A", 'open="]', "x" * 9000]
    for fragment in [*hostile, f"open={quote(MARKUP)}&model={quote(MARKUP)}"]:
        page.evaluate("location.hash = ''")
        expect(page.locator("#ignored")).to_be_empty()
        page.evaluate("fragment => { location.hash = fragment }", fragment)
        expect(page.locator("#ignored")).to_contain_text("was ignored")
        assert len(point_ids(page)) == 12


def test_the_csv_holds_the_rows_shown_in_their_order_with_units(visit):
    page = visit("#engine=vllm&model=m&speed=40&sort=-speed")
    rows = downloaded_rows(page)
    assert [row["id"] for row in rows] == point_ids(page)
    assert [float(row["speed_per_user (tokens/s)"]) for row in rows] == pytest.approx([130, 100, 65, 50])
    assert float(rows[0]["tput_per_gpu (tokens/s/GPU)"]) == pytest.approx(650)
    assert float(rows[0]["median_ttft (s)"]) == pytest.approx(0.1)
    assert rows[0]["command"] == f"'={MARKUP}"
    without_unit = [heading for heading in rows[0] if not heading.endswith(")")]
    labels = ["id", "curve", "conc", "gpu", "model", "engine", "precision", "workload", "layout"]
    assert without_unit == [*labels, "repeats", "command"]


def test_on_a_phone_in_dark_mode(visit):
    page = visit(charts=True, viewport=PHONE, color_scheme="dark", has_touch=True)
    expect(page.locator("#answer")).to_be_in_viewport(ratio=1)
    page.locator("#answer a", has_text=SLOWED).tap()
    tick = page.locator(".opened .xtick text").first
    expect(tick).to_have_css("fill", "rgb(228, 232, 239)")
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 22, 29)")
    page.tap("#engine summary")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    page.locator(".opened").scroll_into_view_if_needed()
    page.emulate_media(color_scheme="light")
    expect(tick).to_have_css("fill", "rgb(28, 35, 48)")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_by_keyboard_alone(visit):
    page = visit()

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press(*["Tab"] * 5, "Enter")
    expect(page.locator(".opened > summary")).to_be_focused()
    assert SLOWED in page.inner_text(":focus")
    press("Enter")
    expect(page.locator(".opened")).to_have_count(0)

    page.focus("#gpu summary")
    press("Enter", "Tab", "Space", "Tab", "Space", "Escape")
    expect(page.locator("#gpu:not([open]) summary:focus")).to_have_text("GPU: B200, H200")

    page.focus("#download")
    press("Tab", "Tab", "Tab", "Enter", "Enter")
    expect(page.locator("th[aria-sort=ascending] :focus")).to_have_text("Tokens/s per GPU")
    assert point_ids(page)[0] == "alpha/1000_100/tp4/c1"


def test_a_long_report_draws_only_what_is_looked_at(visit, tmp_path):
    rows = [replay_row(1 + conc / 100, conc=conc) for conc in range(1, 121)]
    cli("report", write_rows(tmp_path / "rows.json", *rows), "--history", "history", cwd=tmp_path)
    page = visit("#speed=10&ttft=9000", tmp_path / "report.html", charts=True)
    last_chart = page.locator(".chart").last
    assert (len(point_ids(page)), last_chart.inner_html(), len(downloaded_rows(page))) == (50, "", 120)
    last_chart.scroll_into_view_if_needed()
    expect(last_chart.locator(".point")).to_have_count(120)
    page.get_by_role("button", name="Show more (70 left)").dispatch_event("click")
    assert len(point_ids(page)) == 120


def test_replays_of_unlike_traffic_are_kept_apart_and_a_reused_point_is_marked(visit, tmp_path):
    origin = f"={MARKUP}"
    old = write_rows(tmp_path / "old.json", replay_row(), replay_row(tp=8), replay_row(1.2, tp=2))
    cli("history", "add", old, "--time", "2025-01-01", "--history", "history", cwd=tmp_path)
    reused = replay_row(1.2, tp=2) | {"reused_from": origin}
    new = write_rows(tmp_path / "new.json", replay_row(output=0.7), replay_row(1.1, tp=8, revision="bbb"), reused)
    cli("report", new, "--history", "history", cwd=tmp_path)

    page = visit(path=tmp_path / "report.html")
    headings = set(page.locator("h2").all_inner_texts())
    assert {"Output against the speed of slow replies", "Traffic"} <= headings
    assert "too few runs to tell" in page.inner_text("[data-detail=trends]")
    assert "output throughput -30.0%" in page.inner_text("#answer")
    assert page.locator(".ranking h3").all_inner_texts() == ["m, agentic", "m, agentic, traffic 2"]
    caveats = page.inner_text("[data-detail=caveats]")
    assert "its baseline replayed other traffic: revision aaa against bbb" in caveats
    assert f"its only baseline is the same measurement, made by {origin}" in caveats
    assert page.inner_text("#count") == "3 of 3 valid points, 1 reused"
    assert page.locator("#points td:last-child").all_inner_texts() == [origin, "-", "-"]
    assert downloaded_rows(page)[0]["reused_from"] == f"'{origin}"
