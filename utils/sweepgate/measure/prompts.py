"""Random prompts of InferenceX's lengths, with text that no earlier point has sent."""

from dataclasses import dataclass, field

import numpy as np

from sweepgate.base.findings import usage_error
from sweepgate.launch.load import Load
from sweepgate.measure.tokenizer import Tokenizer

# Each is one token, after a space, in the tokenizers of today's models.
_WORDS = np.array(
    """the of and to in is that for it as was with be by on not he this are or his from at which but have an had
    they you were their one all we can her has there been if more when will would who so no time up out about
    into than them only other new some could these two may then do first any my now such like our over man me
    even most made after also did many before must through back years where much your way well down should""".split()  # noqa: SIM905
)
_RANDOM_LEAD = 4
_FITTING_ROUNDS = 10
_BATCH_TOKENS = 2_000_000


@dataclass(frozen=True)
class Prompt:
    text: str
    # As the server should count it. Without a tokenizer, the number of words.
    tokens: int
    max_tokens: int


@dataclass
class PromptSet:
    prompts: list[Prompt]
    # Not a copy of a timed prompt, which a prefix cache would then hold.
    warmup: Prompt
    # The server adds a chat template whose size is not in `tokens`.
    unseen_template: bool = False
    templated: bool = False
    notes: list[str] = field(default_factory=list)


def draw_lengths(isl: int, osl: int, count: int, ratio: float) -> tuple[list[int], list[int]]:
    """InferenceX's draws: NumPy's legacy generator at seed 0, inputs first."""
    legacy = np.random.RandomState(0)
    inputs, outputs = (legacy.randint(max(int(top * ratio), 1), top + 1, size=count).tolist() for top in (isl, osl))
    return inputs, outputs


def make_prompts(load: Load, tokenizer: Tokenizer | None, seed: int) -> PromptSet:
    chat = load.endpoint == "chat"
    frame = tokenizer.chat_frame if tokenizer and (chat or load.use_chat_template) else None
    overhead = tokenizer.count("a".join(frame)) - 1 if tokenizer and frame else 0
    if overhead >= load.isl:
        raise usage_error(f"the chat template alone takes {overhead} tokens", f"Use an ISL above {overhead}.")
    inputs, outputs = draw_lengths(load.isl - overhead, load.osl, load.num_prompts or 10 * load.conc, load.range_ratio)
    inputs, outputs = [*inputs, inputs[0]], [*outputs, outputs[0]]
    random = np.random.default_rng(seed)
    prompts: list[Prompt] = []
    step = max(_BATCH_TOKENS // load.isl, 1)
    for start in range(0, len(inputs), step):
        lengths = inputs[start : start + step]
        if tokenizer:
            texts, lengths = _token_texts(tokenizer, lengths, random)
        else:
            texts = [" ".join(random.choice(_WORDS, length).tolist()) for length in lengths]
        if tokenizer and frame:
            framed = [text.join(frame) for text in texts]
            texts, lengths = texts if chat else framed, list(map(len, tokenizer.encode(framed)))
        prompts += map(Prompt, texts, lengths, outputs[start : start + step])
    workload = PromptSet(prompts[:-1], prompts[-1], unseen_template=chat and not frame, templated=chat or bool(frame))
    if load.use_chat_template and not workload.templated:
        workload.notes.append("no chat template was found, so the prompts are plain")
    return workload


def _token_texts(tokenizer: Tokenizer, lengths: list[int], random: np.random.Generator) -> tuple[list[str], list[int]]:
    """Runs of consecutive tokens, trimmed or padded until their text encodes to the wanted length."""
    vocabulary, plain_word = tokenizer.ordinary_ids, tokenizer.encode([" the"])[0][-1:]

    def run(length: int) -> list[int]:
        positions = random.integers(len(vocabulary)) + np.arange(length)
        # Two runs from one offset would be one prompt. A few random tokens keep them apart.
        positions[:_RANDOM_LEAD] = random.integers(len(vocabulary), size=min(length, _RANDOM_LEAD))
        return list(vocabulary[positions % len(vocabulary)].tolist())

    texts, counts = [""] * len(lengths), [0] * len(lengths)
    unfit = {index: run(length) for index, length in enumerate(lengths)}
    for attempt in range(_FITTING_ROUNDS):
        decoded = tokenizer.decode(list(unfit.values()))
        for index, text, ids in zip(list(unfit), decoded, tokenizer.encode(decoded), strict=True):
            texts[index], counts[index] = text, len(ids)
            missing = lengths[index] - len(ids)
            if not missing:
                del unfit[index]
            elif attempt < _FITTING_ROUNDS // 2:
                unfit[index] = ids[: lengths[index]] + random.choice(vocabulary, max(missing, 0)).tolist()
            else:  # a random tail keeps splitting a character or merging, and a plain word does neither
                kept = ids[: max(lengths[index] - attempt, 0)]
                unfit[index] = kept + plain_word * (lengths[index] - len(kept))
    return texts, counts
