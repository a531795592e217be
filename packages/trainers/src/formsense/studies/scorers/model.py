"""A run's own model as a scorer: at its best, before training, or at a snapshot.

torch is imported only once a question is asked, since planning needs no more than a scorer's name.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from formsense.trainers.data.rows import Sentences, as_labelled, encode_sentences
from formsense.trainers.data.vocabulary import SEPARATOR
from formsense.trainers.devices import choose_device

from ..records.metric import UNTRAINED_WORDS
from ..records.run import Expected, Predicted, Run, Scorer

if TYPE_CHECKING:
    from formsense.trainers.analysis.opening import Opened

_CHUNK = 512
_OVERRUN = 10  # tokens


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
    scores = _by_token(opened, [f"{each['given']} {each['asked']}" for each in questions])
    found = []
    for own, each in zip(scores, questions, strict=True):
        start = 1 + len(each["given"].split())  # a run's tokens are whole words, after a start token
        found.append(own[start:-1].sum())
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


def _ids(opened: "Opened") -> dict[str, int]:
    assert opened.run
    return {token: place for place, token in enumerate(opened.run.tokens)}


def _decoded(opened: "Opened", rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """The likeliest token at each step, until the end, or until well past the target and its rivals."""
    from formsense.trainers.analysis.rows import greedy

    ids = _ids(opened)
    tokens = list(ids)
    prompts = [[ids[word] for word in (*row["source"].split(), SEPARATOR)] for row in rows]
    longest = [
        max(len(each.split()) for each in (row["target"], *row.get("rivals", {}).values())) for row in rows
    ]
    written = greedy(opened, prompts, np.array(longest, int) + _OVERRUN)
    return [" ".join(tokens[each] for each in own) for own in written]


def _encoded(opened: "Opened", rows: Sequence[Mapping[str, Any]]) -> Sentences:
    labelled = "target" in rows[0]
    texts = [f"{row['source']} {SEPARATOR} {row['target']}" if labelled else row["text"] for row in rows]
    tokens = list(_ids(opened))
    sentences = encode_sentences([pa.array(texts)], tokens, "The test rows")
    return as_labelled(sentences, tokens, "The test rows") if labelled else sentences


def _losses(opened: "Opened", rows: Sequence[Mapping[str, Any]]) -> Predicted:
    from formsense.trainers.analysis.rows import forced

    return Predicted(*forced(opened.model, _encoded(opened, rows)))


def _predictions(opened: "Opened", rows: Sequence[Mapping[str, Any]]) -> Expected:
    from formsense.trainers.analysis.rows import expected

    return Expected(list(_ids(opened)), expected(opened.model, _encoded(opened, rows)))


def _plausibilities(opened: "Opened", rows: Sequence[Mapping[str, Any]]) -> np.ndarray:
    return np.array([-own.sum() for own in _losses(opened, rows).losses])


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
    "plausibilities": _plausibilities,
    "text_losses": _losses,
    "target_losses": _losses,
    "text_predictions": _predictions,
    "target_predictions": _predictions,
    "vectors": _vectors,
    "states": _states,
}


@lru_cache(maxsize=2)
def _opened(path: Path, untrained: bool, written: int, code: str | bool) -> "Opened":
    """Opening takes longer than most questions. `written` tells apart two runs that had one folder."""
    from formsense.trainers.analysis.opening import open_model

    opened = open_model(path, untrained, choose_device("auto"), code)
    opened.model.eval()
    return opened


def model_scorer(name: str, words: str, weights: Callable[[Run], Path], untrained: bool = False) -> Scorer:
    """`weights` gives the run's folder, or one of its snapshots."""

    def answer(function: Callable[..., Any], run: Run, *question: Any) -> Any:
        path = weights(run)
        opened = _opened(path, untrained, path.stat().st_mtime_ns, bool(run.job) and run.job.code)
        return _without_gradients(function, opened, run, *question)

    gives = {what: partial(answer, function) for what, function in _ANSWERS.items()}
    return Scorer(name, words, gives, has_weights=True)


def at_milestones(run: Run) -> Iterator[tuple[int, Scorer]]:
    """The model at some of the steps whose weights were kept. Each scorer lasts until the next is taken."""
    from formsense.trainers.analysis.opening import open_model
    from formsense.trainers.runs.snapshots import load_snapshot, milestones

    paths = {
        int(path.stem.removeprefix("step-")): path
        for path in sorted(run.folder.glob("snapshots/step-*.safetensors"))
    }
    if 0 not in paths:  # it was begun before any curve was asked for
        return
    opened = open_model(run.folder, False, choose_device("auto"), run.job.code)
    gives = {what: partial(_without_gradients, function, opened) for what, function in _ANSWERS.items()}
    for step in dict.fromkeys([*milestones(paths), max(paths)]):
        load_snapshot(paths[step], opened.model)
        yield step, Scorer("snapshot", f"the model at step {step}", gives, has_weights=True)


def _without_gradients(function: Callable[..., Any], opened: "Opened", run: Run, *question: Any) -> Any:
    import torch

    with torch.no_grad():
        return function(opened, *question)


MODEL = model_scorer("", "the model", lambda run: run.folder)
UNTRAINED = model_scorer("untrained", UNTRAINED_WORDS, lambda run: run.folder, untrained=True)
