"""Reads the files that lm-eval writes: one of results, and one of samples for each task."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

# lm-eval names each figure `METRIC,FILTER`, such as `exact_match,strict-match`. These metrics are shares of
# right answers. A filter is a way to extract the answer from a reply.
_SCORE_METRICS = ("exact_match,", "acc,")

# What a filter extracts from a reply in which it finds no answer.
_NO_ANSWER = (["[invalid]"], [""])


@dataclass
class EvalCounts:
    """The questions of all tasks in a results file, added up."""

    tasks: list[str] = field(default_factory=list)
    # Those that the data sets hold, and those that lm-eval asked.
    available: int = 0
    scored: int = 0
    # Each is a share times a count, and so only nearly a whole number.
    correct_by_filter: dict[str, float] = field(default_factory=dict)

    def filter_like(self, word: str) -> str | None:
        """The first filter with `word` in its name, such as `strict-match` for "strict"."""
        for name in self.correct_by_filter:
            if word in name:
                return name
        return None


def read_counts(results_file: Path) -> EvalCounts | None:
    """None if the file is not lm-eval's, or holds no share of right answers."""
    counts = EvalCounts()
    try:
        results = json.loads(results_file.read_text())
        for task, sizes in results["n-samples"].items():
            scored = sizes["effective"]
            counts.tasks.append(task)
            counts.available += sizes["original"]
            counts.scored += scored
            _add_correct_answers(counts, results["results"][task], scored)
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    return counts if counts.correct_by_filter else None


def _add_correct_answers(counts: EvalCounts, task_figures: dict[str, float], scored: int) -> None:
    for name, share in task_figures.items():
        if name.startswith(_SCORE_METRICS):
            _, _, filter_name = name.partition(",")
            counts.correct_by_filter.setdefault(filter_name, 0)
            counts.correct_by_filter[filter_name] += share * scored


def count_unparsable(sample_files: Iterable[Path], filter_name: str) -> int | None:
    """In how many replies the filter found no answer. None if the samples are missing or cut off."""
    answers = []
    try:
        for path in sample_files:
            for line in path.read_bytes().splitlines():
                sample = json.loads(line)
                if sample.get("filter") == filter_name:
                    answers.append(sample["filtered_resps"])
    except (ValueError, LookupError, AttributeError):
        return None

    if not answers:
        return None
    unparsable = [answer for answer in answers if answer in _NO_ANSWER]
    return len(unparsable)
