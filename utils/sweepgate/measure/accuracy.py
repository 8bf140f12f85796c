"""Runs an lm-eval task against a server, and reads its answers back."""

import importlib.util
import json
import sys
from collections.abc import Callable, Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any

from sweepgate.base.files import write_atomically, write_json
from sweepgate.base.findings import InputError, Place, usage_error
from sweepgate.base.logs import last_line
from sweepgate.base.process import Command, running
from sweepgate.base.text import decode
from sweepgate.config.master import Accuracy
from sweepgate.measure.endpoint import ROUTES, Endpoint
from sweepgate.measure.relay import Tally, relay
from sweepgate.results.scores import Score

_REQUEST_TIMEOUT = 1800
_GSM8K_SHOTS = 5


class EvalError(Exception):
    pass


def require_lm_eval() -> Path:
    """The folder of the installed package."""
    if spec := importlib.util.find_spec("lm_eval"):
        return Path(spec.origin or "").parent
    remedy = "Install sweepgate's `eval` extra (in its checkout: pip install '.[eval]'), or pass --no-evals to `run`."
    raise usage_error("evals need lm-eval, which is not installed", remedy)


def local_questions(path: Path) -> dict[str, list[dict[str, str]]]:
    """By split. A folder holds test.jsonl and maybe train.jsonl; without that, shots are other test questions."""
    files = {"test": path} if not path.is_dir() else {name: path / f"{name}.jsonl" for name in ("test", "train")}
    return {split: _questions(file) for split, file in files.items() if split == "test" or file.exists()}


