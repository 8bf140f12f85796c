"""The `sweepgate github` steps, called directly against the API stand-in."""

import json
import re
import shutil

import pytest
import yaml

from github_standin import GitHub, comment_event, pull_request
from helpers import CHANGELOG, MASTER, ROOT, SCRIPT, SETTINGS, config, entry, script, serving, small
from sweepgate.base import limits
from sweepgate.github import api
from sweepgate.github.bots import retitled

NASTY = "$(touch pwned) `id` | <img src=x> [a](http://x) @all\n::error::x"


@pytest.fixture
def github(monkeypatch):
    monkeypatch.setattr(api, "SECOND", 0.001)
    with GitHub() as server:
        yield server
        server.shutdown()


class Sweep:
    """One workflow run, step by step."""

    def __init__(self, repo, github, folder, monkeypatch):
        self.repo, self.github, self.folder, self.set = repo, github, folder, monkeypatch.setenv
        for name, value in {
            "REPOSITORY": "o/r",
            "API_URL": github.url,
            "TOKEN": "stand-in-token",
            "RUN_ID": "100",
        }.items():
            self.set(f"GITHUB_{name}", value)
        for name in ("EVENT_PATH", "OUTPUT", "STEP_SUMMARY"):
            self.set(f"GITHUB_{name}", str(folder / name))

    def step(self, name, output="out"):
        (self.folder / "OUTPUT").write_text("")
        self.done = self.repo.cli(
            "github", name, "--artifacts", self.folder / "artifacts", "--output", self.folder / output
        )
        return {
            m[1]: m[3] for m in re.finditer(r"(?ms)^(\S+)<<(\w+)\n(.*?)\n\2$", (self.folder / "OUTPUT").read_text())
        }

    def event(self, name, event, step="admit"):
        self.set("GITHUB_EVENT_NAME", name)
        (self.folder / "EVENT_PATH").write_text(json.dumps(event))
        request = self.step(step).get("request")
        self.set("SWEEPGATE_REQUEST", request or "")
        return request and json.loads(request)

    def pull(self, *labels, action="synchronize", label="", step="admit", **fields):
        self.github.state["pull"] = pull = pull_request(self.repo.git("rev-parse", "HEAD"), *labels, **fields)
        name = "pull_request" if step == "admit" else "pull_request_target"
        return self.event(name, {"action": action, "label": {"name": label}, "pull_request": pull}, step)

    def comment(self, *words, **options):
        self.github.state["pull"] = self.github.pull or pull_request(
            self.repo.git("rev-parse", "HEAD"), source="fork/r"
        )
        return self.event("issue_comment", comment_event(*words, **options))

    def plan(self):
        shutil.rmtree(self.folder / "artifacts", ignore_errors=True)
        self.outputs = self.step("plan", "artifacts/plan")
        return {p.stem[6:]: json.loads(p.read_text()) for p in sorted((self.folder / "artifacts/plan").glob("shard-*"))}

    def measure(self, job, attempt=1):
        self.set("SWEEPGATE_JOB", job)
        self.set("GITHUB_RUN_ATTEMPT", str(attempt))
        self.step("run", f"artifacts/results/{job[:4]}-{attempt}")

    def finish(self):
        self.step("finish")
        status = self.github.statuses[-1]
        return status["context"], status["state"]


@pytest.fixture
def sweep(repo, github, tmp_path, monkeypatch):
    base = repo.commit({SETTINGS: (ROOT / SETTINGS).read_text(), MASTER: small("alpha") + small("beta")})
    repo.git("update-ref", "refs/remotes/origin/main", base)
    repo.branch(add=entry("alpha", text=NASTY))
    return Sweep(repo, github, tmp_path, monkeypatch)


def running(run_id, number=7, **fields):
    return {
        "id": run_id,
        "status": "in_progress",
        "display_title": f"Sweep of PR {number}",
        "event": "pull_request",
    } | fields


def test_a_push_cancels_the_older_sweep_and_an_unrelated_label_does_not(sweep, github):
    github.runs.extend([running(99), running(98, number=77), running(101)])
    assert sweep.pull("sweep-enabled", "bug", action="labeled", label="bug") is None
    assert github.calls == []
    assert sweep.pull("sweep-enabled")
    assert [call for call in github.writes() if "cancel" in call] == ["POST /actions/runs/99/cancel"]


@pytest.mark.parametrize(
    ("labels", "fields", "message", "state"),
    [
        ([], {}, "Tune", "pending"),
        (["sweep-enabled"], {"draft": True}, "Tune", "pending"),
        (["sweep-enabled"], {}, "Typo [skip-sweep]", "success"),
        (["sweep-enabled", "full-sweep-enabled"], {}, "Tune", "failure"),
    ],
)
def test_what_starts_no_gpu_job_still_reports(sweep, labels, fields, message, state):
    sweep.repo.commit(message=message)
    sweep.pull(*labels, **fields)
    assert sweep.plan() == {}
    assert sweep.finish() == ("sweepgate", state)


