"""The verdict in the status and the comment, and what `/ci confirm` makes of it. Plans and results are made up."""

import base64
import hashlib
import json
import re
import shutil
import zlib

import pytest
import yaml

from github_rig import HEAD, github, policy_data, workflow_for, write_results
from github_standin import comment_event, pull_request, status_from, sweep_run
from helpers import SETTINGS
from sweepgate.base import limits
from sweepgate.base.files import file_name, write_atomically, write_json
from sweepgate.base.git import Git
from sweepgate.config.master import Topology
from sweepgate.config.project import Project
from sweepgate.config.settings import Margins
from sweepgate.config.tree import Tree
from sweepgate.github import finish as finish_step
from sweepgate.github.admit import admit
from sweepgate.github.decision import Decision
from sweepgate.github.ending import Ending, VerdictText
from sweepgate.github.ending_text import confirmation_markdown, sweep_markdown
from sweepgate.github.pairing import Pairing
from sweepgate.github.request import Request
from sweepgate.github.state_changes import after_confirmation
from sweepgate.github.sweep_state import CurveState, SweepState, state_in, state_marker
from sweepgate.inferencex.reading import read_folder
from sweepgate.plan.curves import Curve
from sweepgate.plan.jobs import Job, Plan, Point
from sweepgate.render.tables import Table
from sweepgate.results.history import History
from sweepgate.verdict.comparison import Change, Comparison

__all__ = ["github", "workflow_for"]

BASE = "ba5e0000" * 5
A = "a/32_8/tp1"
B = "b/32_8/tp1"
# The only curve with a second point, which history lacks.
WIDE = "wide/32_8/tp1"

# How many times as slow as the base the head is, in each of three pairs.
SAME = (1.0001, 0.9999, 1.0002)
SLOW = (1.5, 1.501, 1.499)
# The intervals of these span the margin. The first centres on no change, and the second on a loss of a tenth.
NOISY = (0.9, 1.1, 1.01)
NOISY_LOSS = (0.95, 1.3, 1.1)


def job_of(curve_id, *, with_eval=False):
    key = curve_id.partition("/")[0]
    names = {"image": "i", "model": key, "model_prefix": key, "precision": "fp8", "framework": "vllm", "runner": "lab"}
    curve = Curve(id=curve_id, config_key=key, isl=32, osl=8, topology=Topology(tp=1), **names)
    concs = [1, 2] if curve_id == WIDE else [1]
    points = [Point(id=curve.point_id(conc), conc=conc) for conc in concs]
    evals = [Point(id=curve.eval_id(1), conc=1)] if with_eval else []
    return Job(
        id=curve_id, config_key=key, runner="lab", driver="sweepgate", gpus=1, points=points, evals=evals, curve=curve
    )


def plan_of(commit, curves, **options):
    return Plan(commit=commit, jobs=[job_of(curve, **options) for curve in curves])


def remove_figures(path):
    result = json.loads(path.read_text())
    del result["load"]
    path.write_text(json.dumps(result))