def _questions(file: Path) -> list[dict[str, str]]:
    remedy = 'Write one question per line: {"question": "...", "answer": "... #### 42"}'
    rows = []
    for number, line in enumerate(decode(file.read_bytes(), str(file)).split("\n"), 1):
        try:
            if line.strip():
                row = json.loads(line)
                working, final = row["answer"].rsplit("####", 1)
                rows.append({"question": row["question"].strip(), "answer": f"{working}#### {final.strip()}"})
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(
                Place(str(file), number).error("schema", "this is not a GSM8K-style question", remedy)
            ) from None
    if not rows:
        raise InputError(Place(str(file), 1).error("schema", "the file holds no question", remedy))
    return rows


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
    """`accuracy.threshold` is the gate. lm-eval's own files and log go to `folder`."""
    folder = folder.resolve()
    chat = _has_chat(endpoint, model)
    max_tokens = accuracy.max_tokens or min(context - 4096 if context > 4096 else context // 2, 16384)
    words = [sys.executable, "-Pm", "lm_eval", "run", "--log_samples", "--output_path", str(folder)]
    words += ["--gen_kwargs", f"max_tokens={max_tokens},temperature=0", *_task_words(accuracy, chat, folder)]
    words += ["--limit", str(accuracy.questions)] * bool(accuracy.questions)
    words += (
        ["--model", "local-chat-completions", "--apply_chat_template"] if chat else ["--model", "local-completions"]
    )
    with relay(endpoint, _REQUEST_TIMEOUT) as (url, tally):
        options = {"model": model, "base_url": url + ROUTES["chat" if chat else "completions"], "num_concurrent": conc}
        options |= {"max_retries": 1, "timeout": 10**7, "tokenized_requests": False, "tokenizer_backend": None}
        env = {"OPENAI_API_KEY": "", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        env |= {"HF_HUB_OFFLINE": "1", "HF_DATASETS_CACHE": str(folder / ".datasets")} if accuracy.data else {}
        command = Command([*words, "--model_args", json.dumps(options | {"max_length": context})], folder, env)
        with running(command, folder / "lm-eval.log") as process:
            while (code := process.exit_code(wait=0.25)) is None:
                watch(tally.done)
    if code:
        raise EvalError(f"lm-eval exited with code {code}: {last_line(process.log)[:300]} (log: {process.log})")
    return read_score(folder, accuracy, tally, chat=chat)


def _has_chat(endpoint: Endpoint, model: str) -> bool:
    request = {"model": model, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
    status, body = endpoint.call(ROUTES["chat"], request, timeout=600)
    if status == 200:
        return True
    if "template" in body.lower() or (status in (404, 405) and "model" not in body.lower()):
        return False
    raise EvalError(f"the server refuses a chat request: {f'HTTP {status} ' if status else ''}{body[:300]}")


def _task_words(accuracy: Accuracy, chat: bool, folder: Path) -> list[str]:
    shots = accuracy.shots
    if accuracy.task != "gsm8k":
        return ["--tasks", accuracy.task, *(["--num_fewshot", str(shots)] if shots is not None else [])]
    shots = _GSM8K_SHOTS if shots is None else shots
    task: dict[str, Any] = {"include": str(require_lm_eval() / "tasks/gsm8k/gsm8k.yaml"), "task": "gsm8k"}
    if chat:  # a chat model does not go on to a next question, and may well write "Question:" as it thinks
        task["doc_to_text"] = "Question: {{question}}\nEnd with a line of the form `#### number`.\nAnswer:"
        task["generation_kwargs"] = {"until": ["</s>", "<|im_end|>"], "do_sample": False}
    if accuracy.data:
        splits = local_questions(Path(accuracy.data))
        for split, rows in splits.items():
            write_atomically(folder / f"{split}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        examples = "train" if "train" in splits else "test"
        files = {split: str(folder / f"{split}.jsonl") for split in splits}
        task |= {"dataset_path": "json", "dataset_name": None, "dataset_kwargs": {"data_files": files}}
        task |= {"training_split": examples, "fewshot_split": examples}
        shots = min(shots, len(splits[examples]) - (examples == "test"))
    write_json(folder / "task.yaml", task)
    return ["--tasks", str(folder / "task.yaml"), "--num_fewshot", str(shots)]


def read_score(
    folder: Path,
    accuracy: Accuracy,
    tally: Tally | None = None,
    *,
    chat: bool | None = None,
    pattern: str = "results*.json",
) -> Score:
    """From the newest results that lm-eval left under `folder`. Without a tally, failed requests are not known."""
    newest = max(folder.rglob(pattern), key=lambda path: path.stat().st_mtime, default=None)
    if not newest:
        raise EvalError("lm-eval left no results")
    try:
        results = json.loads(newest.read_text())
        sizes = results["n-samples"]
        scored, available = (sum(size[kind] for size in sizes.values()) for kind in ("effective", "original"))
        right: dict[str, float] = {}
        for task, size in sizes.items():
            for name, value in results["results"][task].items():
                if name.startswith(("exact_match,", "acc,")):
                    right[name.partition(",")[2]] = right.get(name.partition(",")[2], 0) + value * size["effective"]
        chosen = next((name for name in right if accuracy.filter in name), None) or next(iter(right))
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration):
        raise EvalError(f"{newest.name} holds no exact-match score") from None
    # Only the strict filter shows an unparsable answer. The flexible one takes any number.
    strict = next((name for name in right if "strict" in name), chosen)
    unparsable = _unparsable(newest.parent.glob(pattern.replace("results", "samples_") + "l"), strict)
    failed = len(tally.failures) if tally else 0
    return Score(
        task=accuracy.task if tally else next(iter(sizes)),
        asked=accuracy.questions * len(sizes) if accuracy.questions else available,
        answered=scored - failed,
        correct_by_filter={name: round(count) for name, count in right.items()},
        filter=chosen,
        invalid=unparsable and max(unparsable - failed, 0),
        failed_requests=failed if tally else None,
        first_failure=tally.failures[0] if tally and failed else None,
        truncated=tally.finish_reasons.count("length") if tally else None,
        chat=chat,
        threshold=accuracy.threshold,
        tolerance=accuracy.tolerance or Decimal(0),
    )


def _unparsable(files: Iterable[Path], filter_name: str) -> int | None:
    """None if the samples are missing or cut off."""
    try:
        samples = [json.loads(line) for path in files for line in path.read_bytes().splitlines()]
        answers = [sample["filtered_resps"] for sample in samples if sample.get("filter") == filter_name]
    except (ValueError, LookupError, AttributeError):
        return None
    return sum(answer in (["[invalid]"], [""]) for answer in answers) if answers else None
