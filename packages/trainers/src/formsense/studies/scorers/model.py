"""A run's own model as a scorer: at its best, before training, or at a snapshot.

torch is imported only once a question is asked, since planning needs no more than a scorer's name.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from formsense.trainers.data.vocabulary import SEPARATOR
from formsense.trainers.devices import choose_device

from ..records.metric import UNTRAINED_WORDS
from ..records.run import Run, Scorer

if TYPE_CHECKING:
    from formsense.trainers.analysis.opening import Opened

_CHUNK = 512


def _by_token(opened: "Opened", texts: Sequence[str]) -> list[np.ndarray]:
    from formsense.trainers.analysis.scoring import Encoded, encode, log_probabilities, sentence_ends

    filled = [text for text in texts if text.strip()]
    encoded = iter(encode(opened, filled, strict=True) if filled else ())
    ends: Any = list(sentence_ends(opened))
    empty = Encoded(ends, [None, None], [None, None])
    return log_probabilities(opened, [next(encoded) if text.strip() else empty for text in texts])


def _log_probabilities(opened: "Opened", texts: Sequence[str]) -> np.ndarray:
    return np.array([own.sum() for own in _by_token(opened, texts)])


def _continuations(opened: "Opened", questions: Sequence[Mapping[str, Any]]) -> np.ndarray:
    """Where nothing is `asked`, the question is how likely the text is to end there."""
    scores = _by_token(opened, [f"{each['given']} {each['asked']}" for each in questions])
    found = []
    for own, each in zip(scores, questions, strict=True):
        start = 1 + len(each["given"].split())  # a run's tokens are whole words, after a start token
        found.append(own[start:-1].sum() if each["asked"] else own[-1])
    return np.array(found)


def _outputs(opened: "Opened", rows: Sequence[Mapping[str, Any]]) -> list[str]:
    if opened.kind != "slots":
        return _decoded(opened, rows)
    outputs = []
    for start in range(0, len(rows), _CHUNK):
        sources = [row["source"] for row in rows[start : start + _CHUNK]]
        inputs = opened.tokenizer(sources, padding=True, return_tensors="pt")
        outputs += opened.model.produce(**inputs.to(opened.model.device))
    return outputs


def _decoded(opened: "Opened", rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """The likeliest token at each step, until the end, or until the output is longer than any target."""
    import torch

    from formsense.trainers.analysis.scoring import equal_length_batches, sentence_ends

    start, end = sentence_ends(opened)
    tokenizer = opened.tokenizer
    prompts = [[start, *tokenizer.convert_tokens_to_ids([*row["source"].split(), SEPARATOR])] for row in rows]
    longest = 1 + max(len(row["target"].split()) for row in rows)
    outputs = [""] * len(rows)
    for chosen in equal_length_batches(opened, np.array([len(prompt) for prompt in prompts])):
        ids = torch.tensor([prompts[index] for index in chosen], device=opened.model.device)
        written = opened.model.generate(
            ids, attention_mask=torch.ones_like(ids), do_sample=False, max_new_tokens=longest
        )
        for index, own in zip(chosen, written[:, ids.shape[1] :].tolist(), strict=True):
            target = own[: own.index(end)] if end in own else own
            outputs[index] = " ".join(tokenizer.convert_ids_to_tokens(target))
    return outputs


def _vectors(opened: "Opened", tokens: Sequence[str]) -> np.ndarray:
    from formsense.trainers.models import input_vectors

    return input_vectors(opened.model)[opened.tokenizer.convert_tokens_to_ids(list(tokens))]


def _states(opened: "Opened", texts: Sequence[str], places: Sequence[int] | None) -> list[np.ndarray]:
    from formsense.trainers.analysis.states import states_of

    return states_of(opened, texts, places)


_ANSWERS: dict[str, Callable[..., Any]] = {
    "log_probabilities": _log_probabilities,
    "continuations": _continuations,
    "outputs": _outputs,
    "vectors": _vectors,
    "states": _states,
}


@lru_cache(maxsize=2)
def _opened(path: Path, untrained: bool, written: int) -> "Opened":
    """Opening takes longer than most questions. `written` tells apart two runs that had one folder."""
    from formsense.trainers.analysis.opening import open_model

    opened = open_model(path, untrained, choose_device("auto"))
    opened.model.eval()
    return opened


def model_scorer(name: str, words: str, weights: Callable[[Run], Path], untrained: bool = False) -> Scorer:
    """`weights` gives the run's folder, or one of its snapshots."""

    def answer(function: Callable[..., Any], run: Run, *question: Any) -> Any:
        import torch

        path = weights(run)
        with torch.no_grad():
            return function(_opened(path, untrained, path.stat().st_mtime_ns), *question)

    gives = {what: partial(answer, function) for what, function in _ANSWERS.items()}
    return Scorer(name, words, gives, has_weights=True)


MODEL = model_scorer("", "the model", lambda run: run.folder)
UNTRAINED = model_scorer("untrained", UNTRAINED_WORDS, lambda run: run.folder, untrained=True)
