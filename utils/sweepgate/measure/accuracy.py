"""Runs an lm-eval task against a server, and turns what lm-eval wrote into a score."""

import importlib.util
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

from sweepgate.base.findings import usage_error
from sweepgate.base.logs import last_line
from sweepgate.base.process import running
from sweepgate.config.master import Accuracy
from sweepgate.measure.endpoint import ROUTES, Endpoint
from sweepgate.measure.lm_eval_command import GSM8K, EvalSetup, Task, lm_eval_command, write_gsm8k_task
from sweepgate.measure.lm_eval_output import count_unparsable, read_counts
from sweepgate.measure.questions import QuestionSet, read_questions
from sweepgate.measure.relay import Tally, relaying
from sweepgate.results.scores import Score

_REQUEST_TIMEOUT_SECONDS = 1800
_CHAT_CHECK_TIMEOUT_SECONDS = 600
_SECONDS_BETWEEN_WATCHES = 0.25
_MOST_ERROR_CHARACTERS = 300


class EvalError(Exception):
    """No score could be had. A low score is not an error."""


def require_lm_eval() -> Path:
    """The folder of the installed package. It is not imported, which would take seconds."""
    spec = importlib.util.find_spec("lm_eval")
    if spec is None:
        raise usage_error(
            "evals need lm-eval, which is not installed",
            "Install sweepgate's `eval` extra (in its checkout: pip install '.[eval]'), or pass --no-evals to `run`.",
        )
    return Path(spec.origin or "").parent


def local_questions(path: Path) -> QuestionSet:
    """`path` is a file of test questions, or a folder that holds test.jsonl and maybe train.jsonl."""
    if not path.is_dir():
        return QuestionSet(read_questions(path))

    test = read_questions(path / "test.jsonl")
    train_file = path / "train.jsonl"
    if not train_file.exists():
        return QuestionSet(test)
    return QuestionSet(test, read_questions(train_file))


def evaluate(
    endpoint: Endpoint,
    model: str,
    accuracy: Accuracy,
    *,
    conc: int,
    context: int,
    folder: Path,
    watch: Callable[[int], None] = lambda answered: None,
) -> Score:
    """Run the eval that `accuracy` describes. The score carries its gate, and the caller applies that.

    `context` is the model's context length. lm-eval's own files and log go to `folder`. `watch` is called several
    times a second with the number of requests done, and whatever it raises ends the eval.
    """
    setup = EvalSetup(
        accuracy=accuracy,
        model=model,
        chat=_accepts_chat(endpoint, model),
        conc=conc,
        context=context,
        folder=folder.resolve(),
    )
    task = _prepare_task(setup)

    with relaying(endpoint, _REQUEST_TIMEOUT_SECONDS) as relay:
        command = lm_eval_command(setup, task, relay.url)
        with running(command, setup.folder / "lm-eval.log") as process:
            while process.exit_code(wait=_SECONDS_BETWEEN_WATCHES) is None:
                watch(relay.tally.done)

    exit_code = process.exit_code()
    if exit_code:
        cause = last_line(process.log)[:_MOST_ERROR_CHARACTERS]
        raise EvalError(f"lm-eval exited with code {exit_code}: {cause} (log: {process.log})")
    return read_score(setup.folder, accuracy, relay.tally, chat=setup.chat)


def _accepts_chat(endpoint: Endpoint, model: str) -> bool:
    """False if the model has no chat template, or the server no chat route. Any other refusal is an error."""
    request = {"model": model, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
    response = endpoint.call(ROUTES["chat"], request, timeout=_CHAT_CHECK_TIMEOUT_SECONDS)
    if response.status == 200:
        return True

    explanation = response.text.lower()
    lacks_template = "template" in explanation
    # An unknown model gets a 404 too.
    lacks_route = response.status in (404, 405) and "model" not in explanation
    if lacks_template or lacks_route:
        return False

    cause = response.text[:_MOST_ERROR_CHARACTERS]
    if response.status:
        cause = f"HTTP {response.status} {cause}"
    raise EvalError(f"the server refuses a chat request: {cause}")


def _prepare_task(setup: EvalSetup) -> Task:
    """GSM8K gets a task file of ours. Any other task runs as lm-eval defines it."""
    accuracy = setup.accuracy
    if accuracy.task != GSM8K:
        return Task(accuracy.task, accuracy.shots)

    lm_eval_folder = require_lm_eval()
    questions = local_questions(Path(accuracy.data)) if accuracy.data else None
    return write_gsm8k_task(setup, lm_eval_folder, questions)


def read_score(
    folder: Path,
    accuracy: Accuracy,
    tally: Tally | None = None,
    *,
    chat: bool | None = None,
    pattern: str = "results*.json",
) -> Score:
    """The score in the newest results that lm-eval left under `folder`.

    There is no `tally` if a script ran lm-eval by itself. Then failed requests and cut-off answers are not known,
    and the task is whichever the file names.
    """
    results_file = _newest_results(folder, pattern)
    counts = read_counts(results_file)
    if counts is None:
        raise EvalError(f"{results_file.name} holds no exact-match score")

    first_filter = next(iter(counts.correct_by_filter))
    gate_filter = counts.filter_like(accuracy.filter) or first_filter
    # Only the strict filter shows an unparsable answer. The flexible one takes any number.
    strict_filter = counts.filter_like("strict") or gate_filter

    # The samples of `results_DATE.json` lie beside it, in `samples_TASK_DATE.jsonl`.
    samples_pattern = pattern.replace("results", "samples_") + "l"
    unparsable = count_unparsable(results_file.parent.glob(samples_pattern), strict_filter)

    # lm-eval got an empty answer for each failed request, and took it for the model's.
    failures = tally.failures if tally else []
    if unparsable is not None:
        unparsable = max(unparsable - len(failures), 0)

    asked = counts.available
    if accuracy.questions:
        asked = accuracy.questions * len(counts.tasks)  # the limit applies to each task of a group

    return Score(
        task=accuracy.task if tally else counts.tasks[0],
        asked=asked,
        answered=counts.scored - len(failures),
        correct_by_filter={name: round(correct) for name, correct in counts.correct_by_filter.items()},
        filter=gate_filter,
        invalid=unparsable,
        failed_requests=len(failures) if tally else None,
        first_failure=failures[0] if failures else None,
        truncated=tally.truncated if tally else None,
        chat=chat,
        threshold=accuracy.threshold,
        tolerance=accuracy.tolerance or Decimal(0),
    )


def _newest_results(folder: Path, pattern: str) -> Path:
    candidates = list(folder.rglob(pattern))
    if not candidates:
        raise EvalError("lm-eval left no results")
    return max(candidates, key=lambda path: path.stat().st_mtime)