class Pull:
    """A pull request whose runs go straight from `admit` to `finish`. History has one run of each curve."""

    def __init__(self, github, workflow_for, folder, monkeypatch):
        self.github = github
        self.workflow_for = workflow_for
        self.folder = folder
        self.artifacts = folder / "artifacts"
        self.monkeypatch = monkeypatch
        self.run_id = 100
        github.pull = pull_request(HEAD, "sweep-enabled")
        self.set_policy(fail_on_worse=True)

        plan = plan_of(BASE, [A, B, WIDE]).as_data()
        write_json(folder / "main/plan.json", plan)
        write_results(folder / "main", plan, [f"{A}/c1", f"{B}/c1", f"{WIDE}/c1"], minute=-60, fingerprint="main")
        History.of(self.project).add(read_folder(folder / "main"))

    def set_policy(self, **changes):
        settings = {"history": "history", "github": policy_data(**changes)}
        write_atomically(self.folder / SETTINGS, yaml.safe_dump(settings, sort_keys=False))
        self.project = Project(Tree(Git(self.folder)))

    def start(self, event_name, event):
        self.run_id += 1
        self.monkeypatch.setenv("GITHUB_RUN_ID", str(self.run_id))
        self.workflow = self.workflow_for(event_name, event)
        self.request = admit(self.workflow, self.project.settings.github)
        self.github.runs.append(sweep_run(self.run_id))
        shutil.rmtree(self.artifacts, ignore_errors=True)
        return self.request

    def plan(self, plan, **decision):
        write_json(self.artifacts / "plan/plan.json", plan.as_data())
        write_json(self.artifacts / "plan/decision.json", Decision(**{"action": "run"} | decision).as_data())

    def finish(self):
        """Returns the status's state and the verdict with which its text starts."""
        finish_step.finish(self.workflow, self.project, self.request, self.artifacts, self.folder / "out")
        self.github.runs[-1]["status"] = "completed"
        return self.github.statuses[-1]["state"], self.description.split()[0].rstrip(";")

    def sweep(self, slowdowns, *, partial=False, gate=None, **options):
        """A curve whose slowdown is None is planned and not delivered. `gate` is the status of each curve's eval."""
        self.start("pull_request", {"action": "synchronize", "pull_request": self.github.pull})
        plan = plan_of(HEAD, slowdowns, with_eval=bool(gate))
        self.plan(plan, partial=partial)
        for curve, slowdown in slowdowns.items():
            if slowdown:
                points = [f"{curve}/c1", f"{curve}/c2"]
                write_results(self.artifacts, plan.as_data(), points, slowdown=slowdown, **options)
            if gate:
                write_results(self.artifacts, plan.as_data(), [f"{curve}/c1/eval"], status=gate)
        return self.finish()

    def comment(self, body="/ci confirm", **options):
        return self.start("issue_comment", comment_event(body, **options))

    def confirm(self, slowdowns, **options):
        assert self.comment(), self.reply
        self.plan(plan_of(HEAD, slowdowns))
        pairing = Pairing(repeats=3, base=plan_of(BASE, slowdowns), head_ids={curve: curve for curve in slowdowns})
        write_json(self.artifacts / "plan/pairing.json", pairing.as_data())
        self.deliver_pairs(slowdowns, **options)
        return self.finish()

    def deliver_pairs(self, slowdowns, attempt=1, **options):
        for curve, of_repeats in slowdowns.items():
            for repeat, slowdown in enumerate(of_repeats, 1):
                folder = self.artifacts / f"result-{curve[0]}-{attempt}"
                # The node drifts a little, so that no two results are copies.
                pace = 1 + repeat / 1000
                base = plan_of(BASE, [curve]).as_data()
                write_results(folder / f"base-{repeat}", base, slowdown=pace, attempt=attempt)
                if slowdown:
                    head = plan_of(HEAD, [curve]).as_data()
                    write_results(folder / f"head-{repeat}", head, slowdown=pace * slowdown, attempt=attempt, **options)

    def offered(self):
        return [curve.id for curve in state_in(self.body).open_curves]

    @property
    def description(self):
        return self.github.statuses[-1]["description"]

    @property
    def body(self):
        [body] = [comment["body"] for comment in self.github.comments if comment["body"].startswith("<!--")]
        return body

    @property
    def reply(self):
        return self.github.comments[-1]["body"]


@pytest.fixture
def pull(github, workflow_for, tmp_path, monkeypatch):
    monkeypatch.setattr(finish_step, "render_html", lambda *_, **__: "")
    return Pull(github, workflow_for, tmp_path, monkeypatch)


def test_a_sweep_names_its_baseline_offers_a_confirmation_and_does_not_call_worse_a_pass(pull):
    pull.set_policy()
    (pull.folder / "history/runs/20251231-235959-broken.json").write_text("{")
    assert pull.sweep({A: 2, B: 1.0001}) == ("success", "worse")
    assert pull.description == f"worse (1 of 2 curves: {A}, throughput -50.0%); 2 of 2 planned results delivered"
    assert "(ba5e0000ba5e, 2025-12-31)" in pull.body
    assert f"\n- **Worse:** `{A}`: throughput -50.0%, TPOT +100.0%" in pull.body
    assert "History's file runs/20251231-235959-broken.json" in pull.body.partition("<details>")[0]
    assert "passed" not in pull.body
    assert "does not fail the status" in pull.body
    assert "Comment `/ci confirm` to settle" in pull.body
    assert "| runs/20251231-235959-broken.json | this file of history is left out" in pull.body


