"""What lm-eval is asked to do, and the score that is read from its files. lm-eval itself is never started."""

import json
import os
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from unittest.mock import Mock

import pytest

from helpers import json_lines
from sweepgate.base.findings import InputError
from sweepgate.config.master import Accuracy
from sweepgate.measure import accuracy as accuracy_module
from sweepgate.measure import relay
from sweepgate.measure.accuracy import EvalError, evaluate, local_questions, read_score, require_lm_eval
from sweepgate.measure.endpoint import Response
from sweepgate.measure.questions import Question
from sweepgate.measure.relay import Tally
from sweepgate.results.scores import Score

STRICT = "strict-match"
FLEXIBLE = "flexible-extract"

# Of 100 questions 29 are right by the strict filter, and 57 by the flexible one.
# In floating point 0.29 x 100 and 0.57 x 100 are each just below the whole number.
GSM8K_RESULTS = {
    "results": {
        "gsm8k": {
            "alias": "gsm8k",
            f"exact_match,{FLEXIBLE}": 0.57,
            f"exact_match_stderr,{FLEXIBLE}": 0.05,
            f"exact_match,{STRICT}": 0.29,
            f"exact_match_stderr,{STRICT}": "N/A",
        }
    },
    "n-samples": {"gsm8k": {"original": 1319, "effective": 100}},
}


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def write_results(folder, results=GSM8K_RESULTS, name="results_1.json"):
    path = folder / "model" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(results))
    return path


def write_samples(folder, name="samples_gsm8k_1.jsonl"):
    """The strict filter finds no answer in three replies, and the flexible one in one."""
    answers = {STRICT: ["42", "[invalid]", "[invalid]", "", "7"], FLEXIBLE: ["42", "1", "2", "[invalid]", "7"]}
    rows = []
    for filter_name, its_answers in answers.items():
        rows += [{"filter": filter_name, "filtered_resps": [answer]} for answer in its_answers]
    path = folder / "model" / name
    write_lines(path, rows)
    return path


def test_the_score_of_our_own_eval(tmp_path):
    write_results(tmp_path)
    write_samples(tmp_path)
    accuracy = Accuracy(task="ours", questions=100, threshold=Decimal("0.9"), tolerance=Decimal("0.05"))
    tally = Tally(failures=["first", "second"])
    assert read_score(tmp_path, accuracy, tally, chat=True) == Score(
        task="ours",
        asked=100,
        answered=100 - 2,
        correct_by_filter={FLEXIBLE: 57, STRICT: 29},
        filter=STRICT,
        invalid=3 - 2,  # the failed requests' empty answers are not the model's
        failed_requests=2,
        first_failure="first",
        chat=True,
        threshold=Decimal("0.9"),
        tolerance=Decimal("0.05"),
    )


def test_the_score_of_a_scripts_eval(tmp_path):
    write_results(tmp_path)
    write_samples(tmp_path)
    assert read_score(tmp_path, Accuracy(task="ours", filter="flexible")) == Score(
        task="gsm8k",
        asked=1319,
        answered=100,
        correct_by_filter={FLEXIBLE: 57, STRICT: 29},
        filter=FLEXIBLE,
        invalid=3,  # by the strict filter all the same
    )


@pytest.mark.parametrize(("failed", "invalid"), [(0, 3), (4, 0)])
def test_failed_requests_never_make_a_count_negative(tmp_path, failed, invalid):
    write_results(tmp_path)
    write_samples(tmp_path)
    score = read_score(tmp_path, Accuracy(), Tally(failures=["busy"] * failed))
    assert (score.failed_requests, score.invalid) == (failed, invalid)


@pytest.mark.parametrize(("questions", "asked"), [(None, 10 + 50), (30, 2 * 30)])
def test_the_tasks_of_a_group_are_added_up(tmp_path, questions, asked):
    results = {
        "results": {
            "group": {"acc,none": 0.2},
            "small": {"acc,none": 0.5, "acc_norm,none": 1.0, "acc,other": 1.0},
            "large": {"acc,none": 0.1},
        },
        "n-samples": {"small": {"original": 10, "effective": 10}, "large": {"original": 50, "effective": 30}},
    }
    write_results(tmp_path, results)
    score = read_score(tmp_path, Accuracy(questions=questions))
    # No filter is a strict one, so the first is used: 0.5 x 10 + 0.1 x 30 = 8.
    assert (score.filter, score.correct, score.answered, score.asked) == ("none", 8, 40, asked)


