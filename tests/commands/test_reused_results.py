"""What the exports, `compare`, `report` and `history` make of a run that reuses."""

import csv
import json

from helpers import MASTER, small
from made_up import eval_result, plan_of, point_result, score
from sweepgate.inferencex.export import export
from sweepgate.render.report.markdown import render_markdown
from sweepgate.render.results import accuracy_table, speed_table
from sweepgate.results.measurements import run_of
from sweepgate.results.records import Provenance

ODD_ORIGIN = "=1+1 | <b>@someone</b>"


def test_a_run_that_reuses_is_whole_and_its_measurements_count_once(repo, tmp_path):
    first, second, third = (tmp_path / name for name in ("first", "second", "third"))
    repo.commit({MASTER: small("alpha", "tp: 1, conc-list: [1]")})
    repo.run("alpha", "--output", first)
    repo.commit({MASTER: small("alpha", "tp: 1, conc-list: [1, 2]")})
    done = repo.cli("run", "alpha", "--reuse", first, "--output", second)
    assert "Measuring 1 result used" in done.out
    assert "and reusing 1 result saved" in done.out
    rows = json.loads((second / "agg_bmk.json").read_text())
    assert [row.get("reused_from") for row in rows] == [str(first), None]

    repo.commit({"notes.txt": "This changes no measurement."})
    repo.run("alpha", "--reuse", second, "--output", third)
    for base, head in ((second, third), (second / "agg_bmk.json", third / "agg_bmk.json")):
        compared = repo.cli("compare", "--base", base, "--head", head, "--format", "json")
        assert (compared.code, compared.json["verdict"]) == (0, "untested")
        assert list(compared.json["same-measurement"].values()) == [str(first), str(second)]

    repo.cli("history", "add", third, second)
    listed = repo.cli("history", "list", "--format", "json").json
    assert {stored["commit"] for stored in listed} == set(repo.git("rev-list", "-2", "HEAD").split())
    assert "2 points with no baseline but the same measurement" in repo.cli("compare", "--head", third).out

    # The run folders under runs/ are no way around a flag.
    repo.cli("history", "flag", listed[0]["name"], "--reason", "A bad node")
    (repo.path / "runs").mkdir(exist_ok=True)
    first.rename(repo.path / "runs/first")
    planned = repo.cli("run", "alpha", "--dry-run", "--reuse")
    assert (planned.code, "reused from" in planned.out) == (0, False)


def reused_and_measured():
    reused = Provenance(reused_from=ODD_ORIGIN, server="earlier")
    return [point_result(conc=1), point_result(conc=2, provenance=reused), eval_result(score(90), provenance=reused)]


def test_exports_name_the_origin_and_a_spreadsheet_takes_it_as_text(tmp_path):
    export(reused_and_measured(), tmp_path)
    [eval_row] = json.loads((tmp_path / "agg_eval_all.json").read_text())
    assert eval_row["reused_from"] == ODD_ORIGIN
    rows = csv.DictReader((tmp_path / "results.csv").read_text().splitlines())
    assert [row["reused_from"] for row in rows] == ["", f"'{ODD_ORIGIN}", f"'{ODD_ORIGIN}"]


def test_tables_have_a_column_of_origins_only_if_something_was_reused():
    results = reused_and_measured()
    assert [row[-1] for row in speed_table(results).rows] == ["-", ODD_ORIGIN]
    assert [row[-1] for row in accuracy_table(results).rows] == [ODD_ORIGIN]
    assert "Reused from" not in speed_table(results[:1]).headings


def test_a_report_shows_a_measurement_once_and_its_origin_as_text():
    results = reused_and_measured()
    reusing = run_of(plan_of(*results), results, "reusing")
    text = render_markdown([reusing, reusing], None)
    assert text.count("=1+1 &#124; &#60;b&#62;&#64;") == 2
    assert "<b>" not in text
