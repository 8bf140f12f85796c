"""The report's trends in a real browser: on a phone, in dark mode."""

import shutil

from playwright.sync_api import sync_playwright

from helpers import CHANGELOG, entry, require
from made_up import SETUP, measurement, run
from sweepgate.base.git import Git
from sweepgate.config.project import Project
from sweepgate.config.settings import Margins
from sweepgate.config.tree import Tree
from sweepgate.experiments.causes import timeline_of
from sweepgate.render.report.html import render_html

MARKUP = "<b>Halve</b> the batch"
LINK = "https://github.com/o/r/pull/7"
STEP_NIGHT = 8


def report_with_trends(repo, path):
    """beta's TPOT steps up at its lowest concurrency alone. alpha drifts for the better, and quiet stays level."""
    good = repo.git("rev-parse", "HEAD")
    entries = entry("beta", text=MARKUP) + entry("beta", text="Another", link="see the wiki")
    bad = repo.commit({CHANGELOG: repo.read(CHANGELOG) + entries}, "Halve the batch")
    runs = []
    for night in range(14):
        wobble = 1 + (night * 5 % 14) / 10_000
        tpot = 0.02 if night < STEP_NIGHT else 0.025
        points = (
            measurement("alpha/1k1k/tp8", 4, throughput=100 * 1.01**night),
            measurement("beta/1k1k/tp8", 4, throughput=200 * wobble, tpot=tpot * wobble),
            measurement("beta/1k1k/tp8", 64, throughput=900 * wobble, tpot=0.05),
            measurement("quiet/1k1k/tp8", 4, throughput=300 * wobble, setup=SETUP.model_copy(update={"gpu": "other"})),
        )
        runs.append(run(*points, on=night, commit=good if night < STEP_NIGHT else bad))
    timeline = timeline_of(runs[-1:], runs[:-1], Margins(), Project(Tree(Git(repo.path))))
    path.write_text(render_html(runs[-1:], None, timeline))
    return f"sweepgate bisect beta/1k1k/tp8/c4 --by tpot --good {good[:12]} --bad {bad[:12]}"


def test_a_step_is_marked_with_its_levels_commit_and_entry(repo, tmp_path):
    require(shutil.which("chromium"), "Chromium")
    command = report_with_trends(repo, tmp_path / "report.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(offline=True, color_scheme="dark", viewport={"width": 390, "height": 700})
        problems = []
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.goto((tmp_path / "report.html").as_uri() + "#open=trends")

        titles = ["beta/1k1k/tp8/c4: TPOT", "alpha/1k1k/tp8/c4: throughput"]
        assert page.locator(".over-time h3").all_inner_texts() == titles
        step = page.locator(".trend").first
        marks = step.locator(".annotation-text")
        marks.first.wait_for()
        assert marks.all_text_contents() == ["step +25.0%", "20.0", "25.0"]
        # The chart takes its colours from the page, and so from the dark scheme.
        assert marks.first.evaluate("mark => getComputedStyle(mark).fill") == page.evaluate(
            "getComputedStyle(document.querySelector('.trend .worse')).color"
        )
        for words in ("from 20.0 ms to 25.0 ms", MARKUP, "(see the wiki)", command):
            assert words in step.inner_text()
        assert [link.get_attribute("href") for link in step.locator("dd a").all()] == [LINK]
        assert page.evaluate("document.documentElement.scrollWidth") <= 390

        quiet = page.locator("[data-detail=quiet-trends]")
        assert (quiet.inner_text(), quiet.locator(".chart").count()) == ("1 curve with no step or drift", 0)
        quiet.locator("summary").click()
        quiet.locator(".chart").scroll_into_view_if_needed()
        quiet.locator(".js-plotly-plot").wait_for()

        page.goto((tmp_path / "report.html").as_uri() + "#gpu=OTHER")
        page.locator(".trend").first.wait_for(state="detached")
        assert problems == []