def test_a_result_that_claims_to_be_good_and_has_no_figures_fails(pull):
    pull.set_policy()
    pull.sweep({A: 1.0001})
    [path] = pull.artifacts.glob("points/*/result.json")
    remove_figures(path)
    assert pull.finish() == ("failure", "worse")
    assert pull.description.endswith("1 of 1 planned result delivered, 1 without usable figures")
    assert f"- **Failed:** `{A}/c1`: it holds no figures." in pull.body


def test_a_failure_names_its_artifact_and_the_command_for_its_commit(pull):
    pull.sweep({A: 1}, status="failed", attempt=2)
    [path] = pull.artifacts.glob("points/*/result.json")
    result = json.loads(path.read_text())
    result["failure"]["log"] = "servers/a/server.log"
    path.write_text(json.dumps(result))
    pull.finish()
    top = pull.body.partition("<details>")[0]
    assert f"  - Log: `result-{file_name(A)}-2/servers/a/server.log`" in top
    assert f"  - Reproduce: `sweepgate run {A}/c1 --head-ref {HEAD[:12]} --no-evals`" in top


def test_a_confirmed_loss_fails_only_with_the_setting_and_cannot_be_rolled_again(pull):
    assert pull.sweep({A: 2}) == ("failure", "worse")
    assert "/ci retry" not in pull.body
    assert pull.confirm({A: SLOW}) == ("failure", "worse")
    top, _, below = pull.body.partition("<summary>The sweep before it")
    assert f"| {A} | worse | worse | settled by the pairs of this run |" in top
    assert f"| {A} | throughput | -33.3% |" in top
    assert re.search(rf"\*\*Worse:\*\* `{A}`: throughput -33.3%.* Settled by the pairs of this run.", top)
    assert f"| {A} | throughput | -50.0% |" in below
    assert "/ci confirm" not in pull.body

    pull.set_policy()
    assert pull.finish() == ("success", "worse")
    assert "passed" not in pull.body
    assert pull.body.count("-50.0% |") == below.count("-50.0% |")

    assert pull.comment() is None
    assert "nothing to confirm" in pull.reply

    # A lucky sweep of the same commit changes nothing, but another commit starts afresh.
    pull.set_policy(fail_on_worse=True)
    assert pull.sweep({A: 0.5}) == ("failure", "worse")
    assert f"| {A} | worse | worse | settled by the pairs of run 102 |" in pull.body
    assert f"- **Worse:** `{A}`: settled by the pairs of run 102." in pull.body
    assert "**Better:**" not in pull.body
    pull.plan(plan_of(HEAD, [A]), action="wait", reason="it has no label")
    assert pull.finish() == ("failure", "worse")
    pull.request = pull.request.model_copy(update={"ref": BASE})
    pull.plan(plan_of(BASE, [A]), action="skip", reason="skipped")
    assert pull.finish() == ("success", "Not")


def test_a_refuted_loss_turns_the_status_green(pull):
    assert pull.sweep({A: 2, B: 0.5}) == ("failure", "worse")
    assert pull.offered() == [A]
    assert pull.confirm({A: SAME}) == ("success", "better")
    assert pull.github.statuses[-2]["description"] == "worse so far; confirming 1 curve against the merge base"
    assert pull.offered() == []


