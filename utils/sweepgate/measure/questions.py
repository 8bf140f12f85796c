"""Files of GSM8K-style questions, which replace the hub's data set."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from sweepgate.base.files import write_atomically
from sweepgate.base.findings import InputError, Place
from sweepgate.base.text import decode

_REMEDY = 'Write one question per line: {"question": "...", "answer": "... #### 42"}'


@dataclass(frozen=True)
class Question:
    question: str
    # The working, if any, and then `#### ` and the final answer.
    answer: str


@dataclass(frozen=True)
class QuestionSet:
    test: list[Question]
    # The examples to show in each prompt. Without any, other test questions serve as examples.
    train: list[Question] | None = None

    @property
    def most_shots(self) -> int:
        """How many examples a prompt can hold. No question is an example for itself."""
        if self.train:
            return len(self.train)
        return len(self.test) - 1


def read_questions(path: Path) -> list[Question]:
    """The questions of a JSONL file. The first line that is not one is refused by its number."""
    file = str(path)
    lines = decode(path.read_bytes(), file).split("\n")
    questions = []
    for line_number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            questions.append(_parse_question(line))
        except (ValueError, LookupError, TypeError, AttributeError):
            finding = Place(file, line_number).error("schema", "this is not a GSM8K-style question", _REMEDY)
            raise InputError(finding) from None

    if not questions:
        raise InputError(Place(file, 1).error("schema", "the file holds no question", _REMEDY))
    return questions


def _parse_question(line: str) -> Question:
    row = json.loads(line)
    working, final_answer = row["answer"].rsplit("####", 1)
    # lm-eval looks for exactly one space after the marker.
    return Question(row["question"].strip(), f"{working}#### {final_answer.strip()}")


def write_questions(path: Path, questions: list[Question]) -> None:
    lines = [json.dumps(asdict(question)) + "\n" for question in questions]
    write_atomically(path, "".join(lines))