def test_leave_to_use_gpus_is_decided_before_the_changes_scripts_run(sweep):
    for source, allowed in (("o/r", "true"), ("fork/r", "false")):
        sweep.pull("sweep-enabled", source=source)
        assert sweep.step("admit")["gpus"] == allowed
    jobs = yaml.safe_load((ROOT / ".github/workflows/sweep.yml").read_text())["jobs"]
    assert all("needs.admit.outputs.gpus == 'true'" in jobs[name]["if"] for name in ("canary", "shard"))


def test_evals_only_does_not_clear_entries_that_have_no_evals(sweep):
    sweep.pull("evals-only")
    assert (sweep.plan(), sweep.finish()) == ({}, ("sweepgate", "pending"))


def test_only_an_edit_of_the_base_branch_starts_a_sweep(sweep):
    event = {"action": "edited", "pull_request": pull_request(sweep.repo.git("rev-parse", "HEAD"))}
    assert sweep.event("pull_request", event | {"changes": {"title": {}}}) is None
    assert sweep.event("pull_request", event | {"changes": {"base": {}}})


def test_a_sweep_that_a_push_replaced_posts_no_failure(sweep, github):
    sweep.pull("sweep-enabled")
    sweep.plan()
    github.pull["head"]["sha"] = "1" * 40
    sweep.finish()
    assert github.comments == []


def test_an_empty_plan_passes_without_a_comment(sweep, github):
    sweep.repo.git("reset", "-q", "--hard", "main")
    sweep.pull()
    assert (sweep.plan(), sweep.outputs["shards"], sweep.finish(), github.comments) == (
        {},
        "[]",
        ("sweepgate", "success"),
        [],
    )


def test_suites_come_from_labels_and_paths(sweep):
    sweep.repo.commit(
        {SETTINGS: "github: {suites: {a: {labels: ci:a, select: alpha}, b: {paths: 'k/*.csv', select: beta}}}"}
    )
    sweep.pull("ci:a")
    assert [leg["id"] for leg in sweep.plan()["1"]] == ["alpha/32_8/tp1"]
    sweep.repo.commit({"k/x.csv": ""})
    sweep.pull()
    assert [leg["id"] for leg in sweep.plan()["1"]] == ["beta/32_8/tp1"]


def test_a_guard_refuses_the_sweep_with_an_annotation(sweep):
    sweep.repo.commit({SCRIPT: script("guard $'50% no\\n::warning::x' false\nserve x")})
    sweep.pull("sweep-enabled")
    assert sweep.plan() == {}
    obeyed = sweep.done.out.rpartition(f"::{sweep.done.out.split()[0].rpartition('::')[2]}::")[2].split("\n")
    assert any(
        line.startswith(f"::error file={SCRIPT},line=3,title=guard::") and "50%25 no%0A" in line for line in obeyed
    )
    assert not any(line.startswith("::warning::x") for line in obeyed)
    assert sweep.finish() == ("sweepgate", "failure")


def test_a_large_plan_is_sharded_with_each_job_once(sweep):
    sweep.repo.commit({MASTER: config("alpha", f"tp: 1, conc-list: {list(range(1, 601))}"), SCRIPT: "self-driven"})
    sweep.pull("full-sweep-enabled")
    shards = sweep.plan()
    assert {name: len(legs) for name, legs in shards.items()} == {"1": 256, "2": 256, "3": 87, "canary": 1}
    assert len({leg["artifact"] for legs in shards.values() for leg in legs}) == 600
    assert sweep.finish() == ("sweepgate", "failure")
    assert len(sweep.github.comments[0]["body"]) <= limits.COMMENT_CHARACTERS


def test_a_missing_point_fails_and_a_retry_runs_only_that(sweep, github, tmp_path):
    sweep.repo.write({MASTER: small("alpha")})
    sweep.repo.commit({SCRIPT: serving(f'--ttft 0.1 --from-conc 2 --fault "$(<{tmp_path}/fault)"')})
    (tmp_path / "fault").write_text("short")
    sweep.pull("non-canary-full-sweep-enabled")
    sweep.plan()
    assert sweep.finish() == ("sweepgate", "failure")
    assert "2 missing" in github.comments[0]["body"]
    sweep.measure("alpha/32_8/tp1")
    assert sweep.finish() == ("sweepgate", "failure")
    (tmp_path / "fault").write_text("")
    sweep.measure("alpha/32_8/tp1", attempt=2)
    assert "/c1" not in sweep.done.out
    assert sweep.finish() == ("sweepgate", "success")
    assert len(github.comments) == 1
    assert [row["conc"] for row in json.loads((tmp_path / "out/agg_bmk.json").read_text())] == [1, 2]


