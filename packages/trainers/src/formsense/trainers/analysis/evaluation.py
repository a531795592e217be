"""What can be read off a finished run: scores on a corpus, and scores under dropout."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..data.columns import Given
from ..data.corpus import Corpus, load_corpus
from ..data.groups import ALL, sums_by_group
from ..data.rows import Sentences
from ..devices import own_random_numbers
from ..errors import TrainerError
from ..runs.folder import Run, open_run
from ..runs.module_files import Trust
from ..tasks import TASKS, slots
from ..tasks.shards import Metric
from .opening import Opened, Source, opened_model
from .scoring import check_length, encode, log_probabilities

Scores = dict[str, dict[str, float]]  # by metric, then by group
log = logging.getLogger(__package__)


def _nested(metrics: list[Metric]) -> Scores:
    scores: Scores = {}
    for group, name, value in metrics:
        scores.setdefault(name, {})[group] = value
    return scores


def _read_split(
    run: Run | None, corpus: str | Path, subset: str | None, split: str, **options: Any
) -> tuple[Corpus, Any]:
    """In a run's vocabulary and cut into tokens as its corpus was, or without a run in the corpus's own."""
    vocabulary = None
    trained_on = False
    recorded = {}
    if run:
        vocabulary = run.tokens[: -1 if run.config.objective == "masked" else None]
        recorded = run.record["corpus"]
        trained_on = Path(recorded["source"]).resolve() == Path(corpus).resolve()
    if trained_on and not any(options.values()):
        options["columns"] = recorded.get("columns")
    if recorded.get("tokens") == "characters":
        options["tokens"] = "characters"
    load = partial(load_corpus, corpus, subset, vocabulary=vocabulary, every_word=not run, **options)
    data = load(validate=False)
    if data.slots != (getattr(run.model.config, "slots", []) if run else []):
        raise TrainerError(f"{corpus} is not the kind of corpus that this model was trained on.")
    if run and "validation" not in data.splits and len(data.splits.get("train", ())) > 1:
        divided = load()  # only the run's own corpus has a part that was held out
        data = divided if divided.content_hash == recorded["hash"] else data
    for note in data.origin["notes"]:
        log.warning("%s: %s", corpus, note)
    if (
        len(data.splits) == 1
        and Path(corpus).is_file()
        and split in ("validation", "test")
        and not trained_on
    ):
        return data, data.splits["train"]
    if split not in data.splits:
        raise TrainerError(f"{corpus} has no split {split!r}, only {', '.join(data.splits)}.")
    return data, data.splits[split]


def evaluate(
    run: Source,
    corpus: str | Path,
    *,
    subset: str | None = None,
    split: str = "test",
    text_column: str | None = None,
    columns: Given = None,
    trust_code: Trust = False,
    device: str = "auto",
) -> Scores:
    """Score a model on a split: `scores["perplexity"]["all"]`, `scores["correct"][group]`.

    A single file is scored whole. Only the file that a run was trained on has "train" and "validation".

    - `run`: a run folder, a snapshot, or a `transformers` model by folder, by name or loaded.
    - `corpus`: a dataset folder, a Hub dataset or a file.
    - `subset`: which corpus or configuration, where there are several.
    - `split`: "train", "validation" or "test".
    - `text_column`: the column that holds the sentences, if it is not "text".
    - `columns`: the names of a file's columns, as for `train_model`.
    - `trust_code`: for a run of someone's own module, True to run the folder's copy of its code, or else
      the module itself, as "mine.py:Net" or a class.
    - `device`: "cpu", "cuda", "mps", or "auto" for an NVIDIA GPU if one works.

    Returns each metric's value for each group, as nested dictionaries.
    """
    with opened_model(run, device=device, trust_code=trust_code) as opened:
        if opened.kind == "slots" and not opened.run:
            raise TrainerError(
                "A slots model is scored from its run folder, which has the settings of its loss."
            )
        data, rows = _read_split(opened.run, corpus, subset, split, text_column=text_column, columns=columns)
        if opened.labelled and not data.labelled:
            raise TrainerError(
                f"{opened.name} was trained on sources and targets, and {corpus} has plain text."
            )
        if not opened.run:
            return _scores_of_text(opened, rows, data.tokens)
        if opened.kind == "causal":
            check_length(opened, int(rows.lengths.max()) + 1)
        task = TASKS[opened.run.config.objective]
        return _nested(task.measure(opened.model, rows, task.choose_rows(rows, None), opened.run.config))


def _scores_of_text(opened: Opened, sentences: Sentences, tokens: list[str]) -> Scores:
    """Per token of the model's own, so that models with different tokenizers cannot be compared."""
    if sentences.given is not None:
        raise TrainerError("Rows with a source and a target are scored from a run's folder or a snapshot.")
    rows, masked, groups = encode(opened, sentences.texts(tokens)), opened.kind == "masked", sentences.groups
    lines = [
        (-scores.sum(), len(row.words) - (row.words.count(None) if masked else 1), 1)
        for row, scores in zip(rows, log_probabilities(opened, rows), strict=True)
    ]
    sums, metrics = sums_by_group(groups, np.arange(len(rows)), np.array(lines)), list[Metric]()
    for group, (loss, count, counted) in zip([ALL, *(groups.labels if groups else ())], sums, strict=True):
        mean = loss / count
        values = {"pseudo_perplexity": np.exp(mean)} if masked else {"loss": mean, "perplexity": np.exp(mean)}
        metrics += [(group, name, float(value)) for name, value in (values | {"rows": counted}).items()]
    return _nested(metrics)


def dropout_passes(
    run: str | Path,
    corpus: str | Path,
    *,
    subset: str | None = None,
    passes: int = 250,
    rows: int | None = None,
    seed: int = 0,
    device: str = "auto",
) -> list[Scores]:
    """Decode the test split `passes` times with dropout on. `rows` takes a stratified sample of it.

    - `run`, `corpus`: the run folder of a slots model, and its dataset folder.
    - `subset`: which corpus or configuration, where there are several.
    - `seed`: decides the dropout.
    - `device`: "cpu", "cuda", "mps", or "auto" for an NVIDIA GPU if one works.

    Returns the scores of each pass, as `evaluate` gives them.
    """
    opened = open_run(run, "slots", device=device)
    if not opened.config.dropout:
        raise TrainerError(f"{run} was trained without dropout, so every pass would be the same.")
    if passes < 1 or (rows is not None and rows < 1):
        raise TrainerError("passes and rows must be at least 1.")
    _, data = _read_split(opened, corpus, subset, "test")
    chosen, model = slots.choose_rows(data, rows), opened.model.train()
    with own_random_numbers(model.device, seed):
        return [
            _nested(slots.measure(model, data, chosen, opened.config, with_loss=False)) for _ in range(passes)
        ]
