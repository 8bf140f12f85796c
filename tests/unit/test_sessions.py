"""What is stored for a step, what is retried, and what is skipped."""

from decimal import Decimal

import pytest

from made_up import LOAD, curve, score
from made_up_jobs import FakeClock, context, job, session, statuses, step, stored
from sweepgate.base.gpus import Reading
from sweepgate.config.settings import Retries, Settings
from sweepgate.results.loads import read_load
from sweepgate.results.records import Diagnosis, Failure
from sweepgate.run import job as job_module
from sweepgate.run.drivers.sweepgate import SweepgateDriver
from sweepgate.run.gates import accuracy_of
from sweepgate.run.out_of_memory import skip_beyond_memory
from sweepgate.run.outcome import Outcome, PhaseError
from sweepgate.run.retries import RetryBudget

JOB = job(evals=[4])
STEPS = [step(task) for task in JOB.tasks]
OUT_OF_MEMORY = Outcome("failed", Failure(phase="start", message="", diagnosis=Diagnosis(out_of_memory=True)))


def logging(of_session, text, name="server.log"):
    log = of_session.logs.folder / name
    log.parent.mkdir(exist_ok=True)
    with log.open("a") as file:
        file.write(f"{text}\n")
    return log


@pytest.mark.parametrize(
    ("advice", "most", "retries", "pause"),
    [("no", 5, 0, 0), ("node", 5, 0, 0), ("once", 5, 1, 0), ("once", 0, 0, 0), ("wait", 5, 5, 7), ("wait", 0, 0, 7)],
)
def test_how_often_each_advice_is_retried(advice, most, retries, pause):
    budget = RetryBudget(Retries(most=most, pause=7))
    first, second = JOB.points[:2]
    assert sum(budget.take(first, advice) for _ in range(9)) == retries
    assert (budget.used_by(first), budget.used_by(second), budget.pause_seconds(advice)) == (retries, 0, pause)


@pytest.fixture
def run_failing(tmp_path, monkeypatch):
    """Runs JOB with a driver whose first `times` starts log a line and fail. Returns the context and the pauses."""

    def run(line, times):
        clock = FakeClock(0)
        starts = []

        def drive(driver, of_session, steps):
            starts.append(steps)
            if len(starts) <= times:
                raise PhaseError("start", "the server exited", logging(of_session, line))
            for each in steps:
                of_session.finish(each, Outcome("ok"))

        monkeypatch.setattr(SweepgateDriver, "run", drive)
        monkeypatch.setattr(job_module, "time", clock)
        monkeypatch.setattr(job_module, "read_gpus", list)
        of_context = context(tmp_path, JOB)
        job_module.run_job(of_context, JOB, STEPS)
        return of_context, clock.now

    return run


@pytest.mark.parametrize(
    ("line", "times", "status", "retries", "paused"),
    [
        ("who knows", 1, "failed", 0, 0),
        ("EADDRINUSE", 1, "ok", 1, 0),
        ("EADDRINUSE", 2, "failed", 1, 0),
        ("Stale file handle", 2, "ok", 2, 120),  # two pauses of the default 60 seconds
        ("Stale file handle", 3, "failed", 2, 120),
        ("CUDA_ERROR_ILLEGAL_ADDRESS", 1, "failed", 0, 0),  # under load it would be retried
    ],
)
def test_a_failed_start_is_retried_as_its_log_advises(run_failing, line, times, status, retries, paused):
    run, seconds = run_failing(line, times)
    assert statuses(run) == [status] * 4
    assert (stored(run)[0].provenance.retries, seconds) == (retries, paused)


def test_a_start_that_runs_out_of_memory_fails_one_point_and_skips_the_rest(run_failing):
    run, _ = run_failing("HIP out of memory", 1)
    assert statuses(run) == ["failed", "skipped", "skipped", "skipped"]
    assert stored(run)[1].failure.message == "concurrency 1 ran out of memory; none worked"


def test_skipping_starts_at_the_lowest_concurrency_that_ran_out(tmp_path):
    earlier = job(concs=[1, 2, 8, 32], id="earlier")
    later = job(concs=[7, 9], evals=[8], id="later")
    run = context(tmp_path, earlier, later)
    for task, outcome in zip(earlier.points, [Outcome("ok"), Outcome("ok"), OUT_OF_MEMORY, OUT_OF_MEMORY], strict=True):
        run.save(earlier, task, outcome)
    assert [task.conc for task in skip_beyond_memory(run, later, list(later.tasks))] == [7]
    assert statuses(run)[4:] == [None, "skipped", "skipped"]
    assert stored(run)[-1].failure.message == "concurrency 8 ran out of memory; the highest that worked is 2"


def test_other_failures_evals_and_other_curves_skip_nothing(tmp_path):
    mine, other = job(evals=[1]), job(curve("beta"))
    run = context(tmp_path, mine, other)
    run.save(mine, mine.points[0], Outcome.failed("start", "it broke"))
    run.save(mine, mine.evals[0], OUT_OF_MEMORY)
    run.save(other, other.points[0], OUT_OF_MEMORY)
    assert len(skip_beyond_memory(run, mine, list(mine.points[1:]))) == 2


def test_an_occupied_gpu_takes_the_blame_for_a_lack_of_memory(tmp_path):
    run = context(tmp_path, JOB)
    of_session = session(run, idle_gpus=[Reading(0, "3", 90, 8000, 9000)])
    of_session.fail(STEPS, PhaseError("start", "it exited", logging(of_session, "HIP out of memory")))
    diagnosis = stored(run)[-1].failure.diagnosis
    assert (diagnosis.cause, diagnosis.retry, diagnosis.out_of_memory) == ("gpu-occupied", "node", False)
    assert "GPU 3" in stored(run)[0].provenance.occupied_gpus[0]