def test_two_metrics_of_one_task_are_not_added_up(tmp_path):
    write_results(tmp_path, GSM8K_RESULTS | {"results": {"gsm8k": {"acc,none": 0.5, "exact_match,none": 0.4}}})
    assert read_score(tmp_path, Accuracy()).correct == 40


@pytest.mark.parametrize(
    ("config", "is_valid"),
    [
        ({"model_args": "model=m,max_length=2304", "gen_kwargs": "max_tokens=1152,top_p=1"}, False),
        ({"model_args": {"max_length": 2304}, "gen_kwargs": {"max_tokens": 1152}}, False),
        ({"model_args": {"max_length": 9472}, "gen_kwargs": {"max_tokens": 5376}}, True),
    ],
)
def test_a_scripts_eval_with_too_little_room_is_no_low_score(tmp_path, config, is_valid):
    write_results(tmp_path, GSM8K_RESULTS | {"config": config, "n-shot": {"gsm8k": 5}})
    write_samples(tmp_path)
    score = read_score(tmp_path, Accuracy(questions=100, threshold=Decimal("0.3")))
    assert (score.is_valid, score.shots) == (is_valid, 5)
    assert ("below the floor" if is_valid else "context of 2304 tokens") in score.fault()


def test_missing_or_cut_off_samples_leave_the_unparsable_answers_unknown(tmp_path):
    write_results(tmp_path)
    assert read_score(tmp_path, Accuracy()).invalid is None
    samples = write_samples(tmp_path)
    samples.write_text(samples.read_text()[:-10])
    assert read_score(tmp_path, Accuracy()).invalid is None


def test_the_newest_results_count(tmp_path):
    for name, modified in (("results_1.json", 100), ("results_2.json", 300), ("results_3.json", 200)):
        path = write_results(tmp_path, GSM8K_RESULTS if modified == 300 else {}, name)
        os.utime(path, (modified, modified))
    assert read_score(tmp_path, Accuracy()).correct == 29


def test_a_pattern_picks_the_results_and_the_samples(tmp_path):
    write_results(tmp_path, name="results_1_conc4.json")
    write_samples(tmp_path, "samples_gsm8k_1_conc4.jsonl")
    write_results(tmp_path, {}, "results_2_conc8.json")
    write_samples(tmp_path, "samples_gsm8k_2_conc8.jsonl")
    score = read_score(tmp_path, Accuracy(), pattern="results*_conc4.json")
    assert (score.correct, score.invalid) == (29, 3)


@pytest.mark.parametrize("results", [[], {}, GSM8K_RESULTS | {"results": {"gsm8k": {"bleu,none": 0.5}}}])
def test_results_without_a_score_are_an_error(tmp_path, results):
    with pytest.raises(EvalError, match="lm-eval left no results"):
        read_score(tmp_path, Accuracy())
    write_results(tmp_path, results)
    with pytest.raises(EvalError, match=r"results_1\.json holds no exact-match score"):
        read_score(tmp_path, Accuracy())


def gated_score(correct, answered=400, asked=400):
    return Score(
        task="gsm8k",
        asked=asked,
        answered=answered,
        correct_by_filter={STRICT: correct},
        filter=STRICT,
        threshold=Decimal("0.92"),
        tolerance=Decimal("0.08"),
    )


def test_the_gate_is_exact_and_needs_every_question():
    # 0.84 x 400 = 336
    assert gated_score(336).fault() is None
    assert "below the floor of 0.84" in gated_score(335).fault()
    assert "only 2 of 400" in gated_score(2, answered=2).fault()
    assert "1 requests failed" in gated_score(400).model_copy(update={"failed_requests": 1}).fault()
    # With no right answer, Wilson's upper bound is z^2 / (n + z^2) = 3.8415 / 11.8415.
    assert gated_score(0, 8, 8).interval == pytest.approx((0, 0.3244), abs=1e-4)


def write_sums(path, count):
    write_lines(path, [{"question": f"{number} + 0?", "answer": f"#### {number}"} for number in range(count)])


def test_questions_are_tidied_for_lm_eval(tmp_path):
    (tmp_path / "q.jsonl").write_text('\n{"question": " Why? ", "answer": "a #### b\\n####42 ", "id": 1}\n\n')
    questions = local_questions(tmp_path / "q.jsonl")
    assert (questions.test, questions.train) == ([Question("Why?", "a #### b\n#### 42")], None)


