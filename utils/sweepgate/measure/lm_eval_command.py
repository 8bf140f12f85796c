"""What lm-eval is given: its command line, its variables and its task file."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sweepgate.base.files import write_json
from sweepgate.base.process import Command
from sweepgate.config.master import Accuracy
from sweepgate.measure.endpoint import completion_route
from sweepgate.measure.questions import QuestionSet, write_questions

GSM8K = "gsm8k"
_GSM8K_SHOTS = 5

_END_TOKENS = ["</s>", "<|im_end|>"]

# The relay times out and retries, so lm-eval itself should do neither.
_NO_TIMEOUT_SECONDS = 10**7
_ONE_ATTEMPT = 1


@dataclass(frozen=True)
class EvalSetup:
    """All that decides how lm-eval is run."""

    accuracy: Accuracy
    model: str
    # Whether requests go to the chat route.
    chat: bool
    conc: int
    # The model's context length, in tokens.
    context: int
    # The longest answer to ask for, if it fits beside its prompt.
    answer_tokens: int
    # For the task's files and for all that lm-eval writes. It is an absolute path.
    folder: Path


@dataclass(frozen=True)
class Task:
    # The name of one of lm-eval's tasks, or the path of a task file.
    name: str
    # Examples in each prompt. None leaves the number to the task.
    shots: int | None
    # Whether it is, or may name, a task that lm-eval must look up among its own.
    needs_index: bool = True


def write_gsm8k_task(setup: EvalSetup, lm_eval_folder: Path, questions: QuestionSet | None) -> Task:
    """Write a task file that adapts lm-eval's own GSM8K to the route, and to any local questions."""
    definition: dict[str, Any] = {
        "include": str(lm_eval_folder / "tasks/gsm8k/gsm8k.yaml"),
        "task": GSM8K,
    }
    if setup.chat:
        definition["doc_to_text"] = "Question: {{question}}\nEnd with a line of the form `#### number`.\nAnswer:"
        stop_words = _END_TOKENS
    else:
        # lm-eval's own task stops at "Question:" anywhere. A next question begins a line.
        stop_words = ["\nQuestion:", *_END_TOKENS]
    definition["generation_kwargs"] = {"until": stop_words, "do_sample": False}

    shots = setup.accuracy.shots
    if shots is None:
        shots = _GSM8K_SHOTS
    if questions:
        definition |= _write_data_set(questions, setup.folder)
        shots = min(shots, questions.most_shots)

    path = setup.folder / "task.yaml"
    write_json(path, definition)  # JSON is YAML too
    return Task(str(path), shots, needs_index=False)


def _write_data_set(questions: QuestionSet, folder: Path) -> dict[str, Any]:
    """Write the questions into `folder`, and return the task's settings that point to them."""
    splits = {"test": questions.test}
    example_split = "test"
    if questions.train:
        splits["train"] = questions.train
        example_split = "train"

    files = {}
    for split, its_questions in splits.items():
        path = folder / f"{split}.jsonl"
        write_questions(path, its_questions)
        files[split] = str(path)

    return {
        "dataset_path": "json",
        "dataset_name": None,
        "dataset_kwargs": {"data_files": files},
        "training_split": example_split,
        "fewshot_split": example_split,
    }


def lm_eval_command(setup: EvalSetup, task: Task, relay_url: str) -> Command:
    program = "lm_eval" if task.needs_index else "sweepgate.measure.lm_eval_unindexed"
    words = [sys.executable, "-Pm", program, "run", "--log_samples"]
    words += ["--output_path", str(setup.folder)]
    words += ["--gen_kwargs", f"max_tokens={setup.answer_tokens},temperature=0"]
    words += ["--tasks", task.name]
    if task.shots is not None:
        words += ["--num_fewshot", str(task.shots)]
    if setup.accuracy.questions:
        words += ["--limit", str(setup.accuracy.questions)]

    if setup.chat:
        words += ["--model", "local-chat-completions", "--apply_chat_template"]
    else:
        words += ["--model", "local-completions"]
    model_arguments = {
        "model": setup.model,
        "base_url": relay_url + completion_route(chat=setup.chat),
        "num_concurrent": setup.conc,
        "max_retries": _ONE_ATTEMPT,
        "timeout": _NO_TIMEOUT_SECONDS,
        "tokenized_requests": False,
        "tokenizer_backend": None,
        "max_length": setup.context,
    }
    words += ["--model_args", json.dumps(model_arguments)]
    return Command(words, setup.folder, _variables(setup))


def _variables(setup: EvalSetup) -> dict[str, str]:
    """lm-eval gets no key, and reaches the relay through no proxy. With local questions it needs no network."""
    variables = {
        "OPENAI_API_KEY": "",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    if setup.accuracy.data:
        variables["HF_HUB_OFFLINE"] = "1"
        variables["HF_DATASETS_CACHE"] = str(setup.folder / ".datasets")
    return variables