def test_an_undecided_curve_is_offered_again_and_stays_worse_while_its_pairs_show_the_loss(pull):
    pull.sweep({A: 2, B: 2})
    assert pull.confirm({A: NOISY_LOSS, B: SAME}) == ("failure", "worse")
    assert pull.offered() == [A]
    assert pull.confirm({A: NOISY}) == ("success", "inconclusive")
    assert "Comment `/ci confirm` to settle 1 curve" in pull.body
    assert pull.confirm({A: SAME}) == ("success", "equivalent")
    assert pull.body.count("<summary>The sweep before it") == 1
    assert f"| {B} | worse | equivalent | settled by the pairs of run 102 |" in pull.body


@pytest.mark.parametrize(("of_point", "verdict"), [(-0.25, "worse"), (-0.01, "inconclusive")])
def test_a_worse_that_rests_on_one_point_stays_while_its_pairs_show_the_loss(of_point, verdict):
    def change(name, size):
        unsure = {"interval": (-0.4, 0.1), "verdict": "inconclusive", "pairs": 3}
        return Change.model_construct(id=name, metric="throughput", change=size, **unsure)

    comparison = Comparison.model_construct(
        margins=Margins(),
        curves=[change(A, -0.005)],
        points=[change(f"{A}/c1", of_point)],
        curve_verdicts={A: "inconclusive"},
        lost={},
        notes=(),
    )
    state = SweepState.model_construct(curves=[CurveState(id=A, first_verdict="worse", verdict="worse", concs=[1])])
    [curve] = after_confirmation(state, comparison, with_gaps=[], repeats=3, run_id=2).curves
    assert curve.verdict == verdict


def test_a_curve_that_was_not_rerun_keeps_its_verdict(pull):
    pull.sweep({A: 2, B: 2})
    assert pull.confirm({A: SAME}) == ("failure", "worse")
    assert f"| {B} | worse | worse | not rerun: the merge base lacks" in pull.body
    assert "1 is within the margins. Paired runs have settled 1 curve, and left 1 unsettled." in pull.body
    assert f"- **Worse:** `{B}`: not rerun: the merge base lacks" in pull.body
    assert pull.offered() == []


def test_no_confirmation_mends_the_delivery_of_the_sweep(pull):
    pull.set_policy()
    assert pull.sweep({A: 2, B: None}) == ("failure", "worse")
    assert pull.confirm({A: SAME}) == ("failure", "worse")
    assert pull.description.endswith("1 of 2 planned results delivered, 1 missing")
    assert "Comment `/ci run`" in pull.body

    # This curve has never worked, so it is no loss, but it leaves no room for good news.
    pull.sweep({A: 2, "new/32_8/tp1": None})
    assert pull.confirm({A: SAME}) == ("failure", "inconclusive")
    pull.sweep({A: 2}, gate="failed")
    assert pull.confirm({A: SAME}) == ("failure", "inconclusive")


def test_a_pending_status_stays_pending(pull):
    pull.sweep({A: 2}, partial=True)
    assert pull.confirm({A: SAME}) == ("pending", "equivalent")
    assert pull.description.endswith("1 of 1 planned result delivered; for the new entries, comment /ci run")


def test_a_missing_repeat_fails_until_one_attempt_delivers_every_pair(pull):
    pull.set_policy()
    pull.sweep({A: 2})
    assert pull.confirm({A: (*SAME[:2], None)}) == ("failure", "worse")
    assert "5 of 6 paired and 1 of 1 planned result delivered" in pull.description
    assert f"| head-3 | {A}/c1 | missing |" in pull.body
    assert "/ci retry" in pull.body
    assert pull.offered() == [A]

    # Together the two attempts have all six, but they may be from two nodes.
    pull.deliver_pairs({A: (None, *SAME[1:])}, attempt=2)
    assert pull.finish() == ("failure", "worse")
    pull.deliver_pairs({A: SAME}, attempt=3)
    assert pull.finish() == ("success", "equivalent")


def test_a_gap_in_one_point_of_the_base_settles_nothing(pull):
    pull.sweep({WIDE: 2})
    [curve] = state_in(pull.body).curves
    assert (curve.concs, curve.untested_concs) == ((1,), (2,))

    pull.confirm({WIDE: SAME})
    [point] = pull.artifacts.glob("*/base-2/points/*c2*")
    shutil.rmtree(point)
    assert pull.finish() == ("failure", "worse")
    assert pull.offered() == [WIDE]