@pytest.mark.parametrize("layout", ["{0}\r\n{0}", "{0}\r{0}\r", "[\n  {0},\n  {0}\n]"])
def test_questions_may_have_any_line_ends_or_be_an_array(tmp_path, layout):
    (tmp_path / "q.json").write_bytes(layout.format('{"question": "Why?", "answer": "#### 42"}').encode())
    assert local_questions(tmp_path / "q.json").test == [Question("Why?", "#### 42")] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", ":1: error: the file holds no question"),
        ('\n\n{"question": "?", "answer": "42"}', ":3: error: this is not a GSM8K-style question"),
        ('{"question": 1, "answer": "#### 1"}', ":1: error: this is not"),
        ('{"question": "?", "answer": "#### many"}', ":1: error: .* does not end in `####` and one number"),
        ('{"question": " ", "answer": "#### 1"}', ":1: error: .* no text in `question`"),
        ("[\n1]", "error: item 1 is not"),
        ("[\n{,", ":2: error: this is not JSON"),
        ("Why?", ":1: error: this is not"),
    ],
)
def test_bad_questions_are_refused_at_their_line(tmp_path, text, message):
    (tmp_path / "q.jsonl").write_text(text)
    with pytest.raises(InputError, match=message):
        local_questions(tmp_path / "q.jsonl")


def test_lm_eval_is_found_or_named_as_missing(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: Mock(origin=f"/packages/{name}/__init__.py"))
    assert require_lm_eval() == Path("/packages/lm_eval")

    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(InputError, match="evals need lm-eval"):
        require_lm_eval()


class StandInLmEval:
    """Takes the place of lm-eval's process: it keeps the command, and leaves a log and results."""

    def __init__(self, folder):
        self.folder = folder
        self.exit_code = 0
        self.watch = Mock()

    @contextmanager
    def running(self, command, log):
        self.command = command
        log.write_text("Starting\nValueError: no such task\n")
        write_results(self.folder)
        process = Mock(log=log)
        process.exit_code.side_effect = [None, self.exit_code, self.exit_code]
        yield process

    def evaluate(self, chat_check=None, context=8192, planned_context=None, **accuracy):
        endpoint = Mock()
        endpoint.call.return_value = chat_check or Response(200, "")
        contexts = {"context": context, "planned_context": planned_context}
        return evaluate(
            endpoint, "org/model", Accuracy(**accuracy), conc=6, folder=self.folder, watch=self.watch, **contexts
        )

    def option(self, flag):
        words = self.command.words
        return words[words.index(flag) + 1] if flag in words else None

    def task_file(self):
        return json.loads(Path(self.option("--tasks")).read_text())


@pytest.fixture
def lm_eval(tmp_path, monkeypatch):
    stand_in = StandInLmEval(tmp_path / "eval")
    stand_in.folder.mkdir()
    monkeypatch.setattr(accuracy_module, "running", stand_in.running)
    monkeypatch.setattr(accuracy_module, "require_lm_eval", lambda: Path("/lm_eval"))
    monkeypatch.setattr(relay, "_SHUTDOWN_POLL_SECONDS", 0.001)
    return stand_in


def test_the_default_is_five_shot_gsm8k_through_chat(lm_eval):
    score = lm_eval.evaluate()
    assert (score.scoring, score.chat, score.failed_requests) == ("final-answer", True, 0)
    lm_eval.watch.assert_called_once_with(0)

    assert lm_eval.option("--model") == "local-chat-completions"
    assert {"--apply_chat_template", "--log_samples"} <= set(lm_eval.command.words)
    assert lm_eval.option("--output_path") == str(lm_eval.folder)
    assert lm_eval.option("--gen_kwargs") == "max_tokens=5376,temperature=0"
    assert (lm_eval.option("--num_fewshot"), lm_eval.option("--limit")) == ("5", None)
    assert lm_eval.command.env == {"OPENAI_API_KEY": "", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}

    model_arguments = json.loads(lm_eval.option("--model_args"))
    url = model_arguments.pop("base_url")
    assert url.startswith("http://127.0.0.1:")
    assert url.endswith("/v1/chat/completions")
    assert model_arguments == {
        "model": "org/model",
        "num_concurrent": 6,
        "max_length": 8192,
        "max_retries": 1,
        "timeout": 10_000_000,
        "tokenized_requests": False,
        "tokenizer_backend": None,
    }
    assert lm_eval.task_file() == {
        "include": "/lm_eval/tasks/gsm8k/gsm8k.yaml",
        "task": "gsm8k",
        "doc_to_text": "Question: {{question}}\nEnd with a line of the form `#### number`.\nAnswer:",
        "generation_kwargs": {"until": ["</s>", "<|im_end|>"], "do_sample": False},
    }