def test_the_comment_leads_with_the_verdict_against_history(sweep, github, tmp_path):
    sweep.repo.write({SCRIPT: serving("--itl 0.02")})
    for night in range(4):
        sweep.repo.run("alpha", "--conc", "1", "--output", folder := tmp_path / f"main-{night}")
        sweep.repo.cli("history", "add", folder)
    sweep.repo.commit({SCRIPT: serving("--itl 0.3"), MASTER: small("alpha")})
    sweep.pull("sweep-enabled")
    sweep.plan()
    sweep.measure("alpha/32_8/tp1")
    assert sweep.finish() == ("sweepgate", "success")
    assert github.comments[0]["body"].splitlines()[1].startswith("## Verdict: worse")
    assert (tmp_path / "out/report.html").exists()


def test_results_of_another_commit_do_not_count(sweep, tmp_path):
    sweep.pull("sweep-enabled")
    sweep.plan()
    sweep.measure("alpha/32_8/tp1")
    [path] = tmp_path.glob("artifacts/results/*/points/*/result.json")
    path.write_text(path.read_text().replace(sweep.outputs["commit"], "0" * 40))
    assert sweep.finish() == ("sweepgate", "failure")


def test_a_replaced_run_does_not_have_the_last_word(sweep, github):
    sweep.pull("sweep-enabled")
    sweep.plan()
    github.statuses.append(github.statuses[0] | {"state": "success", "target_url": "https://x/actions/runs/101"})
    assert sweep.finish() == ("sweepgate", "success")


def test_a_selection_cannot_pass_the_required_status(sweep):
    sweep.comment("/sweep alpha")
    sweep.plan()
    sweep.measure("alpha/32_8/tp1")
    assert sweep.finish() == ("sweepgate (selection)", "success")


@pytest.mark.parametrize(
    ("body", "options", "reason"),
    [
        ("/ci run", {"login": "outsider"}, "needs write access"),
        ("/ci cancel", {"login": "outsider"}, "needs write access"),
        ("/ci run", {"at": "2026-01-01T09:00:00Z"}, "pushed to after your comment"),
        ("/ci run 0123abc", {}, "the head is now"),
        ("/sweep alpha --head-ref evil", {}, "unrecognized arguments"),
        ("/sweep /etc/x.json", {}, "plan file"),
        ("/sweep --help", {}, "unrecognized arguments"),
        ("/ci dance", {}, "the commands are"),
        ("/ci retry", {}, "has not been swept"),
    ],
)
def test_refused_commands_start_nothing(sweep, github, body, options, reason):
    github.runs.append(running(99))
    assert sweep.comment(body, **options) is None
    assert github.writes() == ["POST /issues/7/comments"]
    assert reason in github.comments[0]["body"]


@pytest.mark.parametrize("status", [403, 404, 500])
def test_any_error_of_the_permission_api_is_a_refusal(sweep, github, status):
    github.faults += [("permission", (status, {}, 0))] * api.ATTEMPTS
    assert sweep.comment("/ci run") is None
    assert "did not confirm" in github.comments[0]["body"]


def test_a_push_after_approval_stops_the_sweep_and_starts_none(sweep, github):
    approved = sweep.comment("/ci run")["ref"]
    sweep.set("GITHUB_RUN_ID", "102")
    pushed = sweep.repo.commit({"more": ""})
    github.runs.extend([running(100, event="issue_comment"), running(101, head_sha=pushed)])
    sweep.pull("sweep-enabled", source="fork/r", step="bots")
    assert [call for call in github.writes() if "cancel" in call] == ["POST /actions/runs/100/cancel"]
    assert [(s["sha"], s["state"]) for s in github.statuses] == [(approved, "pending"), (pushed, "pending")]
    sweep.pull("sweep-enabled", source="fork/r")
    assert sweep.plan() == {}
    sweep.comment("/ci retry")
    assert "has not been swept" in github.comments[-1]["body"]


def test_retry_and_cancel(sweep, github):
    sweep.comment("/ci run")
    github.runs.append(running(100))
    sweep.set("GITHUB_RUN_ID", "101")
    assert sweep.comment("/ci cancel") is None
    github.runs[0] |= {"status": "completed", "conclusion": "cancelled"}
    assert sweep.comment("/ci retry") is None
    assert [c for c in github.writes() if "/runs/" in c] == [
        f"POST /actions/runs/100/{v}" for v in ("cancel", "rerun-failed-jobs")
    ]