def test_what_a_result_says_of_its_origin(tmp_path):
    run = context(tmp_path, JOB, attempt=3, backend="docker")
    of_session = session(run, nodes=["n1", "n2"])
    of_session.processes.images |= {"n1": "sha256:b", "n2": "sha256:a"}
    logging(of_session, "M:8, N:512, K:64, not found tuned config in /x/bf16_tuned_gemm.csv")
    assert of_session.finish(STEPS[1], Outcome("ok"))
    result = stored(run)[1]
    origin = result.provenance
    assert (origin.commit, origin.attempt, origin.backend, origin.script) == ("c0ffee", 3, "docker", "serve.sh")
    assert (origin.image, origin.image_id, origin.node) == ("example/server:v1", "sha256:a sha256:b", "n1,n2")
    assert (origin.fingerprint, origin.launches["server"].command) == (f"print of {result.id}", ("engine",))
    assert (result.conc, result.default_kernels) == (2, ("512x64 (bf16_tuned_gemm)",))


@pytest.mark.parametrize(
    ("accuracy", "status", "server_is_sound"),
    [
        (score(90, threshold="0.9"), "ok", True),
        (score(89, threshold="0.9"), "failed", True),
        (score(99, answered=99, asked=100, threshold="0.9"), "invalid", False),
    ],
)
def test_a_low_score_fails_the_eval_and_not_the_server(tmp_path, accuracy, status, server_is_sound):
    run = context(tmp_path, JOB)
    assert session(run).finish(STEPS[-1], Outcome.of_score(accuracy)) == server_is_sound
    assert (stored(run)[-1].status, stored(run)[-1].accuracy) == (status, accuracy)


def test_a_low_score_is_not_retried_whatever_the_log_holds(tmp_path):
    run = context(tmp_path, JOB)
    of_session = session(run)
    logging(of_session, "Stale file handle")
    of_session.finish(STEPS[-1], Outcome.of_score(score(10, threshold="0.9")))
    assert not stored(run)[-1].failure.diagnosis.known


def test_an_invalid_load_is_kept_with_its_reasons(tmp_path):
    run = context(tmp_path, JOB)
    load = read_load(JOB.curve.workload, LOAD).judged(["one", "two"])
    assert not session(run).finish(STEPS[0], Outcome.of_load(load))
    result = stored(run)[0]
    assert (result.status, result.failure.message, result.load.completed) == ("invalid", "one; two", 20)


def test_a_log_can_invalidate_a_good_result(tmp_path):
    settings = {"signatures": [{"cause": "eager", "kind": "invalidates", "match": "graphs are off"}]}
    run = context(tmp_path, JOB, settings=settings)
    of_session = session(run)
    of_session.logs.mark_as_read([logging(of_session, "CUDA graphs are off")])
    assert not of_session.finish(STEPS[0], Outcome("ok"))
    assert (stored(run)[0].status, stored(run)[0].failure.message) == ("invalid", "eager: CUDA graphs are off")


def test_what_earlier_steps_logged_is_not_the_cause(tmp_path):
    of_session = session(context(tmp_path, JOB))
    of_session.logs.mark_as_read([logging(of_session, "HIP out of memory")])
    logging(of_session, "GPU Hang")
    _, diagnosis = of_session.logs.diagnose("measure", "it exited")
    assert (diagnosis.cause, diagnosis.line) == ("gpu-hang", 2)


def test_which_log_explains_a_failure(tmp_path):
    of_session = session(context(tmp_path, JOB))

    def blamed(message="it exited", first=None):
        log, diagnosis = of_session.logs.diagnose("measure", message, first)
        return log.name, diagnosis.cause, diagnosis.quote

    logging(of_session, "pulled", "image-n1.log")
    logging(of_session, "last words", "script.log")
    assert blamed() == ("script.log", "unknown", "last words")
    assert blamed("HTTP 500: CUDA out of memory") == ("script.log", "out-of-memory", "HTTP 500: CUDA out of memory")
    image_log = logging(of_session, "manifest unknown", "image-n1.log")
    assert blamed()[:2] == ("image-n1.log", "missing-image")
    logging(of_session, "GPU Hang", "files/server.out")
    assert blamed()[:2] == ("server.out", "gpu-hang")
    assert blamed(first=image_log)[:2] == ("image-n1.log", "missing-image")


GATES = {"default": {"gsm8k": "0.8"}, "models": {"big": {"gsm8k": "0.95"}}, "tolerance": "0.03"}


@pytest.mark.parametrize(
    ("of_curve", "gates", "threshold", "tolerance"),
    [
        (curve(), {}, "0.90", "0"),
        (curve(accuracy={"task": "gpqa"}), {}, "0.85", "0"),
        (curve(), GATES, "0.8", "0.03"),
        (curve(model_prefix="big"), GATES, "0.95", "0.03"),
        (curve(model_prefix="big", accuracy={"threshold": "0.5"}), GATES, "0.5", "0.03"),
        (curve(accuracy={"threshold": "0", "tolerance": "0"}), GATES, "0", "0"),
    ],
)
def test_a_configs_gate_wins_over_the_settings(tmp_path, of_curve, gates, threshold, tolerance):
    accuracy = accuracy_of(of_curve, Settings.model_validate({"accuracy": gates}), tmp_path)
    assert (accuracy.threshold, accuracy.tolerance, accuracy.data) == (Decimal(threshold), Decimal(tolerance), None)


def test_an_evals_own_questions_are_found_in_the_checkout(tmp_path):
    assert accuracy_of(curve(accuracy={"data": "q.jsonl"}), Settings(), tmp_path).data == f"{tmp_path}/q.jsonl"