@pytest.mark.parametrize(
    "refusal", [Response(400, "The model has no chat Template"), Response(404, "Not Found"), Response(405, "")]
)
def test_a_server_without_chat_is_evaluated_through_completions(lm_eval, refusal):
    assert lm_eval.evaluate(refusal).chat is False
    assert lm_eval.option("--model") == "local-completions"
    assert "--apply_chat_template" not in lm_eval.command.words
    assert json.loads(lm_eval.option("--model_args"))["base_url"].endswith("/v1/completions")
    assert "doc_to_text" not in lm_eval.task_file()
    assert lm_eval.task_file()["generation_kwargs"]["until"] == ["\nQuestion:", "</s>", "<|im_end|>"]


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        # InferenceX's, which each request then fits to its prompt.
        ({"context": 4097}, 5376),
        ({"context": 9472}, 5376),
        ({"context": None}, 5376),
        # Of a longer context, all but 4,096, and at most 16,384.
        ({"context": 20479}, 16383),
        ({"context": 20481}, 16384),
        ({"context": 163840, "planned_context": 9472}, 5376),
        ({"context": 2048, "max_tokens": 30000}, 30000),
    ],
)
def test_the_longest_answer(lm_eval, limits, expected):
    score = lm_eval.evaluate(**limits)
    assert (score.max_tokens, score.context) == (expected, limits["context"])


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        (Response(404, "Model not found"), "HTTP 404 Model not found"),
        (Response(401, "no key"), "HTTP 401 no key"),
        (Response(0, "timed out"), "timed out"),
    ],
)
def test_any_other_refusal_of_chat_is_an_error(lm_eval, refusal, cause):
    with pytest.raises(EvalError, match=f"^the server refuses a chat request: {cause}$"):
        lm_eval.evaluate(refusal)


@pytest.mark.parametrize(
    ("task", "shots", "passed"), [("gsm8k", 0, "0"), ("gsm8k", 8, "8"), ("gpqa", 0, "0"), ("gpqa", None, None)]
)
def test_tasks_shots_and_the_limit_are_passed_on(lm_eval, task, shots, passed):
    lm_eval.evaluate(task=task, shots=shots, questions=40)
    assert (lm_eval.option("--num_fewshot"), lm_eval.option("--limit")) == (passed, "40")
    # Only a task of lm-eval's own needs its index of them.
    assert lm_eval.option("-Pm") == ("lm_eval" if task == "gpqa" else "sweepgate.measure.lm_eval_unindexed")
    assert lm_eval.option("--tasks") == ("gpqa" if task == "gpqa" else str(lm_eval.folder / "task.yaml"))


@pytest.mark.parametrize(
    ("sizes", "example_split", "shots"),
    [
        ({"test": 7}, "test", "5"),
        ({"test": 5}, "test", "4"),  # a question is no example for itself
        ({"test": 7, "train": 3}, "train", "3"),
        ({"test": 2, "train": 6}, "train", "5"),
    ],
)
def test_local_questions_replace_the_hubs(lm_eval, tmp_path, sizes, example_split, shots):
    for split, size in sizes.items():
        write_sums(tmp_path / f"{split}.jsonl", size)
    lm_eval.evaluate(data=str(tmp_path))

    task = lm_eval.task_file()
    assert (task["dataset_path"], task["dataset_name"]) == ("json", None)
    assert task["fewshot_split"] == task["training_split"] == example_split
    assert lm_eval.option("--num_fewshot") == shots
    assert lm_eval.command.env["HF_HUB_OFFLINE"] == "1"
    files = task["dataset_kwargs"]["data_files"]
    assert set(files) == set(sizes)
    for split, file in files.items():
        assert json_lines(Path(file)) == json_lines(tmp_path / f"{split}.jsonl")


def test_a_crash_of_lm_eval_is_reported_with_its_last_words(lm_eval):
    lm_eval.exit_code = 1
    with pytest.raises(EvalError, match=r"exited with code 1: ValueError: no such task \(log: .*/lm-eval\.log\)"):
        lm_eval.evaluate()