def test_shell_and_markdown_syntax_stay_text(sweep, github):
    sweep.comment(f"/sweep '{NASTY.splitlines()[0]}'")
    assert sweep.plan() == {}
    sweep.finish()
    assert not re.search(r"<img|\]\(http://x|@all|`id`", github.comments[-1]["body"])
    assert "touch pwned" in github.comments[-1]["body"]
    assert not list(sweep.folder.rglob("pwned"))


def test_the_bots_sync_tags_and_remind_once(sweep, github):
    sweep.repo.commit({".github/CODEOWNERS": "* @someone\n/benchmarks/ @org/serving\n"})
    github.comments.extend(
        {"id": n, "body": "<!-- sweepgate:reminder run 1 -->\n", "user": {"type": "User"}} for n in range(3)
    )
    for _ in range(2):
        sweep.pull("ATOM", "bug", title="[atom] [WIP] Tune $(id)", step="bots")
        assert github.pull["title"] == "[vLLM] [WIP] Tune $(id)"
        assert [label["name"] for label in github.pull["labels"]] == ["bug", "vLLM"]
    [reminder] = github.comments[3:]
    assert all(
        text in reminder["body"] for text in ("vllm-project/recipes", "ci:sglang", "alpha: @org/serving @someone")
    )
    sweep.pull("no-auto-title", title="[ATOM] Tune", step="bots")
    assert github.pull["title"] == "[ATOM] Tune"


def test_only_our_own_leading_tags_are_replaced():
    assert retitled("[tune][CI][gfx950] Fix a[CI]", ["Docs"], ["CI", "Docs"]) == "[Docs] [tune][gfx950] Fix a[CI]"


def test_the_client_waits_out_limits_and_retries_only_what_is_safe(github, monkeypatch):
    monkeypatch.setattr(api, "TIMEOUT", 0.3)
    client = api.Api(github.url, "o/r", "stand-in-token")
    github.comments.extend(range(5))
    spent = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1"}
    github.faults += [("GET", fault) for fault in [(429, {"retry-after": "1"}, 0), (403, spent, 0), (200, {}, 0.6)]]
    assert list(client.pages("/issues/7/comments")) == [0, 1, 2, 3, 4]
    github.faults += [("POST", (502, {}, 0)), ("GET", (403, {}, 0))]
    with pytest.raises(api.ApiError, match="502"):
        client.write("POST", "/issues/7/comments", {"body": "once"}, repeatable=False)
    with pytest.raises(api.ApiError, match="403"):
        client.get("/pulls/7")


def test_no_workflow_puts_an_expression_in_a_script():
    for path in ROOT.glob(".github/[aw]*/**/*.yml"):
        data = yaml.safe_load(path.read_text())
        steps = [step for job in data.get("jobs", {"": data.get("runs")}).values() for step in job.get("steps", ())]
        assert steps
        assert not [step for step in steps if "${{" in step.get("run", "")]


def test_init_sets_up_an_empty_repository_and_overwrites_nothing(empty_repo):
    empty_repo.write({"benchmarks/sweepgate.sh": (ROOT / "benchmarks/sweepgate.sh").read_text() + "# mine\n"})
    done = empty_repo.cli("init")
    assert "kept       benchmarks/sweepgate.sh" in done.out
    assert "benchmarks/sweepgate.sh differs" in done.err
    assert empty_repo.read("benchmarks/sweepgate.sh").endswith("# mine\n")
    assert empty_repo.read(".github/workflows/sweep.yml") == (ROOT / ".github/workflows/sweep.yml").read_text()
    assert empty_repo.cli("run", "*", "--dry-run", "--format", "json").json["server-starts"] == 1
    assert "wrote" not in empty_repo.cli("init").out


def test_init_lists_what_it_supersedes_in_a_fork_and_swaps_it_on_request(repo):
    old = {".github/workflows/run-sweep.yml": "run: utils/process_changelog.py\nuses: ./.github/workflows/tmpl.yml"}
    old |= {".github/workflows/tmpl.yml": "", "utils/process_changelog.py": "old"}
    repo.write(old | {".github/workflows/lint.yml": "# not utils/process_changelog.py"})
    changelog = repo.read(CHANGELOG)
    assert {
        line.split()[1] for line in repo.cli("init").out.splitlines() if line.startswith("superseded")
    } == old.keys()
    assert "would be lost" in repo.cli("init", "--replace").err
    repo.commit()
    assert repo.cli("init", "--replace").code == 0
    assert sorted(path.stem for path in repo.path.glob(".github/workflows/*")) == [
        "lint",
        "sweep",
        "sweep-bots",
        "sweep-shard",
    ]
    assert ("sweepgate" in repo.read("utils/process_changelog.py"), repo.read(CHANGELOG)) == (True, changelog)