def test_an_incomplete_confirmation_can_show_a_loss_and_never_good_news(pull):
    pull.set_policy()
    assert pull.sweep({A: 0.99, B: 0.5}) == ("success", "better")
    assert pull.confirm({A: ()}) == ("failure", "inconclusive")

    # The head lost a point that its merge base delivered. That is not held against a later, whole confirmation.
    assert pull.confirm({A: (*SAME[:2], None)}) == ("failure", "worse")
    assert state_in(pull.body).verdict == "better"
    pull.confirm({A: (*SLOW[:2], None)})
    assert state_in(pull.body).verdict == "worse"

    pull.confirm({A: SAME})
    [path] = pull.artifacts.glob("*/head-2/points/*/result.json")
    remove_figures(path)
    assert pull.finish() == ("failure", "worse")
    assert pull.description.endswith("some pairs have no usable figures")


def test_a_doubt_about_a_curve_that_was_not_rerun_still_bars_good_news(pull):
    pull.sweep({A: 2, B: 0.5}, probed=False)
    assert pull.confirm({A: SAME}) == ("success", "inconclusive")


def test_results_of_the_wrong_commit_and_copies_of_one_result_refute_nothing(pull):
    pull.sweep({A: 2})
    assert pull.confirm({A: SAME}, commit=BASE) == ("failure", "worse")
    assert "another commit or recipe" in pull.body

    for repeat in (1, 2, 3):
        write_results(pull.artifacts / f"result-a-1/head-{repeat}", plan_of(HEAD, [A]).as_data(), slowdown=1.0015)
    assert pull.finish() == ("failure", "worse")
    assert pull.offered() == [A]


def test_a_confirmation_that_was_not_planned_fails_and_can_be_asked_for_again(pull):
    pull.set_policy()
    pull.sweep({A: 2})
    pull.comment()
    assert pull.finish() == ("failure", "worse")
    assert "not confirmed, as planning did not finish" in pull.description

    pull.set_policy(confirm_repeats=4)
    assert pull.confirm({A: SAME}) == ("failure", "worse")
    pull.set_policy()
    assert pull.confirm({A: SAME}) == ("success", "equivalent")


@pytest.mark.parametrize(("gate", "verdict"), [(None, "inconclusive"), ("ok", "equivalent")])
def test_an_unprobed_head_is_good_news_only_if_the_sweep_evaluated_it(pull, gate, verdict):
    pull.sweep({A: 2}, gate=gate, probed=False)
    assert pull.confirm({A: SAME}, probed=False) == ("success", verdict)


def test_who_may_confirm_and_when(pull, github):
    def refusal(*body, **options):
        assert pull.comment(*body, **options) is None
        return pull.reply

    assert "has no sweep on record" in refusal()
    pull.sweep({A: 0.5})
    assert "no curve is worse or inconclusive" in refusal()
    pull.sweep({A: 2})
    sweep = github.runs[-1]

    assert "needs write access" in refusal(login="outsider")
    assert "the head is now 0123abcd0123" in refusal("/ci confirm 0123abd")
    assert "the commands are" in refusal("/ci confirm now")
    sweep["status"] = "in_progress"
    assert "is still being swept" in refusal()
    sweep["status"] = "completed"

    github.pull = pull_request("f" * 40)
    assert "the head has moved from 0123abcd0123 to ffffffffffff" in refusal()
    github.pull = pull_request(HEAD, source="fork/r")
    assert f"\n    /ci confirm {HEAD}" in refusal()
    github.pull = pull_request(HEAD)

    github.runs[-1]["status"] = "completed"
    github.statuses.append(status_from(github.runs[-1]["id"], HEAD))
    assert "ended without a report" in refusal()
    github.statuses.pop()

    [comment] = [comment for comment in github.comments if comment["body"] == pull.body]
    comment["user"] = {"login": "author", "type": "User"}
    assert "has no sweep on record" in refusal()
    comment["user"] = {"login": "github-actions[bot]", "type": "Bot"}

    body = comment["body"]
    newer = base64.b64encode(zlib.compress(b'{"version": 2}')).decode()
    for encoded, cause in [("AAAA", "it is damaged"), (newer, "format version 2")]:
        comment["body"] = f"{body}\n<!-- sweepgate:state {encoded} -->"
        assert cause in refusal()
    comment["body"] = body

    github.pull = pull_request(HEAD, source="fork/r")
    request = pull.comment(f"/ci confirm {HEAD}")
    assert (request.ref, request.can_report, request.may_use_gpus) == (HEAD, True, True)
    assert Request.model_validate_json(request.as_json()).confirmation.state == state_in(body)


def state_of(curves):
    """With ids that compress worse than real ones do."""
    states = []
    for number in range(curves):
        digits = hashlib.sha256(bytes(number)).hexdigest()
        name = f"model{digits[:8]}-fp8-mi355x-sglang/8k1k/tp8-ep8-dpa-mtp-{digits[8:14]}"
        concs = [4 * 2**power for power in range(1 + int(digits[14], 16) % 8)]
        states.append(CurveState(id=name, first_verdict="worse", verdict="worse", concs=concs))
    return SweepState(commit=HEAD, sweep_run=1, last_run=1, delivery="success", summary="", curves=states)


def test_600_curves_fit_a_comment_and_their_tables_leave_the_problems_their_room(workflow_for):
    state = state_of(600)
    marker = state_marker(state)
    assert state_in("Text" + marker) == state
    assert state_in(marker + "\nText") is None
    assert state_marker(state_of(3000)) == ""

    def long_table(word, rows):
        return Table(("Point", "Cause"), [(f"{word} {number}", "é" * 30) for number in range(rows)])

    sections = {f"Table {number}": long_table("change", 2000) for number in range(9)}
    verdict = VerdictText("worse", "worse " * 1000, "worse")
    ending = Ending("failure", "summary", state, {"Problems": long_table("problem", 200)}, sections, verdict)
    workflow = workflow_for("pull_request", {})
    room = limits.COMMENT_CHARACTERS - len(marker)
    swept = sweep_markdown(workflow, HEAD, ending, room)
    confirmed = confirmation_markdown(workflow, ending, swept, room)
    assert "| problem 199 |" in swept
    assert "| problem 199 |" in confirmed.partition("<summary>The sweep before it")[2]
    for text in (swept, confirmed):
        assert room - 2000 < len(text.encode()) < room - len("<!-- sweepgate:sweep run 12345678901234567890 -->\n")


@pytest.mark.parametrize(
    ("full_length", "short_length", "label", "verdict", "instruction"),
    [
        # What follows the verdict is "; 2 of 2 delivered; for the new entries, add L", which has 46 characters.
        (94, 10, "L", "f" * 94, "add L"),
        (95, 94, "L", "s" * 94, "add L"),
        (95, 95, "L", "worse", "add L"),
        (95, 95, "L" * 90, "worse", "add " + "L" * 90),
        (95, 95, "L" * 91, "worse", "comment /ci run"),
    ],
)
def test_the_status_keeps_the_verdict_the_count_and_an_instruction(
    full_length, short_length, label, verdict, instruction
):
    text = VerdictText("worse", "f" * full_length, "s" * short_length)
    ending = Ending("pending", "2 of 2 delivered", state_of(0), {}, verdict=text, how_to_sweep=f"add {label}")
    assert ending.description == f"{verdict}; 2 of 2 delivered; for the new entries, {instruction}"


@pytest.mark.parametrize(("suspected_loss", "verdict"), [(False, "better"), (True, "inconclusive")])
def test_a_gain_elsewhere_does_not_hide_a_suspected_loss(suspected_loss, verdict):
    curve = CurveState(id=A, first_verdict="worse", verdict="inconclusive", concs=[1], suspected_loss=suspected_loss)
    assert state_of(0).model_copy(update={"curves": (curve,), "others": {"better": 1}}).verdict == verdict
